"""Writes results.json and results.xml. Both are streamed, so a million results take no memory."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import junitparser

from convdv.core.results import Result, Status

from .output_folder import replacing

FORMAT_VERSION = 1

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class JUnitSuite(NamedTuple):
    """Holds a suite of results.xml. Its totals come first in the file, so they are given beside the results."""

    name: str
    counts: Counter[Status]
    seconds: float
    results: Iterable[Result]


def labelled(lines: Iterable[tuple[str, str]]) -> list[str]:
    """Return pairs of a label and a text as indented lines, with the texts aligned."""
    return [f"  {label:<7} {text}" for label, text in lines]


def result_entry(result: Result) -> dict[str, object]:
    """Return a result as an entry of `jobs` in results.json."""
    entry: dict[str, object] = {"job": result.name, "status": result.status, **result.metrics}
    if result.failure:
        entry["kind"] = result.failure.kind
        entry["message"] = result.failure.summary
    elif result.invalid:
        entry["message"] = result.invalid
    return entry


def write_results_json(
    folder: Path, facts: Mapping[str, object], entries: Iterable[Mapping[str, object]], key: str = "jobs"
) -> None:
    """Write the facts about a whole command, and then the list `key` with an entry on each line."""
    head = json.dumps({"version": FORMAT_VERSION, **facts}, indent=1).removesuffix("\n}")
    with replacing(folder / "results.json") as draft, draft.open("w") as file:
        file.write(f'{head},\n "{key}": [')
        separator = ""
        for entry in entries:
            file.write(f"{separator}\n  {json.dumps(entry)}")
            separator = ","
        file.write("\n ]\n}\n")


def write_results_xml(folder: Path, suites: Sequence[JUnitSuite]) -> None:
    """Write JUnit XML, with a test case for each result."""
    all_counts = sum((suite.counts for suite in suites), Counter[Status]())
    all_seconds = sum(suite.seconds for suite in suites)
    with replacing(folder / "results.xml") as draft, draft.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(f"<testsuites {_totals(all_counts, all_seconds)}>".encode())
        for suite in suites:
            name = quoteattr(_xml_text(suite.name))
            file.write(f"<testsuite name={name} {_totals(suite.counts, suite.seconds)}>".encode())
            file.writelines(_test_case(suite.name, result) for result in suite.results)
            file.write(b"</testsuite>")
        file.write(b"</testsuites>\n")


def _totals(counts: Counter[Status], seconds: float) -> str:
    verdicts = f'failures="{counts["failed"]}" errors="{counts["invalid"]}" skipped="0"'
    return f'tests="{counts.total()}" {verdicts} time="{seconds:.3f}"'


def _test_case(suite: str, result: Result) -> bytes:
    case = junitparser.TestCase(_xml_text(result.name), _xml_text(suite), round(result.seconds, 3))
    if result.failure:
        verdict = junitparser.Failure(_xml_text(result.failure.summary), result.failure.kind)
        verdict.text = _xml_text("\n".join(labelled(result.failure.details)))
        case.result = [verdict]
    elif result.invalid:
        case.result = [junitparser.Error(_xml_text(result.invalid), "invalid")]
    return bytes(case.tostring())  # type: ignore[no-untyped-call]


def _xml_text(text: str) -> str:
    """Replace the control characters, most of which XML cannot hold even if they are escaped."""
    return _NOT_XML.sub("\ufffd", text)
