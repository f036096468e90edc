"""Finds the mutants that each trial catches.

All that are left run the trial together. If it passes, that was one run for all of them; if not, they are split until
each culprit fails alone. So a catch is always that of a single fault, in a trial that passes without it.
"""

import heapq
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.core.results import Result

from .trial import Trial
from .verdicts import Catch, Verdicts

# Runs a trial with the mutants of these numbers switched on. Returns the case that did not pass, if any.
RunTrial = Callable[[Trial, Sequence[int]], Result | None]

_NO_CATCH = ("crash", "timeout")  # these say that the bench or the machine gave way, and nothing of the device
_MOST_BREAKDOWNS = 3  # after so many of those, a mutant is left undecided
_MOST_SLOWNESS = 2  # a trial is put off if it takes so many times longer than its place in the order allows
_CATCHES_DECAY = 3  # a trial is expected to catch so many times fewer mutants than the one before


class _GroupResult(NamedTuple):
    caught: int
    has_passed: bool


class MutantSearch:
    """Runs every trial on the mutants that are left. Several threads may `work` on it at a time.

    Mutants that lie near each other in `mutants` should be near in the design, since they then fail together.
    """

    def __init__(self, mutants: Sequence[int], trials: Sequence[Trial], verdicts: Verdicts) -> None:
        self._mutants = mutants
        self._trials = trials
        self._verdicts = verdicts
        self._lock = Lock()
        self._queue = sorted((trial.due, index) for index, trial in enumerate(trials))  # a heap
        self._sound: set[str] = set()  # the keys of the trials that have passed with no fault
        self._seconds_per_cycle: list[float] = []  # the speeds of those, by their estimated cycles
        self._expected_catches = 0.0 if verdicts.catches else len(mutants)  # the expected catches of the next trial

    def work(self, run: RunTrial) -> Iterator[str]:
        """Take trials until none is left, and yield a line for each that catches a mutant."""
        while trial := self._next_trial():
            caught = self._try(trial, run)
            if caught is None:
                continue
            self._expected_catches = caught / _CATCHES_DECAY
            if caught:
                done = len(self._trials) - len(self._queue)
                name = f"{trial.test} {trial.cases[0].name}" if trial.test else "a mix of tests"
                yield f"[{done}/{len(self._trials)}] {name} catches {caught}; {len(self._open(self._mutants))} left"

    def _next_trial(self) -> Trial | None:
        with self._lock:
            if not self._queue:
                return None
            _, index = heapq.heappop(self._queue)
            return self._trials[index]

    def _try(self, trial: Trial, run: RunTrial) -> int | None:
        """Return how many mutants the trial catches, or None if it is not needed or is put off."""
        suspects = self._suspects(self._mutants, trial)
        if not suspects:
            return None
        if trial.key in self._sound:
            return self._search(trial, suspects, run).caught
        if not run(trial, suspects):
            self._verdicts.add_pass(trial.key, suspects)
            return 0
        seconds = self._run_without_fault(trial, run)
        if self._put_off_if_slow(trial, seconds):
            return None
        return self._split(trial, suspects, run, parts=max(2, round(self._expected_catches)))

    def _open(self, mutants: Sequence[int]) -> list[int]:
        """Return the mutants that are neither caught, nor proved equivalent, nor given up."""
        verdicts = self._verdicts
        return [
            mutant
            for mutant in mutants
            if mutant not in verdicts.catches
            and mutant not in verdicts.proofs
            and len(verdicts.breakdowns[mutant]) < _MOST_BREAKDOWNS
        ]

    def _suspects(self, mutants: Sequence[int], trial: Trial) -> list[int]:
        """Return the open ones that have not passed the trial."""
        passed = self._verdicts.passed[trial.key]
        return [mutant for mutant in self._open(mutants) if mutant not in passed]

    def _run_without_fault(self, trial: Trial, run: RunTrial) -> float:
        """Check that the trial passes on the sound netlist, and return the seconds that it takes."""
        start = time.monotonic()
        if result := run(trial, ()):
            raise SetupError(f"the netlist fails with no fault in it: {_remark(trial, result)}")
        self._sound.add(trial.key)
        return time.monotonic() - start

    def _put_off_if_slow(self, trial: Trial, seconds: float) -> bool:
        """Put off a trial that is much slower than its estimate until fewer mutants are left. Return whether it is."""
        with self._lock:
            self._seconds_per_cycle.append(seconds / trial.cycles)
            equivalent_cycles = seconds / statistics.median(self._seconds_per_cycle)
            is_slow = equivalent_cycles > _MOST_SLOWNESS * max(trial.due, trial.cycles)
            if is_slow:
                heapq.heappush(self._queue, (equivalent_cycles, self._trials.index(trial)))
        return is_slow

    def _search(self, trial: Trial, group: Sequence[int], run: RunTrial, must_fail: bool = False) -> _GroupResult:
        """Find the culprits in a group. With `must_fail`, the group is split without a run of the whole."""
        group = self._suspects(group, trial)
        if not group:
            return _GroupResult(0, has_passed=False)
        if must_fail and len(group) > 1:
            return _GroupResult(self._split(trial, group, run), has_passed=False)
        result = run(trial, group)
        if not result:
            self._verdicts.add_pass(trial.key, group)
            return _GroupResult(0, has_passed=True)
        if len(group) > 1:
            return _GroupResult(self._split(trial, group, run), has_passed=False)

        (mutant,) = group
        if result.failure and result.failure.kind not in _NO_CATCH:
            test = trial.test or result.name.split()[0]
            self._verdicts.add_catch(mutant, Catch(trial.key, test, _remark(trial, result)))
            return _GroupResult(1, has_passed=False)
        self._verdicts.breakdowns[mutant].append(_remark(trial, result))
        return _GroupResult(0, has_passed=False)

    def _split(self, trial: Trial, group: Sequence[int], run: RunTrial, parts: int = 2) -> int:
        """Search the parts of a group that has failed as a whole, and return how many mutants are caught."""
        parts = min(parts, len(group))
        caught = 0
        all_passed = True
        for part in range(parts):
            members = group[len(group) * part // parts : len(group) * (part + 1) // parts]
            is_last = part == parts - 1
            found = self._search(trial, members, run, must_fail=all_passed and is_last)
            caught += found.caught
            all_passed = all_passed and found.has_passed
        return caught


def _remark(trial: Trial, result: Result) -> str:
    """Return the case that did not pass, and how, in words."""
    how = f"{result.failure.kind}: {result.failure.summary}" if result.failure else result.invalid
    return f"{trial.test} {result.name}: {how}".lstrip()
