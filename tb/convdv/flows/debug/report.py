"""report.html: one page that shows a failure."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convdv.check.mismatch import element_name, expect_tolerance, shown_value, tolerance, wrong_elements
from convdv.core.cases import Case
from convdv.core.results import Result
from convdv.device.base import Device
from convdv.device.reference import expected_results
from convdv.files.pages import write_page
from convdv_golden import job_keys

from .drawings import ErrorMap, Trace, error_map

_MOST_ROWS = 8


class _View(NamedTuple):
    title: str
    keys: str
    summary: str = ""
    map: ErrorMap | None = None
    rows: Sequence[tuple[str, str, str]] = ()


class Drawing(NamedTuple):
    traces: Mapping[str, Sequence[Trace]] = {}
    cycles: range = range(0)
    marked: int = 0


def write_report(
    folder: Path,
    runs: Mapping[str, tuple[Case, Result]],
    device: Device,
    lines: Sequence[tuple[str, str]],
    drawing: Drawing,
) -> None:
    """`runs` holds the job and its smallest form by title, and `lines` the findings."""
    views = [_view(title, *run, device) for title, run in runs.items()]
    failure = next(iter(runs.values()))[1].failure
    values = {"name": folder.name, "failure": failure, "lines": lines, "views": views, **drawing._asdict()}
    write_page(folder / "report.html", "failure.html", **values)


def _view(title: str, case: Case, result: Result, device: Device) -> _View:
    view = _View(title, ", ".join(f"{name} = {value}" for name, value in job_keys(case.job).items()))
    if not (result.failure and result.failure.element):
        return view
    key, first = result.failure.element
    if result.failure.kind == "expect":
        expected, bound = case.expect[key], expect_tolerance(case)
    else:
        expected, bound = expected_results(device, case.job, case.inputs)[key], tolerance(device, case)
    spec, actual = case.job.results[key], result.outputs[key]
    wrong = wrong_elements(expected, actual, bound if key == "out" else None)
    wrong[first] = True  # it may hold the right value without having been written
    indices = [tuple(map(int, np.unravel_index(flat, spec.shape))) for flat in np.flatnonzero(wrong)[:_MOST_ROWS]]
    rows = [(element_name(spec, at), shown_value(expected[at], spec), shown_value(actual[at], spec)) for at in indices]
    return view._replace(summary=result.failure.summary, map=error_map(spec, wrong), rows=rows)
