"""Saves a failure as a folder that replays it."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..replay import save_case
from ..results import Result
from ..sim.bench import Bench
from ..sim.channel import Order
from .history import with_history
from .trial import Trial, pinned


def keep(result: Result, order: Order, place: int, out: Path) -> Result:
    """`result` is the failure of the order's recipe number `place`, from 0. It gains the command that replays it."""
    failure, folder = result.failure, out / "failures" / result.name
    assert failure
    bench = replace(order.bench, waves=False, coverage=False)
    trial = Trial(bench, (), pinned(order.recipes[place].load(bench.load_device()), result))
    save_trial(folder / "job.toml", trial, failure.summary)  # at once, in case the search is interrupted
    notes = []
    if result.earlier and failure.kind not in ("timeout", "expect"):
        with TemporaryDirectory() as work:
            before = order.recipes[place - result.earlier : place]
            found = with_history(trial._replace(bench=order.bench), before, failure, Path(work))
        if not found:
            notes.append(("note", "it did not fail the same way again, even after the same jobs"))
        else:
            trial, again = found
            comment = again.summary
            if trial.earlier:
                needs = f"{', '.join(case.name for case in trial.earlier)} to run first, as the replay does"
                notes.append(("needs", needs))
                comment += f"\nIt needs {needs}."
            if again.summary != failure.summary:
                notes.append(("note", f"without the other jobs before it, {again.summary}"))
            save_trial(folder / "job.toml", trial, comment)
    details = (*failure.details, *notes, ("replay", replay_command(folder / "job.toml", bench)))
    return replace(result, failure=replace(failure, details=details), folder=folder)


def save_trial(path: Path, trial: Trial, comment: str) -> None:
    earlier = tuple(path.parent / f"before-{path.stem}/{number}.toml" for number in range(1, len(trial.earlier) + 1))
    for file, case in zip(earlier, trial.earlier, strict=True):
        save_case(file, case, trial.bench, f"{case.name}, which {path.name} needs before it")
    save_case(path, trial.case, trial.bench, comment, earlier)


def replay_command(job_file: Path, bench: Bench) -> str:
    return shlex.join(["convdv", "run", str(job_file), *bench.source_flags, "--waves"])


def clear_failures(out: Path) -> None:
    """An earlier run's failures would pass for this one's."""
    for saved in list((out / "failures").rglob("job.replay.json")):
        shutil.rmtree(saved.parent, ignore_errors=True)
