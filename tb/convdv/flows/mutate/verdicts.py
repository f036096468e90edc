"""What has become of each mutant, saved as it arrives."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from threading import RLock
from typing import Literal, NamedTuple

from convdv.files.output_folder import replacing

FORMAT_VERSION = 1
Status = Literal["caught", "equivalent", "survived", "undecided"]


class Catch(NamedTuple):
    trial: str  # its key
    test: str
    remark: str  # the case that failed, and how


class Verdicts:
    """Trials go by their keys, so a verdict outlives a change to their list. It holds only for one `bench`."""

    def __init__(self, path: Path, bench: str, trials: Collection[str]) -> None:
        self._path, self._bench, self._trials, self._lock = path, bench, trials, RLock()
        self.passed = defaultdict[str, set[int]](set)  # by trial
        self.catches: dict[int, Catch] = {}
        self.proofs: dict[int, str] = {}  # how each was proved equivalent
        self.attempts: dict[int, float] = {}  # the seconds within which no proof was found
        self.breaks = defaultdict[int, list[str]](list)  # crashes and time-outs of this run, which the next tries again
        try:
            saved = json.loads(path.read_bytes())
            if (saved["version"], saved["bench"]) == (FORMAT_VERSION, bench):
                self.passed.update({key: set(numbers) for key, numbers in saved["passed"].items()})
                self.catches = {int(number): Catch(*it) for number, it in saved["catches"].items() if it[0] in trials}
                self.proofs = {int(number): it for number, it in saved["proofs"].items()}
                self.attempts = {int(number): it for number, it in saved["attempts"].items()}
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            self.passed.clear()

    def status(self, number: int) -> Status:
        if number in self.catches:
            return "caught"
        if number in self.proofs:
            return "equivalent"
        return "survived" if all(number in self.passed[key] for key in self._trials) else "undecided"

    def add_pass(self, trial: str, numbers: Iterable[int]) -> None:
        with self._lock:
            self.passed[trial].update(numbers)

    def add_catch(self, number: int, catch: Catch) -> None:
        with self._lock:
            self.catches.setdefault(number, catch)
            self.save()

    def add_proof(self, number: int, method: str | None, seconds: float) -> None:
        with self._lock:
            self.proofs |= {number: method} if method else {}
            self.attempts[number] = seconds
            self.save()

    def save(self) -> None:
        with self._lock, replacing(self._path) as draft:
            passed = {key: sorted(numbers) for key, numbers in list(self.passed.items())}
            found = {"passed": passed, "catches": self.catches, "proofs": self.proofs, "attempts": self.attempts}
            draft.write_text(json.dumps({"version": FORMAT_VERSION, "bench": self._bench, **found}))
