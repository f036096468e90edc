"""Saves a failure as a folder that replays it."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from ..replay import save_case
from ..results import Result
from ..sim.bench import Bench
from ..sim.channel import Order


def keep(result: Result, order: Order, place: int, out: Path) -> Result:
    """`result` is the failure of the order's recipe number `place`, from 0."""
    assert result.failure
    bench = order.bench
    case = order.recipes[place].load(bench.load_device())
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
