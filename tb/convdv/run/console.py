"""Where a flow's messages go."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from convdv.core.results import Result
from convdv.files.result_files import labelled

Advance = Callable[[float], None]  # takes the amount of work that has just been done


class Console:
    """Receives what a flow has to tell the user. This class shows nothing; the command line's subclass prints."""

    def say(self, line: str) -> None:
        """Show a line of ordinary output."""

    def warn(self, line: str) -> None:
        """Show an error or a note."""

    @contextmanager
    def progress(self, title: str, total: float, unit: str = "jobs") -> Iterator[Advance]:
        """Show how much of `total` is done, while the block runs."""
        yield lambda amount: None

    def details(self, lines: Iterable[tuple[str, str]]) -> None:
        """Show pairs of a label and a text, indented below the last line."""
        for line in labelled(lines):
            self.say(line)

    def problem(self, title: str, result: Result) -> None:
        """Show why a job failed or could not run. A pass shows nothing."""
        if result.failure:
            heading = f"FAIL {title}: {result.failure.summary}"
            self.say("\n".join([heading, *labelled(result.failure.details)]))
        elif result.invalid:
            self.warn(f"error: {result.invalid}")
