"""Minimise a saved failure, and search for its cause and its line."""

import argparse
from pathlib import Path

from .options import add_point_options, add_search_options, add_sim_option, add_source_options, sim_config_from
from .terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder below failures/")
    add_source_options(parser)
    add_sim_option(parser)
    add_point_options(parser)
    add_search_options(parser)
    help = "a git revision or a folder of the RTL on which the job passed; name the first signals that differ"
    parser.add_argument("--against", metavar="REV", help=help)


def main(args: argparse.Namespace) -> int:
    from convdv.flows.debug.investigate import Settings, investigate  # slow to import

    terminal = Terminal()
    sources = sim_config_from(args)
    terminal.say(f"DEBUG {args.folder}")
    settings = Settings(args.shrink_seconds, args.repair_seconds, args.sim, args.against)
    if investigate(args.folder, sources, settings, terminal.details):
        return 1
    terminal.details([("note", "the job passes now")])
    return 0
