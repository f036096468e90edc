"""Write each job's memory images and expected results as $readmemh files, for benches that run without Python."""

import argparse
from pathlib import Path

from convdv.files.job_files import find_job_files
from convdv.flows.jobs.vectors import write_vectors

from .options import add_device_option
from .terminal import Terminal

_WORD_BYTES = (1, 2, 4, 8, 16, 32, 64)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, default=Path("out/vectors"), metavar="DIR", help="default: out/vectors")
    add_device_option(parser, "an adapter, whose reference gives the results")
    parser.add_argument("--word-bytes", type=int, choices=_WORD_BYTES, default=4, help="bytes on a line (default: 4)")


def main(args: argparse.Namespace) -> int:
    paths = find_job_files(args.jobs, args.out)
    return write_vectors(paths, args.device, args.out, args.word_bytes, Terminal()).exit_status
