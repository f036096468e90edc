"""Get the simulator, unless a suitable one is at hand."""

import argparse

from convdv.simulators.choice import DEFAULT_SIMULATOR
from convdv.tools.toolchain import icarus, yosys

from .options import add_sim_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sim_option(parser)


def main(args: argparse.Namespace) -> int:
    getters = {"Verilator": DEFAULT_SIMULATOR.tool}
    if args.sim == "icarus":  # it needs Yosys for netlists, and Verilator's compiler for its plug-in
        getters |= {"Icarus": icarus, "Yosys": yosys}
    for name, get in getters.items():
        tool = get()
        print(f"{name} {tool.version} at {tool.path}")
    return 0
