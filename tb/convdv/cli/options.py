"""Flags that several commands share."""

import argparse
from dataclasses import replace
from pathlib import Path

from ..config.plugins import DEFAULT, plugin_file, plugins
from ..config.sim_config import SimConfig
from ..core.errors import SetupError

_LARGEST_SEED = 2**63 - 1
_MOST_WORKERS = 100_000


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST_SEED:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to 2^63 - 1, not '{text}'")
    return int(text)


def device_argument(text: str) -> Path | None:
    """A file wins over a plug-in of the same name."""
    if text not in plugins() or Path(text).is_file():
        return Path(text)
    try:
        return None if text == DEFAULT else plugin_file(text)
    except SetupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=device_argument, metavar="FILE", help="an adapter's file, or a plug-in's name")
    parser.add_argument("--rtl", type=Path, metavar="DIR", help="another copy of the device's sources")


def add_shrink_option(parser: argparse.ArgumentParser) -> None:
    help = "minimise a failure for so long, and not by a fixed amount of work"
    parser.add_argument("--shrink-seconds", type=whole_number, metavar="S", help=help)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """For a command that checks a device."""
    parser.add_argument("--config", help="one of the device's configurations")
    add_source_options(parser)
    add_debug_options(parser)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """For a command that runs the user's own data."""
    parser.add_argument("--on", type=str.lower, choices=("rtl", "golden"), default="rtl", help="what computes")
    add_device_options(parser)
    parser.add_argument("--stalls", type=whole_number, metavar="SEED", help="random bus timing and addresses")
    parser.add_argument("--waves", action="store_true", help="write waves.fst")
    add_worker_options(parser)


def add_debug_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-debug", action="store_true", help="save failures, but do not minimise, localise or report them"
    )
    add_shrink_option(parser)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """For a command that uses `run_batches`."""
    help = "the most simulators at a time (default: one a core, or all that the cluster takes)"
    parser.add_argument("--workers", type=_worker_count, metavar="N", help=help)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="simulate on this Dask cluster, such as tcp://head:8786")


def _worker_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {_MOST_WORKERS:,}, not '{text}'")
    return int(text)


def sim_config_from(args: argparse.Namespace) -> SimConfig:
    sim_config = SimConfig(getattr(args, "config", None) or "default", args.rtl, device=args.device)
    in_any_case = [name for name in sim_config.config_names if name.lower() == sim_config.config.lower()]
    return replace(sim_config, config=in_any_case[0]) if len(in_any_case) == 1 else sim_config


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{out}: cannot make the output folder: {error.strerror}") from None
