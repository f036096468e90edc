"""Holds what has become of each mutant, and adds each finding to journal.jsonl as it arrives."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from threading import Lock
from typing import Literal, NamedTuple

import msgspec

from convdv.core.errors import SetupError
from convdv.files.journal_file import JournalFile

Status = Literal["caught", "equivalent", "survived", "undecided"]


class Catch(NamedTuple):
    """Says how a mutant was caught."""

    trial: str  # the trial's key
    test: str
    remark: str  # the case that failed, and how


class _Entry(msgspec.Struct, omit_defaults=True):
    """Holds one finding about some mutants: a trial that they passed, a catch, or a try at a proof."""

    mutants: list[int]
    passed: str | None = None  # the trial's key
    catch: Catch | None = None
    proof: str | None = None  # its method, if the try succeeded
    proof_seconds: float | None = None


class Verdicts:
    """Holds the findings about each mutant, by its number.

    A trial is one case that is run on the mutants. The findings in `folder` are taken over if they were made with the
    same `bench`, a digest of the design and the checks, and are discarded otherwise.

    Trials go by their keys, so a finding outlives a change to their list.
    """

    def __init__(self, folder: Path, bench: str, trials: Collection[str]) -> None:
        self.passed = defaultdict[str, set[int]](set)  # by trial
        self.catches: dict[int, Catch] = {}
        self.proofs: dict[int, str] = {}  # how each was proved equivalent
        self.attempts: dict[int, float] = {}  # the seconds that a proof was given
        # Crashes and time-outs are not stored, so the next run tries them again.
        self.breakdowns = defaultdict[int, list[str]](list)
        self._trials = trials
        self._lock = Lock()
        self._file = JournalFile(folder, _Entry, {"the bench": bench})
        try:
            entries = self._file.resume()
        except SetupError:
            entries = []
            self._file.start()
        for entry in entries:
            self._apply(entry)

    def status(self, mutant: int) -> Status:
        if mutant in self.catches:
            return "caught"
        if mutant in self.proofs:
            return "equivalent"
        return "survived" if all(mutant in self.passed[key] for key in self._trials) else "undecided"

    def remark(self, mutant: int) -> str:
        """Return the failure that caught a mutant, its proof, or its first breakdown."""
        if mutant in self.catches:
            return self.catches[mutant].remark
        if mutant in self.proofs:
            return self.proofs[mutant]
        return next(iter(self.breakdowns[mutant]), "")

    def add_pass(self, trial: str, mutants: Iterable[int]) -> None:
        self._add(_Entry(list(mutants), passed=trial))

    def add_catch(self, mutant: int, catch: Catch) -> None:
        self._add(_Entry([mutant], catch=catch))

    def add_proof(self, mutant: int, method: str | None, seconds: float) -> None:
        """Add a try at a proof that was given so many seconds. `method` is None if it found none."""
        self._add(_Entry([mutant], proof=method, proof_seconds=seconds))

    def _add(self, entry: _Entry) -> None:
        with self._lock:
            self._apply(entry)
            self._file.append(entry)

    def _apply(self, entry: _Entry) -> None:
        for mutant in entry.mutants:
            if entry.passed:
                self.passed[entry.passed].add(mutant)
            if entry.catch and entry.catch.trial in self._trials:
                self.catches.setdefault(mutant, entry.catch)
            if entry.proof:
                self.proofs[mutant] = entry.proof
            if entry.proof_seconds is not None:
                self.attempts[mutant] = entry.proof_seconds
