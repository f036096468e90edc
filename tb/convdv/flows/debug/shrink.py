"""Minimises a failing case for as long as it fails in the same way. No new build is needed."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.core.cases import Case, CaseSpec
from convdv.core.results import Result
from convdv.device.base import refusal_of
from convdv.run.launch import simulate

from .simpler import simpler_cases
from .trial import Trial

# Without a time limit, work is the bound, so that a busy machine finds the same case. Its unit is a cycle.
_WORK = 10_000_000
_A_START, _A_JOB = 200_000, 3_000
_A_CYCLE_UNDER_ICARUS = 150
_STUCK_SECONDS = 900  # for a simulator that hangs


class _Budget:
    def __init__(self, seconds: float | None) -> None:
        self.work = _WORK if seconds is None else math.inf
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def seconds(self) -> float:
        """For the next simulator; none when the budget is spent."""
        return max(0, min(self._deadline - time.monotonic(), _STUCK_SECONDS)) if self.work > 0 else 0


def shrink(trial: Trial, result: Result, seconds: float | None, work: Path) -> tuple[Trial, Result]:
    """The smallest trial found, with its result. It has been run by itself."""
    assert result.failure
    signature, budget = result.failure.signature, _Budget(seconds)
    device, steps = trial.sim_config.load_device(), [trial.case]
    while budget.seconds:
        proposals = [case for case in simpler_cases(steps[-1]) if not refusal_of(device, case.job, case.inputs)]
        groups = [[case] for case in proposals] if result.failed_at_end else [proposals]
        failing = (_first_failing(trial, group, signature, budget, work) for group in groups)
        if not (found := next(filter(None, failing), None)):
            break
        steps.append(found)

    # A proposal may have failed only because of those that ran before it.
    for case in reversed(steps[1:]):
        smaller = trial._replace(case=case)
        results = smaller.run(work)
        if smaller.failed(results) and results[-1].failure and results[-1].failure.signature == signature:
            return smaller.pinned(results), results[-1]
    return trial, result


def _first_failing(trial: Trial, proposals: Sequence[Case], signature: str, budget: _Budget, work: Path) -> Case | None:
    """Proposals that pass share a simulator, so they cost little."""
    stride, weight = len(trial.earlier) + 1, _A_CYCLE_UNDER_ICARUS if trial.sim_config.has_four_states else 1
    while proposals and (seconds := budget.seconds):
        cases: list[CaseSpec] = [case for proposal in proposals for case in (*trial.earlier, proposal)]
        results, request = [], SimRequest(trial.sim_config, cases, most_failures=1, time_limit=seconds)
        budget.work -= _A_START
        with closing(simulate(request, work)) as running:
            for result in running:
                results.append(result)
                budget.work -= _A_JOB + weight * max(
                    result.metrics.get("cycles", 0), (result.failure and result.failure.cycle) or 0
                )
                if budget.work <= 0:
                    break
        index, failure = (len(results) - 1) // stride, results[-1].failure
        if failure and failure.signature == signature and len(results) % stride == 0:
            return proposals[index]
        proposals = proposals[index + 1 :]
    return None
