"""results.json and results.xml."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from junitparser import Error, JUnitXml, TestCase, TestSuite
from junitparser import Failure as JUnitFailure

from .results import Failure, Result, compared_nothing

FORMAT_VERSION = 1
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def labelled(lines: Iterable[tuple[str, str]]) -> list[str]:
    return [f"  {label:<7} {text}" for label, text in lines]


def result_entry(result: Result) -> dict[str, Any]:
    entry: dict[str, Any] = {"job": result.name, "status": result.status, **result.figures}
    if result.failure:
        entry |= {"kind": result.failure.kind, "message": result.failure.summary}
    elif result.invalid:
        entry["message"] = result.invalid
    return entry


def write_results(folder: Path, title: str, results: Sequence[Result], planned: int, **run: Any) -> None:
    """Of `planned` jobs, so many have run. `run` holds facts about the whole run, such as its seed.

    Call it before the first job too, or a kill would leave an earlier run's verdict standing.
    """
    if len(results) < planned:
        run["not_run"] = planned - len(results)
    elif compared_nothing(results):
        run["compared_nothing"] = True
    document = {"version": FORMAT_VERSION, **run, "jobs": [result_entry(result) for result in results]}
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    write_junit(folder / "results.xml", [(title, with_verdict(title, results, planned))])


def with_verdict(title: str, results: Sequence[Result], planned: int) -> Sequence[Result]:
    """What is wrong with a run as a whole is one more case, or a reader of results.xml alone would see a pass."""
    if (left := planned - len(results)) and not any(result.failure for result in results):
        return [*results, Result(title, invalid=f"{left:,} of {planned:,} jobs did not run")]
    if compared_nothing(results):
        return [*results, Result(title, Failure("check", "the run compared nothing"))]
    return results


def write_junit(path: Path, suites: Iterable[tuple[str, Sequence[Result]]]) -> None:
    report = JUnitXml()
    for title, results in suites:
        suite = TestSuite(_text(title))
        suite.add_testcases([_test_case(title, result) for result in results])
        report.add_testsuite(suite)
    report.write(str(path))


def _test_case(title: str, result: Result) -> TestCase:
    case = TestCase(_text(result.name), _text(title), round(result.seconds, 3))
    if result.failure:
        verdict = JUnitFailure(_text(result.failure.summary), result.failure.kind)
        verdict.text = _text("\n".join(labelled(result.failure.details)))
        case.result = [verdict]
    elif result.invalid:
        case.result = [Error(_text(result.invalid), "invalid")]
    return case


def _text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return _NOT_XML.sub("\ufffd", text)
