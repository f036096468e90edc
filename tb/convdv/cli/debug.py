"""Minimise, localise and report a saved failure."""

import argparse
from pathlib import Path

from .options import add_point_options, add_shrink_option, add_sim_option, add_source_options, sim_config_from
from .terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder below failures/")
    add_source_options(parser)
    add_sim_option(parser)
    add_point_options(parser)
    add_shrink_option(parser)


def main(args: argparse.Namespace) -> int:
    from convdv.flows.debug.investigate import investigate  # slow to import

    terminal = Terminal()
    sources = sim_config_from(args)
    terminal.say(f"DEBUG {args.folder}")
    if investigate(args.folder, sources, args.shrink_seconds, terminal.details, args.sim):
        return 1
    terminal.details([("note", "the job passes now")])
    return 0
