"""Reads an earlier profile.csv, and holds a run to its counts of cycles."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from convdv.check.slowdown import slowdown
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.point import MEMORY_KEYS, Point, parameter_value
from convdv.core.results import Result
from convdv.files.names import printable
from convdv_golden import JobError, located

from .arguments import SETTINGS, SHAPE
from .problem import Problem
from .readers.tables.header import find_headers
from .readers.tables.rows import split_tables
from .readers.text import read_lines
from .report_csv import arguments
from .study import Study
from .values import read_integer, read_real

_ARGUMENT_COLUMNS = ("OperationKind", *SHAPE, *SETTINGS)
_Arguments = tuple[str, ...]  # a problem's cells in those columns


@dataclass
class RecordedCycles:
    """Holds a baseline's cycles at one point of the design space."""

    margin: float  # by how many percent a problem may be slower
    cycles: dict[_Arguments, dict[str, float]] = field(default_factory=dict)  # by arguments, and then by name

    def of(self, problem: Problem) -> float | None:
        """Return a problem's cycles. The name tells apart those that differ only in what has no column."""
        by_name = self.cycles.get(_arguments_in(arguments(problem.job)), {})
        return by_name.get(printable(problem.name), min(by_name.values(), default=None))

    def judge(self, problem: Problem, result: Result) -> Result:
        """Return the result, as a failure if it passed with too many cycles."""
        recorded = self.of(problem)
        if result.status != "passed" or recorded is None:
            return result
        return replace(result, failure=slowdown(result.metrics["cycles"], recorded, self.margin))


class Baseline:
    """Holds the cycles of the rows that passed in a profile.csv.

    Attributes:
        path: The file.
        points: The cycles at each of its points of the design space.
        configs: The names of the configurations in its rows.
    """

    def __init__(self, path: Path, margin: float) -> None:
        self.path = path
        self.points: dict[Point, RecordedCycles] = {}
        self.configs: set[str] = set()
        with located(path):
            lines = read_lines(path)
            for header, rows in split_tables(lines, find_headers(lines)):
                for row in rows:
                    with located(f"line {row.line}"):
                        if row.error:
                            raise JobError(row.error)
                        self._add_row(row.by_heading(header), margin)
        if not self.points:
            raise SetupError(f"{path}: has no row that passed with a count of cycles; --baseline takes a profile.csv")

    def at(self, sim_config: SimConfig) -> RecordedCycles | None:
        """Return the cycles at a design's point, if there are any. Those of another point say nothing of it."""
        if sim_config.point in self.points:
            return self.points[sim_config.point]
        for point, recorded in self.points.items():
            # A flag that only repeats a default makes no other point.
            if replace(sim_config, point=point).overrides == sim_config.overrides:
                return recorded
        return None

    def gaps(self, studies: Sequence[Study]) -> list[str]:
        """Return notes on what is not held to a speed, or raise SetupError if that is everything."""
        if not any(self.at(study.sim_config) for study in studies):
            labels = "; ".join(study.sim_config.label for study in studies)
            raise SetupError(
                f"{self.path}: is of other points of the design space, so its cycles do not apply to {labels}"
            )
        notes = []
        checked = 0
        for study in studies:
            recorded = self.at(study.sim_config)
            if not recorded:
                notes.append(f"the baseline does not apply to {study.sim_config.label}, so no speed is checked there")
                continue
            absent = [printable(problem.name) for problem in study.problems.values() if recorded.of(problem) is None]
            checked += len(study.problems) - len(absent)
            if absent:
                notes.append(f"not in the baseline{study.at_point}, so their speed is not checked: {', '.join(absent)}")
        if not checked and any(study.problems for study in studies):
            raise SetupError(f"{self.path}: has none of these problems, so no speed would be checked")
        return notes

    def _add_row(self, cells: Mapping[str, str], margin: float) -> None:
        if not cells.get("cycles") or cells.get("disposition", "passed").lower() != "passed":
            return
        with located("cycles"):
            cycles = read_real(cells["cycles"])
            if cycles <= 0 or not cycles.is_integer():
                raise JobError(f"must be a whole number above 0, not {cells['cycles']!r}")
        recorded = self.points.setdefault(_point_in(cells), RecordedCycles(margin))
        by_name = recorded.cycles.setdefault(_arguments_in(cells), {})
        by_name[cells.get("name", "")] = cycles
        if config := cells.get("config"):
            self.configs.add(config)


def _point_in(cells: Mapping[str, str]) -> Point:
    try:
        parameters = []
        for assignment in shlex.split(cells.get("parameters", "")):
            name, _, value = assignment.partition("=")
            parameters.append((name, parameter_value(value)))
        memory = {key: read_integer(cells[key]) for key in MEMORY_KEYS if cells.get(key)}
        return Point(tuple(parameters), **memory)
    except ValueError as error:
        raise JobError(str(error)) from None


def _arguments_in(cells: Mapping[str, object]) -> _Arguments:
    by_heading = {heading.lower(): cell for heading, cell in cells.items()}
    return tuple(_comparable(by_heading.get(column.lower(), "")) for column in _ARGUMENT_COLUMNS)


def _comparable(cell: object) -> str:
    """Return a cell in a form that survives a spreadsheet, which may change letter case or cut a scale's digits."""
    try:
        number = cell if isinstance(cell, int | float) else read_real(str(cell))
    except JobError:
        return str(cell).lower()
    return f"{number:.5g}"
