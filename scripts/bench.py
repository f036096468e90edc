"""Measures the bench's speed on the default configuration, and prints each figure beside its target."""

import argparse
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.against import export, resnet50_against
from benchmarks.estimate import estimate
from benchmarks.growth import job_count, job_size
from benchmarks.measure import warm_up
from benchmarks.network import guide_by_resnet50, resnet50
from benchmarks.random_jobs import random_jobs
from benchmarks.report import print_machine
from benchmarks.speed import speed
from benchmarks.streams import streams
from benchmarks.workers import workers

from convdv.core.errors import SetupError
from convdv.tools.toolchain import pgo_mode

# Each takes a scratch folder, and the number of rounds.
SECTIONS: dict[str, Callable[[Path, int], None]] = {
    "speed": speed,
    "random": random_jobs,
    "workers": workers,
    "resnet50": resnet50,
    "size": job_size,
    "count": job_count,
    "streams": streams,
    "estimate": estimate,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="runs behind each median (default: 3)")
    parser.add_argument("--against", metavar="REVISION", help="run random and resnet50 beside this Git revision")
    args = parser.parse_args()
    args.sections = args.sections or list(SECTIONS)
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"unknown section '{unknown[0]}'; choose from {', '.join(SECTIONS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.against and not {"random", "resnet50"} & set(args.sections):
        parser.error("--against is for the sections random and resnet50")
    return args


def run_sections(names: Sequence[str], rounds: int, against: str | None, folder: Path) -> None:
    """Print the machine and the figures of these sections. `folder` is for scratch files."""
    is_guided = pgo_mode() == "on"
    os.environ["CONVDV_PGO"] = "on" if is_guided else "off"  # or a figure would depend on what the cache holds
    print_machine()
    print(f"conv_accel has its {'profile-guided' if is_guided else 'ordinary'} build, unless a row says otherwise.")
    print(f"Medians of {rounds}. Ratios are of CPU time. The load average is {os.getloadavg()[0]:.1f}.")
    sections = dict(SECTIONS)
    if against:
        revision = export(against, folder)
        sections["random"] = partial(random_jobs, revision=revision)
        sections["resnet50"] = partial(resnet50_against, revision)
    if set(names) != {"streams"}:  # which has no use for conv_accel
        if is_guided:
            guide_by_resnet50()
        warm_up(folder)
    for name in names:
        sections[name](folder, rounds)


def main() -> int:
    args = parse_arguments()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        with tempfile.TemporaryDirectory() as folder:
            run_sections(args.sections, args.rounds, args.against, Path(folder))
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
