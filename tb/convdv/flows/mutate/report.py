"""Reports the scores, and the mutants that were not caught: as text, a page, JSON and JUnit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from convdv.core.results import Result
from convdv.design.netlist import Rtl
from convdv.files.pages import write_page
from convdv.files.result_files import write_results_json
from convdv.run.journal import Journal

from .mutants import Mutant
from .verdicts import Status, Verdicts

REPORTS = ("report.txt", "report.html")
_TITLES: Mapping[Status, str] = {
    "survived": "Survived",
    "undecided": "Undecided, so not caught",
    "equivalent": "Proved equivalent",
}


class Outcome(NamedTuple):
    """Holds what became of one mutant: an entry of `mutants` in results.json."""

    number: int
    status: Status
    file: str
    line: int
    text: str  # the text of the line
    fault: str
    wire: str
    test: str  # the test that caught it
    remark: str  # the failure, the proof, or what broke down

    @property
    def name(self) -> str:
        return f"{self.file}:{self.line} {self.fault}  #{self.number}"


class Findings(NamedTuple):
    """Holds all that the reports show."""

    facts: Mapping[str, object]
    outcomes: Sequence[Outcome]  # by source line
    caveats: Sequence[str]

    def having(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == status]


def outcomes_of(mutants: Sequence[Mutant], verdicts: Verdicts, rtl: Rtl) -> list[Outcome]:
    """Return each mutant's outcome, in the order of their source lines."""
    outcomes = []
    for mutant in mutants:
        source = rtl.snapshot.origins.get(mutant.file)
        lines = rtl.snapshot.contents.get(mutant.file, b"").decode(errors="replace").split("\n")
        catch = verdicts.catches.get(mutant.number)
        outcomes.append(
            Outcome(
                number=mutant.number,
                status=verdicts.status(mutant.number),
                file=_from_current_folder(source) if source else mutant.file,
                line=mutant.line,
                text=lines[mutant.line - 1].strip() if 1 <= mutant.line <= len(lines) else "",
                fault=mutant.fault,
                wire=mutant.wire,
                test=catch.test if catch else "",
                remark=verdicts.remark(mutant.number),
            )
        )
    return sorted(outcomes, key=lambda outcome: (outcome.file, outcome.line, outcome.number))


def report_lines(findings: Findings, statuses: Sequence[Status] = tuple(_TITLES)) -> Iterator[str]:
    """Yield the text report: the mutants that have one of these statuses, the caveats and the scores."""
    for status in statuses:
        outcomes = findings.having(status)
        if not outcomes:
            continue
        yield f"{_TITLES[status]} ({len(outcomes)}):"
        for outcome in outcomes:
            yield "  " + "  ".join(filter(None, (outcome.name, outcome.wire, outcome.remark)))
            if outcome.text:
                yield f"      {outcome.text}"
        yield ""
    yield from (f"note: {caveat}" for caveat in findings.caveats)
    yield from _scores(findings)


def write_reports(findings: Findings, out: Path) -> None:
    """Write report.txt, report.html, results.json and results.xml."""
    (out / "report.txt").write_text("".join(f"{line}\n" for line in report_lines(findings)), errors="replace")

    totals = {status: len(findings.having(status)) for status in get_args(Status)}
    facts = {**findings.facts, "totals": totals, "caveats": findings.caveats}
    write_results_json(out, facts, (outcome._asdict() for outcome in findings.outcomes), key="mutants")

    journal = Journal()
    section = journal.plan("mutate", len(findings.outcomes))
    for position, outcome in enumerate(findings.outcomes):
        journal.add(section, position, _as_result(outcome))
    journal.write_xml(out)

    by_file = defaultdict[str, Counter[str]](Counter)
    for outcome in findings.outcomes:
        by_file[outcome.file][outcome.status] += 1
    write_page(
        out / "report.html",
        "mutate.html",
        findings=findings,
        scores=_scores(findings),
        titles=_TITLES,
        by_file=by_file,
        by_test=Counter(outcome.test for outcome in findings.having("caught")).most_common(),
    )


def _scores(findings: Findings) -> list[str]:
    count = len(findings.outcomes)
    caught = len(findings.having("caught"))
    proved = len(findings.having("equivalent"))
    return [
        f"Caught {_share(caught, count)} of all mutants",
        f"Caught {_share(caught, count - proved)} without the {proved} that are proved equivalent",
    ]


def _as_result(outcome: Outcome) -> Result:
    """Return an outcome for JUnit. As with the exit status, a survivor is a finding and no failure."""
    name = f"{outcome.name}: {outcome.status}"
    if outcome.status == "undecided":
        return Result(name, invalid=outcome.remark or "undecided")
    return Result(name)


def _from_current_folder(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _share(part: int, whole: int) -> str:
    if not whole:
        return "0 of 0"
    per_mille = 1000 * part // whole  # rounded down, so that only a full count shows as 100%
    return f"{part} of {whole} ({per_mille / 10:.1f}%)"
