"""Saves failures without letting a broken device take for ever."""

from convdv.core.results import Groups, Result
from convdv.files.output_folder import OutputFolder
from convdv.flows.debug.keep import add_history, keep

from .runs import Run

_SEARCHED_KINDS = 5  # the search for the earlier jobs that a failure needs can take a minute
FOLDERS_A_KIND = 10


def saved(result: Result, run: Run, index: int, so_far: Groups, out: OutputFolder) -> Result:
    """The failure with the commands that repeat it, and with a folder if it is among the first of its kind."""
    assert result.failure
    if len(so_far[result.failure.signature]) <= FOLDERS_A_KIND:
        result = keep(result, run.batch.request, index, out)
    command = run.command(index + 1)
    return result.with_details(("rerun" if result.folder else "replay", command)) if command else result


def searched(result: Result, run: Run, index: int, so_far: Groups) -> Result:
    """With the earlier jobs that it needs, if it is the first of one of the first kinds."""
    firsts = [group[0].name for group in so_far.values()][:_SEARCHED_KINDS]
    return add_history(result, run.batch.request, index) if result.name in firsts else result
