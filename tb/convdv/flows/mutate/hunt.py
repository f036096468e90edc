"""Finds the mutants that each trial catches.

All that are left run the trial together. If it passes, that was one run for all of them; if not, they are split until
each culprit fails alone. So a catch is always that of a single fault, in a trial that passes without it.
"""

import heapq
import logging
import statistics
import time
from collections.abc import Callable, Sequence
from threading import Lock

from convdv.core.errors import SetupError
from convdv.core.results import Result

from .stored import Trial
from .verdicts import Catch, Verdicts

log = logging.getLogger("convdv")

Run = Callable[[Trial, Sequence[int]], Result | None]  # with these mutants on: the case that did not pass

_NO_CATCH = ("crash", "timeout")  # these say that the bench or the machine gave way, and nothing of the device
_MOST_BREAKS = 3
_LATE = 2  # a trial waits if it takes so many times longer than its turn allows


class Hunt:
    """Several threads may `work` on it. Mutants that lie near each other in `numbers` should be near in the design."""

    def __init__(self, numbers: Sequence[int], trials: Sequence[Trial], verdicts: Verdicts) -> None:
        self._numbers, self._trials, self._verdicts, self._lock = numbers, trials, verdicts, Lock()
        self._queue = sorted((trial.turn, index) for index, trial in enumerate(trials))
        self._sound: set[str] = set()  # the trials that have passed with no fault
        self._paces: list[float] = []  # of those, in seconds for an estimated cycle
        self._yield = 0.0 if verdicts.catches else len(numbers)  # how many the next trial may catch

    def work(self, run: Run) -> None:
        while trial := self._next():
            if not (suspects := self._left(self._numbers, trial)):
                continue
            if trial.key not in self._sound:
                if not run(trial, suspects):
                    self._verdicts.add_pass(trial.key, suspects)
                    self._end(trial, 0)
                    continue
                if self._is_put_off(trial, run):
                    continue
                self._end(trial, self._split(trial, suspects, run, max(2, round(self._yield))))
            else:
                self._end(trial, self._search(trial, suspects, run)[0])

    def _next(self) -> Trial | None:
        with self._lock:
            return self._trials[heapq.heappop(self._queue)[1]] if self._queue else None

    def _left(self, numbers: Sequence[int], trial: Trial | None = None) -> list[int]:
        known = self._verdicts
        done = (known.catches, known.proofs, known.passed[trial.key] if trial else ())
        return [it for it in numbers if not any(it in group for group in done) and len(known.breaks[it]) < _MOST_BREAKS]

    def _is_put_off(self, trial: Trial, run: Run) -> bool:
        """Runs it with no fault. One that is much slower than its estimate waits until fewer mutants are left."""
        start = time.monotonic()
        if result := run(trial, ()):
            raise SetupError(f"the netlist fails with no fault in it: {_remark(trial, result)}")
        seconds = time.monotonic() - start
        with self._lock:
            self._sound.add(trial.key)
            self._paces.append(seconds / trial.cycles)
            if is_slow := (cycles := seconds / statistics.median(self._paces)) > _LATE * max(trial.turn, trial.cycles):
                heapq.heappush(self._queue, (cycles, self._trials.index(trial)))
        return is_slow

    def _search(self, trial: Trial, group: Sequence[int], run: Run, must_fail: bool = False) -> tuple[int, bool]:
        """How many it catches, and whether the group passed."""
        if not (group := self._left(group, trial)):
            return 0, False
        if len(group) > 1 and must_fail:
            return self._split(trial, group, run), False
        if not (result := run(trial, group)):
            self._verdicts.add_pass(trial.key, group)
            return 0, True
        if len(group) > 1:
            return self._split(trial, group, run), False
        if result.failure and result.failure.kind not in _NO_CATCH:
            self._verdicts.add_catch(
                group[0], Catch(trial.key, trial.test or result.name.split()[0], _remark(trial, result))
            )
            return 1, False
        self._verdicts.breaks[group[0]].append(_remark(trial, result))
        return 0, False

    def _split(self, trial: Trial, group: Sequence[int], run: Run, parts: int = 2) -> int:
        """The group has failed as a whole."""
        caught, all_passed, parts = 0, True, min(parts, len(group))
        for part in range(parts):
            members = group[len(group) * part // parts : len(group) * (part + 1) // parts]
            found, passed = self._search(trial, members, run, must_fail=all_passed and part == parts - 1)
            caught, all_passed = caught + found, all_passed and passed
        return caught

    def _end(self, trial: Trial, caught: int) -> None:
        self._yield = caught / 3
        self._verdicts.save()
        if caught:
            done, left = len(self._trials) - len(self._queue), len(self._left(self._numbers))
            name = f"{trial.test} {trial.cases[0].name}" if trial.test else "a mix of tests"
            log.info("[%d/%d] %s catches %d; %d left", done, len(self._trials), name, caught, left)


def _remark(trial: Trial, result: Result) -> str:
    how = f"{result.failure.kind}: {result.failure.summary}" if result.failure else result.invalid
    return f"{trial.test} {result.name}: {how}".lstrip()
