"""Tries edits, simplest first, until one is confirmed or the work is spent."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from convdv.config.sim_config import ZERO_STATE, state_seed
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.source_map import SourceMap
from convdv.flows.debug.neighbours import Evidence
from convdv.flows.debug.quick_runs import Worker, Workers, cycles_run, quick_runs
from convdv.simulators.choice import build_spec

from .candidates import Hints, find_candidates
from .confirm import Confirmation
from .edit import Edit, Place
from .switches import NO_EDIT, Switched, build_switched, switch_on

# Without a time limit the bound is work, so that a busy machine finds the same repair. Its unit is about a CPU second.
_MOST_WORK = 130
_WORK_PER_RUN = 0.06
_WORK_PER_CYCLE_AND_LINE = 1e-8
_WORK_PER_BUILD = 4
_WORK_PER_BUILD_AND_LINE = 0.008
_FEWEST_BUILDS = 4  # a design of which the work does not pay for so many is searched only on request

_EDITS_PER_BUILD = 3000
_EDITS_PER_ROUND = 24  # run side by side, and then judged in their order
_OWN_BUILDS_FIRST = 2  # of edits that cannot be switched, if the cause points at them
_FRESH_JOBS_FIRST = 16  # which an edit passes behind its switch, before it gets a build
_MOST_OF_EACH = 10  # failing and passing jobs that rank an edit
_POWER_UPS = 12  # to try, until the build with switches fails as the ordinary one did
_SECONDS_PER_RUN = 20  # after which an edit counts as an endless loop; a large design gets more
_MOST_PARTIAL = 5
_MOST_SLOWDOWN = 1.1
_MORE_TIME = "`convdv debug --repair-seconds` allows more work"


class Repairs(NamedTuple):
    """Holds what the search has found.

    Attributes:
        fix: The edit that was confirmed, if there is one.
        other_jobs: How many jobs that passed, besides the minimised one.
        partial: Edits on other lines that mend the minimised job but not all the others, the best first.
        note: Why there is no fix.
    """

    fix: Edit | None = None
    other_jobs: int = 0
    partial: Sequence[Edit] = ()
    note: str = ""


def search_repairs(
    evidence: Evidence, design: Design, source_map: SourceMap, hints: Hints, seconds: float | None
) -> Repairs:
    """Search for so many seconds, or with None for a fixed amount of work."""
    search = _Search(evidence, design, source_map, hints, seconds)
    if not search.is_affordable:
        return Repairs(note=f"{source_map.lines:,} lines are too many to search for a repair by default; {_MORE_TIME}")
    try:
        fix = search.run()
    except SetupError as error:
        first_lines = " ".join(str(error).splitlines()[:2])
        return Repairs(partial=search.partial(), note=f"the search for a repair ended early: {first_lines}")
    if fix:
        return Repairs(fix, search.confirmation.other_jobs)
    note = f"no repair was confirmed among {search.tried:,} small edits"
    if search.tried < search.total:
        note += f" of {search.total:,}; {_MORE_TIME}"
    return Repairs(partial=search.partial(), note=note)


class _Search:
    """Holds the edits that are left, the work that is left, and how far each edit got."""

    def __init__(
        self, evidence: Evidence, design: Design, source_map: SourceMap, hints: Hints, seconds: float | None
    ) -> None:
        self.confirmation = Confirmation(evidence, any(cause.kind == "power_up" for cause in hints.causes))
        self.tried = 0
        self.total = 0
        self._evidence = evidence
        self._trial = evidence.smallest.trial
        self._design = design
        self._source_map = source_map
        self._hints = hints
        self._lines = source_map.lines
        self._work_left = _MOST_WORK if seconds is None else math.inf
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._build_work = _WORK_PER_BUILD + _WORK_PER_BUILD_AND_LINE * self._lines
        self._scores: dict[Edit, int] = {}  # how many jobs in a row each edit has passed
        self._line_scores: dict[Place, int] = {}  # the most on each line, without the minimised job
        self._cases = _telling_cases(evidence)

    @property
    def is_affordable(self) -> bool:
        return self._work_left >= _FEWEST_BUILDS * self._build_work

    def run(self) -> Edit | None:
        """Return the first edit that is confirmed, or None."""
        top = self._trial.sim_config.load_device().top
        candidates = find_candidates(self._source_map, top, self._hints, self._modules_outside_device())
        self.total = len(candidates.edits)
        switchable = [edit for edit in candidates.edits if edit.switched]
        others = [edit for edit in candidates.edits if not edit.switched]
        pointed_at = [edit for edit in others if self._is_pointed_at(edit)][:_OWN_BUILDS_FIRST]
        if fix := self._try_in_own_builds(pointed_at):
            return fix
        for start in range(0, len(switchable), _EDITS_PER_BUILD):
            if not self._can_spend(2 * self._build_work):
                return None
            self._work_left -= self._build_work
            switched = build_switched(self._design, switchable[start : start + _EDITS_PER_BUILD], candidates.sites)
            self.total -= len(switchable[start : start + _EDITS_PER_BUILD]) - len(switched.edits)
            if fix := self._try_switched(switched):
                return fix
        return self._try_in_own_builds([edit for edit in others if edit not in pointed_at])

    def partial(self) -> list[Edit]:
        """Return the best edit of each of the lines whose edits got furthest."""
        best: dict[Place, Edit] = {}
        for edit in sorted(self._scores, key=lambda edit: -self._scores[edit]):
            best.setdefault(edit.place, edit)
        return list(best.values())[:_MOST_PARTIAL]

    def _modules_outside_device(self) -> set[str]:
        """Return the modules of a wrapper by hand, if the adapter says which instance is the device."""
        if not self._design.instance:
            return set()
        device = f"{self._design.top}.{self._design.instance}."
        instances = self._source_map.instances
        return set(instances.values()) - {module for path, module in instances.items() if f"{path}.".startswith(device)}

    def _is_pointed_at(self, edit: Edit) -> bool:
        return edit.kind == "width" and any(cause.bits == edit.width for cause in self._hints.causes)

    def _can_spend(self, work: float = 0) -> bool:
        return self._work_left > work and time.monotonic() < self._deadline

    def _try_switched(self, switched: Switched) -> Edit | None:
        waiting = list(switched.edits)
        with self._failing_workers(switched) as workers:
            while waiting and self._can_spend():
                # Where one edit has mended several jobs, another is likely to mend all.
                waiting.sort(key=lambda number: -self._line_scores.get(switched.edits[number].place, 0))
                chosen = waiting[:_EDITS_PER_ROUND]
                del waiting[:_EDITS_PER_ROUND]
                for number, passed in zip(chosen, self._score(workers, chosen, self._cases), strict=True):
                    self.tried += 1
                    if self._is_fix(switched.edits[number], passed, workers, number):
                        return switched.edits[number]
        return None

    def _try_in_own_builds(self, edits: Sequence[Edit]) -> Edit | None:
        for edit in edits:
            if not self._can_spend(self._build_work):
                break
            self._work_left -= self._build_work
            self.tried += 1
            spec = replace(build_spec(self._trial.sim_config), edited=edit.edited_files, is_throwaway=True)
            try:
                with quick_runs(self._trial.sim_config, spec, count=1) as workers:
                    (passed,) = self._score(workers, [NO_EDIT], self._cases)
                    if self._is_fix(edit, passed, workers, NO_EDIT):
                        return edit
            except SetupError:  # the edit is no legal code
                continue
        return None

    def _is_fix(self, edit: Edit, passed: int, workers: Workers, number: int) -> bool:
        """Note how many jobs an edit has passed. If that is all, give it fresh ones, and then confirm it."""
        if passed == len(self._cases):
            fresh = self.confirmation.fresh_cases[:_FRESH_JOBS_FIRST]
            passed += self._score(workers, [number], fresh)[0]
            if passed == len(self._cases) + len(fresh):
                if self._avoids_overlaps(workers, number):
                    return False
                self._work_left -= 2 * self._build_work
                if self.confirmation.passes(edit):
                    return True
        if passed:
            self._scores[edit] = passed
            self._line_scores[edit.place] = max(passed - 1, self._line_scores.get(edit.place, 0))
        return False

    def _avoids_overlaps(self, workers: Workers, number: int) -> bool:
        """Return whether an edit slows jobs in flight down. It then passes by keeping them apart, and mends nothing."""
        if not self._trial.case.conditions.partners:
            return False

        def cycles(worker: Worker, edit: int) -> list[float | None]:
            switch_on(edit, worker.folder)
            results = [worker.run([case])[-1] for case in self.confirmation.close_overlaps]
            return [None if result.is_of_a_partner else result.metrics.get("cycles") for result in results]

        self._work_left -= 2 * _WORK_PER_RUN * len(self.confirmation.close_overlaps)
        pairs = [(old, new) for old, new in zip(*workers.map(cycles, [NO_EDIT, number]), strict=True) if old and new]
        return sum(new / old for old, new in pairs) > _MOST_SLOWDOWN * len(pairs)

    def _score(self, workers: Workers, numbers: Sequence[int], cases: Sequence[Case]) -> list[int]:
        """Return how many of the cases in a row pass with each edit."""
        earlier = self._trial.earlier

        def run(worker: Worker, number: int) -> tuple[int, float]:
            switch_on(number, worker.folder)
            results = worker.run([*earlier, *cases], _SECONDS_PER_RUN + self._build_work)
            passed = sum(result.status == "passed" for result in results) - len(earlier)
            cycles = sum(map(cycles_run, results))
            return max(0, passed), _WORK_PER_RUN + _WORK_PER_CYCLE_AND_LINE * cycles * self._lines

        outcomes = workers.map(run, numbers)
        self._work_left -= sum(work for _, work in outcomes)
        return [passed for passed, _ in outcomes]

    @contextmanager
    def _failing_workers(self, switched: Switched) -> Iterator[Workers]:
        """Give workers on which the job fails with no edit. Their registers are not those of the ordinary build."""
        sim_config = self._trial.sim_config
        for turn in range(_POWER_UPS if sim_config.state_seed != ZERO_STATE else 1):
            seed = state_seed(sim_config.state_seed + turn) if turn else sim_config.state_seed
            with quick_runs(replace(sim_config, state_seed=seed), switched.spec) as workers:
                if workers.map(self._fails_without_edit, [NO_EDIT]) == [True]:
                    yield workers
                    return
        raise SetupError("the job does not fail in the same way once the edits are built in")

    def _fails_without_edit(self, worker: Worker, number: int) -> bool:
        switch_on(number, worker.folder)
        result = worker.run([*self._trial.earlier, self._trial.case])[-1]
        return result.failure is not None and result.failure.kind == self._evidence.smallest.failure.kind


def _telling_cases(evidence: Evidence) -> list[Case]:
    """Return the minimised job, and then failing and passing ones in turn."""
    first, *failing = (seen.case for seen in evidence.failing[: _MOST_OF_EACH + 1])
    passing = [seen.case for seen in evidence.passing[:_MOST_OF_EACH]]
    return [first, *(case for pair in zip_longest(failing, passing) for case in pair if case)]
