"""Shows results as they arrive: under a progress bar on a terminal, and as plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from convdv.core.results import Result
from convdv.files.result_files import labelled

_SECONDS_BETWEEN_LINES = 10


class Advance(Protocol):
    def __call__(self, amount: float = 1) -> None: ...


@contextmanager
def progress(title: str, total: float, unit: str = "jobs") -> Iterator[Advance]:
    """Inside this, `print` goes above the bar."""
    if not sys.stdout.isatty():
        yield _plain(title, total, unit)
        return
    from rich import progress as bars  # slow to import, and a log does not need it

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn(f"{{task.completed:,.0f}} of {{task.total:,.0f}} {unit}"),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=bars.Console(soft_wrap=True), transient=True) as bar:  # type: ignore[attr-defined]
        task = bar.add_task(title, total=total)
        yield lambda amount=1: bar.advance(task, amount)


def _plain(title: str, total: float, unit: str) -> Advance:
    done, shown = 0.0, time.monotonic()

    def advance(amount: float = 1) -> None:
        nonlocal done, shown
        done += amount
        if time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            print(f"{title}: {done:,.0f} of {total:,.0f} {unit}")

    return advance


def print_problem(title: str, result: Result) -> None:
    if result.failure:
        print("\n".join([f"FAIL {title}: {result.failure.summary}", *labelled(result.failure.details)]))
    elif result.invalid:
        print(f"error: {result.invalid}", file=sys.stderr)
