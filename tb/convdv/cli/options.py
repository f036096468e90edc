"""Flags that several commands share."""

import argparse
from pathlib import Path

from ..errors import SetupError

_LARGEST_SEED = 2**63 - 1


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST_SEED:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to 2^63 - 1, not '{text}'")
    return int(text)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=str.lower, help="default, large, tiny, or tiny_int8 (no float multiply-add)")
    parser.add_argument("--rtl", type=Path, metavar="DIR", help="another copy of rtl/")


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{out}: cannot make the output folder: {error.strerror}") from None
