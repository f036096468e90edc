"""Measures the bench's speed on the default configuration, and prints each figure beside its target."""

import argparse
import logging
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.estimate import estimate
from benchmarks.growth import job_count, job_size
from benchmarks.measure import warm_up
from benchmarks.network import resnet50
from benchmarks.report import print_machine
from benchmarks.speed import speed
from benchmarks.streams import streams

from convdv.core.errors import SetupError

SECTIONS = {"speed": speed, "resnet50": resnet50, "size": job_size, "count": job_count, "streams": streams}
SECTIONS["estimate"] = estimate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="runs behind each median (default: 3)")
    args = parser.parse_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"unknown section '{unknown[0]}'; choose from {', '.join(SECTIONS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        print_machine()
        print(f"Medians of {args.rounds}. Ratios are of CPU time. The load average is {os.getloadavg()[0]:.1f}.")
        with tempfile.TemporaryDirectory() as folder:
            if set(args.sections) != {"streams"}:  # which has no use for conv_accel
                warm_up(Path(folder))
            for name in args.sections or SECTIONS:
                SECTIONS[name](Path(folder), args.rounds)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
