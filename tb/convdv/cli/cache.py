"""Show what the cache holds, or prune it."""

import argparse

from convdv.core.errors import SetupError
from convdv.tools.cache import bytes_below, cache_folder, last_uses, prune

_DAYS = 7
_SECONDS_A_DAY = 24 * 3600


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
            deleted = prune(cache, args.prune * _SECONDS_A_DAY)
        except OSError as error:
            raise SetupError(f"cannot prune {cache}: {error}") from error
        print(f"Deleted {deleted} {'simulator' if deleted == 1 else 'simulators'}")
    print(cache)
    simulators = f"simulators ({len(last_uses(cache / 'builds'))})"
    for label, section in ((simulators, "builds"), ("compiled objects", "ccache"), ("tools", "tools")):
        print(f"  {label:<18}{bytes_below(cache / section) / 1e6:>8,.0f} MB")
    return 0
