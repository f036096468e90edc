"""What follows from the measurements, for one problem and in total."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from convdv.core.point import Point
from convdv.core.results import Result
from convdv_golden import Job

from .problem import Problem, Refused


class Row(NamedTuple):
    problem: Problem
    result: Result
    peak: float | None  # MACs a cycle
    stalls: Mapping[str, str] = {}  # the device's counters of stalled cycles, each with its heading
    is_estimate: bool = False  # nothing was simulated, and `cycles` is the only metric

    @property
    def passed(self) -> bool:
        return self.result.status == "passed"


class Sheet(NamedTuple):
    """Every problem at one point of the design space."""

    point: Point
    entries: Sequence[Row | Refused]
    bus_bytes: float | None = None

    @property
    def rows(self) -> list[Row]:
        return [entry for entry in self.entries if isinstance(entry, Row)]


def varied(sheets: Sequence[Sheet]) -> list[dict[str, str]]:
    """For each point, its settings that are not the same at all points."""
    settings = [
        {name: str(it) for name, it in (*sheet.point.parameters, *sheet.point.memory.items())} for sheet in sheets
    ]
    names = dict.fromkeys(name for own in settings for name in own if len({it.get(name) for it in settings}) > 1)
    return [{name: own.get(name, "-") for name in names} for own in settings]


class Totals(NamedTuple):
    """Of problems that passed, each as often as it repeats."""

    problems: int
    cycles: float
    macs: int
    moved: float  # bytes
    macs_a_cycle: float | None  # this and the next leave out operations that multiply nothing
    utilisation: float | None
    stalls: dict[str, float]  # shares of the cycles


def stalls_of(rows: Sequence[Row]) -> Mapping[str, str]:
    return rows[0].stalls if rows else {}


def totals(rows: Iterable[Row]) -> Totals:
    passed = [row for row in rows if row.passed]
    convolutions = [row for row in passed if row.problem.job.macs]
    cycles, busy = _sum(passed, "cycles"), _sum(convolutions, "cycles")
    macs = [row.problem.job.macs * row.problem.repeats for row in convolutions]
    ideal = [count / row.peak for count, row in zip(macs, convolutions, strict=True) if row.peak]
    counted = [name for name in stalls_of(passed) if cycles and all(name in row.result.metrics for row in passed)]
    return Totals(
        problems=sum(row.problem.repeats for row in passed),
        cycles=cycles,
        macs=sum(macs),
        moved=_sum(passed, "bytes_read") + _sum(passed, "bytes_written"),
        macs_a_cycle=sum(macs) / busy if busy else None,
        utilisation=sum(ideal) / busy if busy and len(ideal) == len(macs) else None,
        stalls={name: _sum(passed, name) / cycles for name in counted},
    )


def once(row: Row) -> Totals:
    """The metrics of one run of a problem."""
    return totals([row._replace(problem=row.problem._replace(repeats=1))])


def merged(rows: Iterable[Row]) -> list[Row]:
    """Identical problems as one row, under the first one's name."""
    first: dict[tuple[Job, object], Row] = {}
    for row in rows:
        key = row.problem.job, row.problem.file
        if known := first.get(key):
            row = known._replace(problem=known.problem._replace(repeats=known.problem.repeats + row.problem.repeats))
        first[key] = row
    return list(first.values())


def _sum(rows: Sequence[Row], metric: str) -> float:
    return sum(row.result.metrics.get(metric, 0) * row.problem.repeats for row in rows)
