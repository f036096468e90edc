"""Get the simulator, unless a suitable one is at hand."""

import argparse

from ..sim.tools.toolchain import verilator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> int:
    tool = verilator()
    print(f"Verilator {tool.version} at {tool.path}")
    return 0
