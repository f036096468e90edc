"""Write each job's memory images and expected results as $readmemh files, for benches that run without Python."""

import argparse
import sys
from pathlib import Path

from convdv_golden import JobError, load_job

from ..job_files import find_job_files
from ..memory_images import against_own_expect, write_images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, default=Path("out/vectors"), metavar="DIR", help="default: out/vectors")
    widths = (1, 2, 4, 8, 16, 32, 64)
    parser.add_argument("--word-bytes", type=int, choices=widths, default=4, help="bytes on a line (default: 4)")


def main(args: argparse.Namespace) -> int:
    status = 0
    for name, path in find_job_files(args.jobs, args.out).items():
        try:
            loaded = load_job(path)
        except JobError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 2
            continue
        for notice in loaded.notices:
            print(f"note: {notice}", file=sys.stderr)
        if failure := against_own_expect(path, loaded.job, loaded.inputs, loaded.expect):
            print(f"FAIL {failure}", file=sys.stderr)
            status = max(status, 1)
            continue
        write_images(args.out / name, loaded.job, loaded.inputs, args.word_bytes)
        print(args.out / name)
    return status
