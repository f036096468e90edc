"""List the tests."""

import argparse
from pathlib import Path

from ..suites import all_tests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=Path, metavar="FILE", help="also the tests in this adapter")


def main(args: argparse.Namespace) -> int:
    tests = all_tests(args.device)
    width = max(map(len, tests))
    for name, test in tests.items():
        summary = (test.__doc__ or "").strip().partition("\n")[0]
        print(f"{name:<{width}}  {summary}")
    return 0
