"""Joins each problem with its result, and works out the figures that the reports show."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from convdv.core.point import Point
from convdv.core.results import Result

from .problem import Problem, Refused
from .study import Study


class Row(NamedTuple):
    """Holds a problem that ran, and its result."""

    problem: Problem
    result: Result
    peak: float | None  # the device's most multiply-adds a cycle, for this problem's types
    stall_headings: Mapping[str, str] = {}  # by the name of each of the device's counters of stalled cycles
    is_estimate: bool = False  # nothing was simulated, and `cycles` is the only metric

    @property
    def passed(self) -> bool:
        return self.result.status == "passed"

    def with_repeats(self, repeats: int) -> "Row":
        return self._replace(problem=self.problem._replace(repeats=repeats))


class PointResults(NamedTuple):
    """Holds what became of every problem at one point of the design space."""

    point: Point
    entries: Sequence[Row | Refused]
    bus_bytes: float | None = None

    @property
    def rows(self) -> list[Row]:
        return [entry for entry in self.entries if isinstance(entry, Row)]


class Totals(NamedTuple):
    """Holds the figures of some problems that passed, each counted as often as it repeats."""

    problems: int
    cycles: float
    macs: int
    bytes_moved: float
    macs_per_cycle: float | None  # this and the utilisation leave out operations that multiply nothing
    utilisation: float | None
    stall_shares: dict[str, float]  # the shares of the cycles, by counter


def point_results(study: Study, results: Mapping[str, Result], is_estimate: bool) -> PointResults:
    """Return the entries of a study that have a result. After an interruption, some have none."""
    device = study.sim_config.load_device()
    stall_headings = {} if is_estimate else {name: heading for name, heading in device.counters.items() if heading}
    entries: list[Row | Refused] = []
    for name, entry in study.entries.items():
        if name not in results:
            continue
        result = results[name]
        if isinstance(entry, Refused):
            entries.append(entry)
        elif result.invalid:
            entries.append(Refused(entry.name, entry.origin, result.invalid))
        else:
            entries.append(Row(entry, result, device.peak_macs(entry.job), stall_headings, is_estimate))
    return PointResults(study.sim_config.point, entries, device.bus_bytes())


def varying_settings(points: Sequence[PointResults]) -> list[dict[str, str]]:
    """Return, for each point, the settings that are not the same at all points."""
    all_settings = []
    for results in points:
        settings = dict(results.point.parameters) | results.point.memory
        all_settings.append({name: str(value) for name, value in settings.items()})
    names = dict.fromkeys(name for settings in all_settings for name in settings)
    varying = [name for name in names if len({settings.get(name) for settings in all_settings}) > 1]
    return [{name: settings.get(name, "-") for name in varying} for settings in all_settings]


def stall_headings_of(rows: Sequence[Row]) -> Mapping[str, str]:
    return rows[0].stall_headings if rows else {}


def totals(rows: Iterable[Row]) -> Totals:
    """Return the figures of the rows that passed."""
    passed = [row for row in rows if row.passed]
    cycles = _total_of(passed, "cycles")
    stall_shares = {}
    for counter in stall_headings_of(passed):
        if cycles and all(counter in row.result.metrics for row in passed):
            stall_shares[counter] = _total_of(passed, counter) / cycles

    multiplying = [row for row in passed if row.problem.job.macs]
    multiplying_cycles = _total_of(multiplying, "cycles")
    macs = sum(map(_macs, multiplying))
    utilisation = None
    if multiplying_cycles and all(row.peak for row in multiplying):
        cycles_at_peak = sum(_macs(row) / row.peak for row in multiplying if row.peak)
        utilisation = cycles_at_peak / multiplying_cycles
    return Totals(
        problems=sum(row.problem.repeats for row in passed),
        cycles=cycles,
        macs=macs,
        bytes_moved=_total_of(passed, "bytes_read") + _total_of(passed, "bytes_written"),
        macs_per_cycle=macs / multiplying_cycles if multiplying_cycles else None,
        utilisation=utilisation,
        stall_shares=stall_shares,
    )


def figures_of_one_run(row: Row) -> Totals:
    return totals([row.with_repeats(1)])


def merged(rows: Iterable[Row]) -> list[Row]:
    """Return the rows with identical problems as one, under the first one's name."""
    by_identity: dict[Hashable, Row] = {}
    for row in rows:
        identity = row.problem.identity
        if first := by_identity.get(identity):
            row = first.with_repeats(first.problem.repeats + row.problem.repeats)
        by_identity[identity] = row
    return list(by_identity.values())


def _macs(row: Row) -> int:
    return row.problem.job.macs * row.problem.repeats


def _total_of(rows: Sequence[Row], metric: str) -> float:
    return sum(row.result.metrics.get(metric, 0) * row.problem.repeats for row in rows)
