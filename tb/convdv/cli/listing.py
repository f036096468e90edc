"""List the tests."""

import argparse
import inspect

from ..suites import all_tests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    tests = all_tests()
    width = max(map(len, tests))
    for name, test in tests.items():
        print(f"{name:<{width}}  {(inspect.getdoc(test) or '').splitlines()[0]}")
    return 0
