"""List the tests."""

import argparse

from convdv.config.sim_config import SimConfig

from .options import add_device_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_option(parser, "only the tests that suit this adapter's device")


def main(args: argparse.Namespace) -> int:
    from convdv.testlib.discovery import all_tests  # pyuvm is slow to import
    from convdv.testlib.suitability import note_left_out, select

    tests = all_tests(args.device)
    if args.names_device:
        suited, unmet_needs, impossible = select(tests, SimConfig(device=args.device).load_device())
        note_left_out(tests, unmet_needs, impossible)
        tests = suited
    width = max(map(len, tests), default=0)
    for name, test in tests.items():
        summary = (test.__doc__ or "").strip().partition("\n")[0]
        print(f"{name:<{width}}  {summary}")
    return 0
