"""List the tests."""

import argparse
from pathlib import Path

from ..sim.bench import Bench
from ..suites import tests_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=Path, metavar="FILE", help="only the tests that suit this adapter's device")


def main(args: argparse.Namespace) -> int:
    tests = tests_for(Bench(device=args.device))
    width = max(map(len, tests), default=0)
    for name, test in tests.items():
        summary = (test.__doc__ or "").strip().partition("\n")[0]
        print(f"{name:<{width}}  {summary}")
    return 0
