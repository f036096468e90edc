"""Coverage points that no test is expected to hit, each with its reason."""

import re
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError, note, suggest
from convdv_golden import JobError, Table

from .code import METRICS

FORMAT_VERSION = 1
FUNCTIONAL = "functional"
_METRICS = (FUNCTIONAL, *METRICS)


class Waiver(NamedTuple):
    """Excuses the points of some metrics whose names `where` is found in."""

    metrics: tuple[str, ...]
    where: re.Pattern[str]
    reason: str


def read_waivers(path: Path) -> list[Waiver]:
    """Return the waivers of a file, or raise SetupError."""
    try:
        top = Table.from_file(path, FORMAT_VERSION)
        _note_unknown_keys(top, "version", "waiver")
        tables = top.tables("waiver") if top.keys.get("waiver") else ()
        return [_waiver(table) for table in tables]
    except JobError as error:
        raise SetupError(str(error)) from None


def _waiver(table: Table) -> Waiver:
    _note_unknown_keys(table, *Waiver._fields)
    written = table.texts("metrics") if isinstance(table.keys.get("metrics"), list) else [table.text("metrics")]
    metrics = tuple(metric.lower() for metric in written)
    where = table.text("where")
    if not (reason := " ".join(table.text("reason").split())):
        raise JobError(f"{table.where}: the waiver of '{where}' has no reason")
    for metric in metrics:
        if metric not in _METRICS:
            note(f"{table.where}: the metric '{metric}' is unknown, and waives nothing{suggest(metric, _METRICS)}")
    try:
        return Waiver(metrics, re.compile(where), reason)
    except re.error as error:
        raise table.error("where", f"is no regular expression: {error}") from None


def _note_unknown_keys(table: Table, *known: str) -> None:
    """Tell of unknown keys. They are no error, since users keep keys of their own here, such as an owner or a date."""
    for error in table.unknown_keys(*known):
        note(str(error))


def reason_for(waivers: list[Waiver], metric: str, where: str) -> str | None:
    """Return the reason of the first waiver that matches a point, or None."""
    matching = (waiver for waiver in waivers if metric in waiver.metrics and waiver.where.search(where))
    return next((waiver.reason for waiver in matching), None)
