"""Prints what a flow has to tell: under a progress bar on a terminal, and as plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from convdv.run.console import Advance, Console

_SECONDS_BETWEEN_LINES = 10


class Terminal(Console):
    """Prints to the standard output and the standard error."""

    def say(self, line: str) -> None:
        print(line)

    def warn(self, line: str) -> None:
        print(line, file=sys.stderr)

    @contextmanager
    def progress(self, title: str, total: float, unit: str = "jobs") -> Iterator[Advance]:
        if not sys.stdout.isatty():
            yield _ProgressLines(title, total, unit).advance
            return
        # rich is slow to import, and a log does not need it.
        from rich import progress as bars
        from rich.console import Console as RichConsole

        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TextColumn(f"{{task.completed:,.0f}} of {{task.total:,.0f}} {unit}"),
            bars.TimeElapsedColumn(),
        )
        with bars.Progress(*columns, console=RichConsole(soft_wrap=True), transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda amount: bar.advance(task, amount)


class _ProgressLines:
    """Prints a line now and then, in place of a bar."""

    def __init__(self, title: str, total: float, unit: str) -> None:
        self._title = title
        self._total = total
        self._unit = unit
        self._done = 0.0
        self._last_line = time.monotonic()

    def advance(self, amount: float) -> None:
        self._done += amount
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(f"{self._title}: {self._done:,.0f} of {self._total:,.0f} {self._unit}")
