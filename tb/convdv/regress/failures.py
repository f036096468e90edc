"""Saves failures without letting a broken device take for ever."""

from dataclasses import replace
from pathlib import Path

from ..debug.keep import keep
from ..results import Groups, Result
from .runs import Run

_SEARCHED_KINDS = 5  # the search for the earlier jobs that a failure needs can take a minute
FOLDERS_A_KIND = 10


def saved(result: Result, run: Run, place: int, so_far: Groups, out: Path) -> Result:
    """The failure with the commands that repeat it, and with a folder if it is among the first of its kind."""
    assert result.failure
    alike = len(so_far.get(result.failure.signature, ()))
    searches = not alike and len(so_far) < _SEARCHED_KINDS
    notes = []
    if alike < FOLDERS_A_KIND:
        try:
            result = keep(result if searches else replace(result, earlier=0), run.batch.order, place, out)
        except Exception as error:  # what crashed the bench may be the making of this very job
            notes.append(("note", f"it could not be saved: {error!r}"))
    if command := run.command(place + 1):
        notes.append(("rerun" if result.folder else "replay", command))
    assert result.failure
    return replace(result, failure=replace(result.failure, details=(*result.failure.details, *notes)))
