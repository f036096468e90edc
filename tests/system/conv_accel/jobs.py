"""Runs many jobs in one command, for tests that judge their cycles."""

from typing import NamedTuple

from commands import convdv, entries
from convdv_golden import Job, make_job, save_job


class Run(NamedTuple):
    job: Job
    cycles: int
    steps: int  # of the operand feed


def run_jobs(keys_by_name, folder):
    """Run the jobs with these keys on `default`, where all must pass, and return each one's run by its name."""
    jobs = {name: make_job(**keys) for name, keys in keys_by_name.items()}
    for name, job in jobs.items():
        save_job(folder / f"{name}.toml", job)
    outcome = convdv("run", *sorted(folder.glob("*.toml")), "--no-debug", "--out", folder / "out")
    assert outcome.status == 0, outcome
    return {
        entry["job"]: Run(jobs[entry["job"]], entry["cycles"], entry["stepping"]) for entry in entries(folder / "out")
    }
