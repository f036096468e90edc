"""results.json and results.xml."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from junitparser import Error, JUnitXml, TestCase, TestSuite
from junitparser import Failure as JUnitFailure

from convdv.core.results import Failure, Result, Tally

from .output_folder import replacing

FORMAT_VERSION = 1

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def labelled(lines: Iterable[tuple[str, str]]) -> list[str]:
    return [f"  {label:<7} {text}" for label, text in lines]


def result_entry(result: Result) -> dict[str, Any]:
    entry: dict[str, Any] = {"job": result.name, "status": result.status, **result.metrics}
    if result.failure:
        entry |= {"kind": result.failure.kind, "message": result.failure.summary}
    elif result.invalid:
        entry["message"] = result.invalid
    return entry


class ResultFiles:
    """The results of `planned` jobs, held on disk so that memory stays flat. `facts` are of the whole run."""

    def __init__(self, folder: Path, title: str, planned: int, **facts: Any) -> None:
        self.tally = Tally()
        self._folder, self._title, self._planned, self.facts = folder, title, planned, facts
        self._rows = sqlite3.connect("")
        self._rows.execute("create table results (position, name, json, xml, unique (position, name))")

    def add(self, position: int, result: Result) -> None:
        self.update(position, result)
        self.tally.add(result)

    def update(self, position: int, result: Result) -> None:
        """For a failure that has gained details."""
        row = position, ascii(result.name), json.dumps(result_entry(result)), _xml(self._title, result)
        self._rows.execute("replace into results values (?, ?, ?, ?)", row)

    def write(self) -> None:
        tally, facts = self.tally, dict(self.facts)
        if tally.cases < self._planned:
            facts["not_run"] = self._planned - tally.cases
        elif tally.compared_nothing:
            facts["compared_nothing"] = True
        with replacing(self._folder / "results.json") as draft, draft.open("w") as file:
            file.write(json.dumps({"version": FORMAT_VERSION, **facts}, indent=1).removesuffix("\n}") + ',\n "jobs": [')
            file.writelines(f"{',' * bool(number)}\n  {entry}" for number, entry in enumerate(self._column("json")))
            file.write("\n ]\n}\n")

        whole = verdict_cases(self._title, tally, self._planned)
        counts = tally.counts + Tally(whole).counts
        totals = f'tests="{counts.total()}" failures="{counts["failed"]}" errors="{counts["invalid"]}" skipped="0"'
        totals += f' time="{tally.seconds:.3f}"'
        with replacing(self._folder / "results.xml") as draft, draft.open("wb") as xml:
            head = f"<testsuites {totals}><testsuite name={quoteattr(_text(self._title))} {totals}>"
            xml.write(f'<?xml version="1.0" encoding="utf-8"?>\n{head}'.encode())
            xml.writelines(self._column("xml"))
            xml.writelines(_xml(self._title, result) for result in whole)
            xml.write(b"</testsuite></testsuites>\n")

    def _column(self, name: str) -> Iterator[Any]:
        return (value for (value,) in self._rows.execute(f"select {name} from results order by position, rowid"))


def verdict_cases(title: str, tally: Tally, planned: int) -> list[Result]:
    """What is wrong with a run as a whole is one more case, or a reader of results.xml alone would see a pass."""
    if (left := planned - tally.cases) and not tally.counts["failed"]:
        return [Result(title, invalid=f"{left:,} of {planned:,} jobs did not run")]
    cause = "the run compared nothing" if tally.compared_nothing else "the run left most outputs unchecked"
    return [Result(title, Failure("check", cause))] if tally.compared_too_little else []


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


def _xml(title: str, result: Result) -> bytes:
    return bytes(_test_case(title, result).tostring())  # type: ignore[no-untyped-call]


def _text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return _NOT_XML.sub("\ufffd", text)
