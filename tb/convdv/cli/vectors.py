"""Write each job's memory images and expected results as $readmemh files, for benches that run without Python."""

import argparse
import sys
from pathlib import Path

from convdv.check.mismatch import against_expect, compare
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Arrays, Case
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import TOO_LARGE, check_memory
from convdv.device.reference import expected_results
from convdv.files.job_files import find_job_files, parse_job
from convdv.files.memory_images import remove_images, write_images
from convdv_golden import JobError, located

from .options import device_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, default=Path("out/vectors"), metavar="DIR", help="default: out/vectors")
    parser.add_argument(
        "--device", type=device_argument, metavar="FILE", help="an adapter, whose reference gives the results"
    )
    widths = (1, 2, 4, 8, 16, 32, 64)
    parser.add_argument("--word-bytes", type=int, choices=widths, default=4, help="bytes on a line (default: 4)")


def main(args: argparse.Namespace) -> int:
    statuses = {_write(path, args.out / name, args) for name, path in find_job_files(args.jobs, args.out).items()}
    return 1 if 1 in statuses else max(statuses)


def _write(path: Path, folder: Path, args: argparse.Namespace) -> int:
    try:
        remove_images(folder)  # or a job that is now wrong would leave its old ones standing
        device = SimConfig(device=args.device).load_device()  # first, since it may add keys and formats
        file = parse_job(path)
        with located(path):
            check_memory(file.job, simulated=False)
        loaded = file.load()
        for notice in loaded.notices:
            print(f"note: {notice}", file=sys.stderr)
        results = expected_results(device, file.job, loaded.inputs)
        if failure := _against_own_expect(Case(str(path), file.job, loaded.inputs, loaded.expect), results):
            print(f"FAIL {failure}", file=sys.stderr)
            return 1
        write_images(folder, file.job, {**loaded.inputs, **results}, args.word_bytes)
    except (JobError, SetupError, MemoryError) as error:
        print(f"error: {path}: {TOO_LARGE}" if isinstance(error, MemoryError) else f"error: {error}", file=sys.stderr)
        return 2
    print(folder)
    return 0


def _against_own_expect(case: Case, results: Arrays) -> str | None:
    """The images hold the reference's results, so there can be none for a job that expects others."""
    if failure := against_expect(case, results):
        first = dict(failure.details)["first"]
        return f"{case.name}: on the reference, {failure.summary}; the first is {first}"
    if compare(case.job, case.expect, results):
        note(f"{case.name}: expect agrees only within the bound, and expect_out.hex holds the reference's values")
    return None
