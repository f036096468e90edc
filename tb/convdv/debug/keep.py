"""Saves a failure as a folder that replays it."""

import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import SetupError
from ..output_folder import OutputFolder
from ..replay import save_case
from ..results import Result
from ..sim.bench import Bench
from ..sim.channel import Order
from .history import MOST_EARLIER, with_history
from .trial import Trial, pinned


def keep(result: Result, order: Order, place: int, out: OutputFolder) -> Result:
    """`result` is the failure of the order's recipe number `place`, from 0. It gains the command that replays it."""
    assert result.failure
    folder = None
    try:
        trial = _alone(result, order, place)
        folder = out.new_failure(result.name)
        save_trial(folder / "job.toml", trial, result.failure.summary)
    except Exception as error:  # the disk may be full, or making this very job may be what crashed the bench
        if folder:
            out.remove_failure(folder)  # half a folder would only take the room of results.json
        return result.with_details(("note", f"it could not be saved: {error or type(error).__name__}"))
    return replace(result.with_details(("replay", replay_command(folder / "job.toml", trial.bench))), folder=folder)


def add_history(result: Result, order: Order, place: int) -> Result:
    """Give a kept failure the earlier jobs that it needs. That can take minutes."""
    failure, folder = result.failure, result.folder
    if not (failure and folder and result.earlier) or failure.kind in ("timeout", "expect"):
        return result
    before = order.recipes[place - min(result.earlier, MOST_EARLIER) : place]
    try:
        with TemporaryDirectory() as work:
            found = with_history(_alone(result, order, place)._replace(bench=order.bench), before, failure, Path(work))
        if not found:
            return result.with_details(
                ("note", f"it did not fail the same way again after the last {len(before):,} jobs")
            )
        trial, again = found
        comment = again.summary
        if trial.earlier:
            needs = f"{', '.join(case.name for case in trial.earlier)} to run first, as the replay does"
            result, comment = result.with_details(("needs", needs)), f"{comment}\nIt needs {needs}."
        if again.summary != failure.summary:
            result = result.with_details(("note", f"without the other jobs before it, {again.summary}"))
        save_trial(folder / "job.toml", trial, comment)
    except (OSError, MemoryError, SetupError) as error:
        return result.with_details(("note", f"the search for the jobs that it needs ended early: {error}"))
    return result


def _alone(result: Result, order: Order, place: int) -> Trial:
    bench = replace(order.bench, waves=False, coverage=False)
    return Trial(bench, (), pinned(order.recipes[place].load(bench.load_device()), result))


def save_trial(path: Path, trial: Trial, comment: str) -> None:
    earlier = tuple(path.parent / f"before-{path.stem}/{number}.toml" for number in range(1, len(trial.earlier) + 1))
    for file, case in zip(earlier, trial.earlier, strict=True):
        save_case(file, case, trial.bench, f"{case.name}, which {path.name} needs before it")
    save_case(path, trial.case, trial.bench, comment, earlier)


def replay_command(job_file: Path, bench: Bench) -> str:
    return shlex.join(["convdv", "run", str(job_file), *bench.source_flags, "--waves"])
