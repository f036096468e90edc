"""The scores, and the mutants that were not caught: as text, a page, JSON and JUnit."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from convdv.core.results import Result
from convdv.design.netlist import Rtl
from convdv.files.pages import write_page
from convdv.run.journal import Journal

from .mutants import Mutant
from .verdicts import Status, Verdicts

FORMAT_VERSION = 1
REPORTS = ("report.txt", "report.html")
_TITLES: Mapping[Status, str] = {
    "survived": "Survived",
    "undecided": "Undecided, so not caught",
    "equivalent": "Proved equivalent",
}


class Outcome(NamedTuple):
    number: int
    status: Status
    file: str
    line: int
    text: str  # of the line
    fault: str
    wire: str
    test: str  # that caught it
    remark: str  # the failure, the proof, or what broke


class Findings(NamedTuple):
    facts: Mapping[str, Any]
    outcomes: Sequence[Outcome]  # by source line
    caveats: Sequence[str]

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]


def outcomes_of(mutants: Sequence[Mutant], verdicts: Verdicts, rtl: Rtl) -> list[Outcome]:
    outcomes = []
    for number, file, line, fault, wire in mutants:
        lines = rtl.snapshot.contents.get(file, b"").split(b"\n")
        text = b"".join(lines[line - 1 : line]).decode(errors="replace").strip()
        status, catch = verdicts.status(number), verdicts.catches.get(number)
        remark = catch.remark if catch else verdicts.proofs.get(number) or "".join(verdicts.breaks[number][:1])
        source = _short(rtl.snapshot.origins[file]) if file in rtl.snapshot.origins else file
        outcomes.append(Outcome(number, status, source, line, text, fault, wire, catch.test if catch else "", remark))
    return sorted(outcomes, key=lambda it: (it.file, it.line, it.number))


def scores(findings: Findings) -> list[str]:
    caught, proved, count = len(findings.having("caught")), len(findings.having("equivalent")), len(findings.outcomes)
    return [
        f"Caught {_share(caught, count)} of all mutants",
        f"Caught {_share(caught, count - proved)} without the {proved} that are proved equivalent",
    ]


def report(findings: Findings, statuses: Sequence[Status] = tuple(_TITLES)) -> Iterator[str]:
    for status in statuses:
        if outcomes := findings.having(status):
            yield f"{_TITLES[status]} ({len(outcomes)}):"
            for it in outcomes:
                yield "  " + "  ".join(filter(None, (_name(it), it.wire, it.remark)))
                yield from [f"      {it.text}"] * bool(it.text)
            yield ""
    yield from (f"note: {caveat}" for caveat in findings.caveats)
    yield from scores(findings)


def write_reports(findings: Findings, out: Path) -> None:
    (out / "report.txt").write_text("".join(f"{line}\n" for line in report(findings)), errors="replace")
    totals = {status: len(findings.having(status)) for status in get_args(Status)}
    document = {"version": FORMAT_VERSION, **findings.facts, "totals": totals, "caveats": findings.caveats}
    document["mutants"] = [outcome._asdict() for outcome in findings.outcomes]
    (out / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    journal = Journal()
    section = journal.plan("mutate", len(findings.outcomes))
    for position, outcome in enumerate(findings.outcomes):
        journal.add(section, position, _result(outcome))
    journal.write_xml(out)
    by_file: dict[str, Counter[str]] = {}
    for outcome in findings.outcomes:
        by_file.setdefault(outcome.file, Counter())[outcome.status] += 1
    by_test = Counter(outcome.test for outcome in findings.having("caught")).most_common()
    page = {"findings": findings, "scores": scores(findings), "titles": _TITLES, "by_file": by_file, "by_test": by_test}
    write_page(out / "report.html", "mutate.html", **page)


def _result(outcome: Outcome) -> Result:
    """As with the exit status, a survivor is a finding and no failure."""
    is_open = outcome.status == "undecided"
    return Result(f"{_name(outcome)}: {outcome.status}", invalid=(outcome.remark or "undecided") if is_open else None)


def _name(outcome: Outcome) -> str:
    return f"{outcome.file}:{outcome.line} {outcome.fault}  #{outcome.number}"


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _share(part: int, whole: int) -> str:
    """Rounded down, so that only a full count shows as 100%."""
    return f"{part} of {whole} ({1000 * part // whole / 10:.1f}%)" if whole else "0 of 0"
