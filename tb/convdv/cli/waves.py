"""Open a failure's waves in GTKWave or Surfer."""

import argparse
from pathlib import Path

from convdv.flows.debug.viewers import VIEWERS, open_latest_waves

from .terminal import Terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("out"), help="the latest failure below it opens")
    parser.add_argument("--viewer", type=str.lower, choices=VIEWERS, help="default: the first that is installed")


def main(args: argparse.Namespace) -> int:
    open_latest_waves(args.folder, args.viewer, Terminal())
    return 0
