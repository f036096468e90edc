"""Write each job's memory images and expected results as $readmemh files, for benches that run without Python."""

import argparse
import sys
from pathlib import Path

from convdv_golden import Job, JobError, compute, located

from ..check.mismatch import against_expect, compare
from ..core.cases import Arrays, Case
from ..core.errors import SetupError, note
from ..core.memory_need import TOO_LARGE, check_memory
from ..io.job_files import find_job_files, parse_job
from ..io.memory_images import remove_images, write_images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, default=Path("out/vectors"), metavar="DIR", help="default: out/vectors")
    widths = (1, 2, 4, 8, 16, 32, 64)
    parser.add_argument("--word-bytes", type=int, choices=widths, default=4, help="bytes on a line (default: 4)")


def main(args: argparse.Namespace) -> int:
    statuses = {_write(path, args.out / name, args) for name, path in find_job_files(args.jobs, args.out).items()}
    return 1 if 1 in statuses else max(statuses)


def _write(path: Path, folder: Path, args: argparse.Namespace) -> int:
    try:
        remove_images(folder)  # or a job that is now wrong would leave its old ones standing
        file = parse_job(path)
        with located(path):
            check_memory(file.job, simulated=False)
        loaded = file.load()
        for notice in loaded.notices:
            print(f"note: {notice}", file=sys.stderr)
        if failure := _against_own_expect(path, file.job, loaded.inputs, loaded.expect):
            print(f"FAIL {failure}", file=sys.stderr)
            return 1
        write_images(folder, file.job, loaded.inputs, args.word_bytes)
    except (JobError, SetupError, MemoryError) as error:
        print(f"error: {path}: {TOO_LARGE}" if isinstance(error, MemoryError) else f"error: {error}", file=sys.stderr)
        return 2
    print(folder)
    return 0


def _against_own_expect(path: Path, job: Job, inputs: Arrays, expect: Arrays) -> str | None:
    """The images hold the golden model's results, so there can be none for a job that expects others."""
    golden = compute(job, inputs) if expect else {}
    if failure := against_expect(Case(path.stem, job, inputs, expect), golden):
        first = dict(failure.details)["first"]
        return f"{path}: on the golden model, {failure.summary}; the first is {first}"
    if compare(job, expect, golden):
        note(f"{path}: expect agrees only within the bound, and expect_out.hex holds the golden model's values")
    return None
