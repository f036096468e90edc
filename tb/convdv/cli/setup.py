"""Get the simulator, unless a suitable one is at hand."""

import argparse

from ..sim.simulators import DEFAULT_SIMULATOR


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    tool = DEFAULT_SIMULATOR.tool()
    print(f"Verilator {tool.version} at {tool.path}")
    return 0
