"""Saves a failure as a folder that replays it."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from ..cases import Case
from ..replay import save_case
from ..results import Result
from ..sim.bench import Bench


def keep(result: Result, case: Case, bench: Bench, out: Path) -> Result:
    assert result.failure
    folder = out / "failures" / result.name
    case = replace(case, conditions=replace(case.conditions, addresses=dict(result.addresses)))
    save_case(folder / "job.toml", case, bench, result.failure.summary)
    details = (*result.failure.details, ("replay", replay_command(folder / "job.toml", bench)))
    return replace(result, failure=replace(result.failure, details=details), folder=folder)


def replay_command(job_file: Path, bench: Bench) -> str:
    return shlex.join(["convdv", "run", str(job_file), *(("--rtl", str(bench.rtl)) if bench.rtl else ()), "--waves"])


def clear_failures(out: Path) -> None:
    """An earlier run's failures would pass for this one's."""
    for saved in list((out / "failures").rglob("job.replay.json")):
        shutil.rmtree(saved.parent, ignore_errors=True)
