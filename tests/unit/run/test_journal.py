"""The journal, and the result files that are drawn from it."""

import tracemalloc

import pytest
from junitparser import JUnitXml

from commands import entries
from convdv.core.cases import LazySequence
from convdv.core.results import Failure, Result
from convdv.run.journal import Journal

UNCHECKED = {"checked": 0, "unchecked": 9}


def journal_of(results, planned, **options):
    journal = Journal()
    section = journal.plan("run", planned, **options)
    for position, result in enumerate(results):
        journal.add(section, position, result)
    return journal


@pytest.mark.parametrize(
    ("results", "planned", "has_passed"),
    [
        ([Result("a"), Result("b")], 2, True),
        ([], 2, False),
        ([], 0, False),
        ([Result("a")], 2, False),
        ([Result("a"), Result("b", is_step=True)], 2, False),
        ([Result("a"), Result("b", invalid="no")], 2, False),
        ([Result("a", Failure("hang", "no"))], 1, False),
        ([Result("a", metrics=UNCHECKED)], 1, False),
    ],
)
def test_only_a_section_that_checked_every_job_has_passed(results, planned, has_passed, tmp_path):
    journal = journal_of(results, planned)
    assert journal.sections["run"].has_passed == has_passed
    journal.write_xml(tmp_path)
    report = JUnitXml.fromfile(str(tmp_path / "results.xml"))
    assert all(case.is_passed for suite in report for case in suite) == has_passed
    assert (report.failures + report.errors == 0) == has_passed


def test_coverage_closure_may_leave_outputs_unchecked():
    assert journal_of([Result("a", metrics=UNCHECKED)], 1, may_compare_little=True).sections["run"].has_passed


def test_results_come_by_position_and_a_failure_can_gain_details():
    journal = Journal()
    section = journal.plan("run", 2)
    failed = Result("b", Failure("hang", "no"))
    row = journal.add(section, 1, failed)
    journal.add(section, 0, Result("a"))
    journal.amend(row, failed.with_details(("replay", "so")))
    assert list(journal.results(section)) == [Result("a"), failed.with_details(("replay", "so"))]


def test_results_and_the_lists_of_cases_take_no_memory(tmp_path):
    tracemalloc.start()
    names = LazySequence("job-{}".format, range(10**7))
    metrics = dict.fromkeys(map(str, range(20)), 1)
    journal = journal_of((Result(name, metrics=metrics) for name in names[5:3005]), 3000)
    journal.write_json(tmp_path, {})
    journal.write_xml(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 400_000
    assert entries(tmp_path)[-1]["job"] == "job-3004"
