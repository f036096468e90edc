"""Run job files, or every *.toml below a folder."""

import argparse
from dataclasses import replace
from pathlib import Path

from convdv.files.job_files import find_job_files
from convdv.files.output_folder import output_folder
from convdv.flows.jobs.preparation import JobSettings
from convdv.flows.jobs.run import run_job_files

from .options import add_run_options, run_options_from, sim_config_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="+", type=Path, metavar="JOB", help="a job file, or a folder of them")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: out/run")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    with output_folder(args.out or _default_out(args.jobs)) as out:
        paths = find_job_files(args.jobs, out.path)
        settings = JobSettings(
            replace(sim_config_from(args), waves=args.waves),
            has_config=bool(args.config),
            has_sim=bool(args.sim),
            stalls=args.stalls,
            simulates=args.on == "rtl",
        )
        return run_job_files(paths, settings, out, run_options_from(args)).tally.exit_status


def _default_out(jobs: list[Path]) -> Path:
    """Return the first of out/run, out/run-2 and so on that holds no job: a replay must not clear its own failure."""
    out = Path("out/run")
    number = 1
    while any(job.resolve().is_relative_to(out.resolve()) for job in jobs):
        number += 1
        out = Path(f"out/run-{number}")
    return out
