"""Get the simulator, unless a suitable one is at hand."""

import argparse

from convdv.simulators.choice import DEFAULT_SIMULATOR
from convdv.tools.toolchain import icarus, yosys

from .options import add_sim_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sim_option(parser)


def main(args: argparse.Namespace) -> int:
    # Icarus needs the others for netlists, and Verilator's compiler for its plug-in.
    more = {"Icarus": icarus, "Yosys": yosys} if args.sim == "icarus" else {}
    for name, get in {"Verilator": DEFAULT_SIMULATOR.tool, **more}.items():
        tool = get()
        print(f"{name} {tool.version} at {tool.path}")
    return 0
