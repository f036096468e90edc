"""The journal, which holds a command's results. Every report is drawn from it."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from convdv.core.results import Failure, Result, Tally
from convdv.core.wording import counted
from convdv.files.result_files import JUnitSuite, result_entry, write_results_json, write_results_xml


@dataclass
class Section:
    """Describes a part of the journal: all of a simple command, or one run of a regression."""

    name: str
    planned: int  # cases
    may_compare_little: bool = False  # true of coverage closure, which may aim at overflow alone
    tally: Tally = field(default_factory=Tally)

    @property
    def has_passed(self) -> bool:
        """Whether every planned case was checked, and passed."""
        if self.tally.compared_too_little and not self.may_compare_little:
            return False
        return 0 < self.tally.cases == self.planned and self.tally.counts.keys() == {"passed"}

    def verdict_results(self) -> list[Result]:
        """Return what is wrong with the section as a whole, or a reader of results.xml alone would see a pass."""
        tally = self.tally
        if self.has_passed:
            return []
        if tally.cases != self.planned and not tally.counts["failed"]:
            missing = f"{self.planned - tally.cases:,} of {counted(self.planned, 'job')}"
            return [Result(self.name, invalid=f"{missing} did not run")]
        if tally.compared_nothing:
            return [Result(self.name, Failure("check", "the run compared nothing"))]
        if tally.compared_too_little:
            return [Result(self.name, Failure("check", "the run left most outputs unchecked"))]
        return []


class Journal:
    """Holds results by section, in the order of their positions. They lie on disk, so memory does not grow."""

    def __init__(self, keeps_outputs: bool = False) -> None:
        self._keeps_outputs = keeps_outputs
        self.sections: dict[str, Section] = {}
        self.tally = Tally()  # the tally of all sections
        self._rows = sqlite3.connect("", check_same_thread=False)  # a temporary file, which any thread may close
        self._rows.execute("create table results (section, position, result)")
        self._rows.execute("create index places on results (section, position)")
        weakref.finalize(self, self._rows.close)

    def plan(self, name: str, cases: int, may_compare_little: bool = False) -> Section:
        """Add an empty section for so many cases, and return it."""
        self.sections[name] = Section(name, cases, may_compare_little)
        return self.sections[name]

    def add(self, section: Section, position: int, result: Result) -> int:
        """Add a result after any others at its position, and return its row for `amend`."""
        row = (ascii(section.name), position, self._packed(result))
        cursor = self._rows.execute("insert into results values (?, ?, ?)", row)
        section.tally.add(result)
        self.tally.add(result)
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def amend(self, row: int, result: Result) -> None:
        """Replace a failure with one that has more details."""
        self._rows.execute("update results set result = ? where rowid = ?", (self._packed(result), row))

    def results(self, section: Section) -> Iterator[Result]:
        """Yield a section's results, without their addresses and coverage bins."""
        query = "select result from results where section = ? order by position, rowid"
        for (packed,) in self._rows.execute(query, (ascii(section.name),)):
            yield pickle.loads(packed)

    def write_json(self, folder: Path, facts: Mapping[str, object]) -> None:
        """Write results.json: the facts about the whole command, and an entry for each result."""
        results = chain.from_iterable(map(self.results, self.sections.values()))
        write_results_json(folder, facts, map(result_entry, results))

    def write_xml(self, folder: Path, more: Sequence[JUnitSuite] = ()) -> None:
        """Write results.xml, with a suite for each section and then `more`."""
        suites = []
        for section in self.sections.values():
            verdicts = section.verdict_results()
            counts = section.tally.counts + Tally(verdicts).counts
            results = chain(self.results(section), verdicts)
            suites.append(JUnitSuite(section.name, counts, section.tally.seconds, results))
        write_results_xml(folder, [*suites, *more])

    def _packed(self, result: Result) -> bytes:
        outputs = result.outputs if self._keeps_outputs else {}
        return pickle.dumps(replace(result, outputs=outputs, addresses={}, bins=frozenset(), case=None))
