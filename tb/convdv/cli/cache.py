"""Show what the cache holds, or prune it."""

import argparse
import os
from contextlib import suppress
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.tools.cache import last_uses, prune
from convdv.tools.toolchain import cache_folder

_DAYS = 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prune",
        metavar="DAYS",
        nargs="?",
        const=_DAYS,
        type=float,
        help=f"delete the simulators and compiled objects unused for DAYS (default {_DAYS}; 0 deletes all); tools stay",
    )


def main(args: argparse.Namespace) -> int:
    cache = cache_folder()
    if args.prune is not None:
        if not args.prune >= 0:
            raise SetupError(f"--prune: must be 0 or more days, not {args.prune:g}")
        try:
            removed = prune(cache, args.prune * 24 * 3600)
        except OSError as error:
            raise SetupError(f"cannot prune {cache}: {error}") from error
        print(f"Deleted {removed} simulator{'s' * (removed != 1)}")
    print(cache)
    simulators = f"simulators ({len(last_uses(cache / 'builds'))})"
    for label, name in ((simulators, "builds"), ("compiled objects", "ccache"), ("tools", "tools")):
        print(f"  {label:<18}{_bytes_below(cache / name) / 1e6:>8,.0f} MB")
    return 0


def _bytes_below(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # a build at work deletes files
                total += Path(parent, name).lstat().st_size
    return total
