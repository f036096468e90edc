"""Minimise, localise and report a saved failure."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import Point
from convdv.core.results import Result, grouped
from convdv.files.result_files import labelled

from .options import add_point_options, add_shrink_option, add_sim_option, add_source_options, sim_config_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder below failures/")
    add_source_options(parser)
    add_sim_option(parser)
    add_point_options(parser)
    add_shrink_option(parser)


def main(args: argparse.Namespace) -> int:
    return 1 if _show(args.folder, sim_config_from(args), args.shrink_seconds, args.sim) else 0


def debug_failures(results: Iterable[Result], args: argparse.Namespace) -> None:
    """What every command that checks something does last."""
    for signature, (first, *_) in grouped(result for result in results if result.folder).items():
        if first.folder and signature != "timeout" and not args.no_debug:
            try:
                _show(first.folder, replace(sim_config_from(args), point=Point()), args.shrink_seconds)
            except (OSError, MemoryError, SetupError) as error:  # the failure stands all the same
                _say([("note", f"it could not be investigated: {error}")])


def _show(folder: Path, sources: SimConfig, shrink_seconds: float | None, sim: Sim | None = None) -> bool:
    from convdv.flows.debug.investigate import investigate  # slow to import

    print(f"DEBUG {folder}")
    if not (found := investigate(folder, sources, shrink_seconds, _say, sim)):
        _say([("note", "the job passes now")])
    return bool(found)


def _say(lines: Iterable[tuple[str, str]]) -> None:
    print("\n".join(labelled(lines)))
