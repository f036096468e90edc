"""Writes report.html, the one page that shows a failure."""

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
from convdv_golden import Job, job_keys

from .drawings import Drawing, ErrorMap, error_map

REPORT_FILE = "report.html"
_MOST_LISTED_ELEMENTS = 8

Line = tuple[str, str]
"""A label and its text, as the console and the report show them. An empty label continues the line above."""


class Excerpt(NamedTuple):
    """Holds some lines of a source file by their numbers, of which one is marked."""

    title: str
    lines: Mapping[int, str]
    marked: int


class _WrongElement(NamedTuple):
    name: str
    expected: str
    actual: str


class _JobView(NamedTuple):
    """Holds what the page shows of one job. A failure that has no wrong element gets only the job's keys."""

    title: str
    keys: str
    summary: str = ""
    map: ErrorMap | None = None
    rows: Sequence[_WrongElement] = ()


def write_report(
    folder: Path,
    runs: Mapping[str, tuple[Case, Result]],
    device: Device,
    lines: Sequence[Line],
    drawing: Drawing,
    excerpts: Sequence[Excerpt] = (),
) -> None:
    """Write the page into a failure's folder.

    Args:
        folder: The folder.
        runs: The job that failed and then its smallest form, each with its result and by its title.
        device: The adapter, whose reference gives the expected values.
        lines: What was found.
        drawing: The cycles around the fault.
        excerpts: The source around each suspect.
    """
    (_, original_result), *_ = runs.values()
    write_page(
        folder / REPORT_FILE,
        "failure.html",
        name=folder.name,
        failure=original_result.failure,
        lines=lines,
        excerpts=excerpts,
        views=[_job_view(title, case, result, device) for title, (case, result) in runs.items()],
        traces=drawing.traces,
        cycles=drawing.cycles,
        marked=drawing.marked,
    )


def partners_in_words(case: Case) -> list[str]:
    """Describe each job that is in flight with a case's own."""
    own_place = len(case.conditions.ahead)
    return [
        f"job {place + 1}, {'ahead of' if place < own_place else 'behind'} it: {job_in_words(member.job)}"
        for place, member in enumerate(case.members)
        if place != own_place
    ]


def job_in_words(job: Job) -> str:
    return ", ".join(f"{key} = {value}" for key, value in job_keys(job).items())


def _job_view(title: str, case: Case, result: Result, device: Device) -> _JobView:
    """Return what the report shows of one job and its wrong elements."""
    failure = result.failure
    if not (failure and failure.element):
        return _JobView(title, job_in_words(case.job))
    key, first_wrong = failure.element
    if failure.kind == "expect":
        expected = case.expect[key]
        bound = expect_tolerance(case)
    else:
        expected = expected_results(device, case.job, case.inputs)[key]
        bound = tolerance(device, case)
    actual = result.outputs[key]
    wrong = wrong_elements(expected, actual, bound if key == "out" else None)
    wrong[first_wrong] = True  # it may hold the right value without having been written

    spec = case.job.results[key]
    rows = []
    for flat_index in np.flatnonzero(wrong)[:_MOST_LISTED_ELEMENTS]:
        index = tuple(map(int, np.unravel_index(flat_index, spec.shape)))
        name = element_name(spec, index)
        rows.append(_WrongElement(name, shown_value(expected[index], spec), shown_value(actual[index], spec)))
    return _JobView(title, job_in_words(case.job), failure.summary, error_map(spec, wrong), rows)
