"""An earlier profile.csv, to whose cycle counts a run is held."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.check.slowdown import slowdown
from convdv.core.errors import SetupError
from convdv.core.point import MEMORY_KEYS, Point, Value, parameter_value
from convdv.core.results import Result
from convdv.files.names import printable
from convdv_golden import JobError, located

from .arguments import SETTINGS, SHAPE, real, whole
from .problem import Problem
from .readers.columns import find_headers
from .readers.sheet import named_rows
from .readers.text import read_lines
from .report_csv import arguments

_Key = tuple[object, ...]


class Recorded(NamedTuple):
    """The cycles at one point of the design space."""

    cycles: Mapping[_Key, Mapping[str, float]]  # by a problem's arguments, and then by its name
    margin: float  # percent

    def recorded(self, problem: Problem) -> float | None:
        """The name tells apart those that differ only in what the table has no column for."""
        by_name = self.cycles.get(_key(arguments(problem.job)), {})
        return by_name.get(printable(problem.name), min(by_name.values(), default=None))

    def judge(self, problem: Problem, result: Result) -> Result:
        if result.status != "passed" or (recorded := self.recorded(problem)) is None:
            return result
        return replace(result, failure=slowdown(result.metrics["cycles"], recorded, self.margin))


class Baseline(NamedTuple):
    points: Mapping[Point, Recorded]
    configs: frozenset[str]

    def at(self, point: Point, parameters: Mapping[str, Value]) -> Recorded | None:
        """`parameters` are the configuration's. Cycles say nothing of another point."""
        alike = (it for known, it in self.points.items() if known.departure(parameters) == point.departure(parameters))
        return self.points.get(point) or next(alike, None)


def read_baseline(path: Path, margin: float) -> Baseline:
    cycles, configs = defaultdict[Point, dict[_Key, dict[str, float]]](dict), set()
    with located(path):
        lines = read_lines(path)
        headers = find_headers(lines)
        for line, cells in named_rows(lines, headers):
            if cells.get("cycles") and cells.get("disposition", "passed").lower() == "passed":
                with located(f"line {line}: cycles"):
                    if (count := real(cells["cycles"])) <= 0 or count % 1:
                        raise JobError(f"must be a whole number above 0, not {cells['cycles']!r}")
                with located(f"line {line}"):
                    point = _point(cells)
                cycles[point].setdefault(_key(cells), {})[cells.get("name", "")] = count
                configs.add(cells.get("config", ""))
    if not cycles:
        raise SetupError(f"{path}: has no row that passed with a count of cycles; --baseline takes a profile.csv")
    return Baseline({point: Recorded(own, margin) for point, own in cycles.items()}, frozenset(configs - {""}))


def _point(cells: Mapping[str, str]) -> Point:
    try:
        pairs = (word.partition("=") for word in shlex.split(cells.get("parameters", "")))
        memory = (whole(cells[key]) if cells.get(key) else None for key in MEMORY_KEYS)
        return Point(tuple((name, parameter_value(value)) for name, _, value in pairs), *memory)
    except ValueError as error:
        raise JobError(str(error)) from None


def _key(cells: Mapping[str, object]) -> _Key:
    by_name = {name.lower(): value for name, value in cells.items()}
    return tuple(_comparable(by_name.get(name.lower(), "")) for name in ("OperationKind", *SHAPE, *SETTINGS))


def _comparable(cell: object) -> str:
    """A spreadsheet may have changed the letter case, or cut a scale's digits."""
    try:
        return f"{cell if isinstance(cell, int | float) else real(str(cell)):.5g}"
    except JobError:
        return str(cell).lower()
