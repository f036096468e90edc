"""Minimises a failing case for as long as it fails in the same way. No new build is needed."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec
from convdv.core.results import Result
from convdv.device.base import Device, refusal_of
from convdv.run.launch import simulate
from convdv.simulators.choice import has_four_states

from .quick_runs import Worker, cycles_run, quick_runs
from .simpler import simpler_cases
from .trial import Reproduction

# Without a time limit the bound is work, so that a busy machine finds the same case. Its unit is a cycle in Verilator.
_MOST_WORK = 10_000_000
_WORK_PER_SIMULATOR = 200_000
_MOST_WORK_FOR_EARLIER_JOBS = 3_000_000
_WORK_PER_FORK = 20_000
_WORK_PER_JOB = 3_000
_WORK_PER_ICARUS_CYCLE = 150
_STUCK_SECONDS = 900  # for a simulator that hangs


def shrink(original: Reproduction, seconds: float | None, scratch: Path) -> Reproduction:
    """Return the smallest case found that fails in the same way. It has been run by itself.

    Args:
        original: The failure.
        seconds: For how long to search, or None for a fixed amount of work.
        scratch: A folder for the simulator's files.
    """
    search = _Search(original, seconds, scratch)
    steps = []
    case = original.trial.case
    while search.seconds_left() and (simpler := search.simpler_than(case)):
        steps.append(simpler)
        case = simpler

    # A proposal may have failed only because of those that ran before it in the same simulator.
    for case in reversed(steps):
        if smallest := original.trial._replace(case=case).reproduce(original.failure.signature, scratch):
            return smallest
    return original


def shrink_earlier_jobs(reproduction: Reproduction, scratch: Path) -> Reproduction:
    """Return the failure with simpler versions of the earlier jobs that it needs, the last of them first."""
    trial = reproduction.trial
    # A job whose tensors stay in memory for a later one must keep their shapes.
    if not trial.earlier or any(case.conditions.labels for case in trial.earlier):
        return reproduction
    signature = reproduction.failure.signature
    device = trial.sim_config.load_device()
    earlier = list(trial.earlier)
    work_left: float = _MOST_WORK_FOR_EARLIER_JOBS

    def simpler_history(worker: Worker, place: int) -> list[Case] | None:
        nonlocal work_left
        for proposal in simpler_cases(earlier[place]):
            if work_left <= 0:
                break
            if _is_taken(proposal, device):
                history = [*earlier[:place], proposal, *earlier[place + 1 :]]
                results = worker.run([*history, trial.case])
                work_left -= _WORK_PER_FORK + sum(_work_of(result, trial.sim_config) for result in results)
                failure = results[-1].failure
                if len(results) > len(history) and failure and failure.signature == signature:
                    return history
        return None

    with quick_runs(trial.sim_config, count=1) as workers:
        for place in reversed(range(len(earlier))):
            while history := workers.map(simpler_history, [place])[0]:
                earlier = history
    return trial._replace(earlier=earlier).reproduce(signature, scratch) or reproduction


class _Search:
    """Looks for simpler cases that fail as the original does, within a budget of work or time."""

    def __init__(self, original: Reproduction, seconds: float | None, scratch: Path) -> None:
        self._original = original
        self._trial = original.trial
        self._scratch = scratch
        self._work_left = _MOST_WORK if seconds is None else math.inf
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    def seconds_left(self) -> float:
        """Return the time limit for the next simulator, which is 0 once the budget is spent."""
        if self._work_left <= 0:
            return 0
        return max(0, min(self._deadline - time.monotonic(), _STUCK_SECONDS))

    def simpler_than(self, case: Case) -> Case | None:
        """Return the simplest of the case's proposals that fails in the same way."""
        device = self._trial.sim_config.load_device()
        proposals = [simpler for simpler in simpler_cases(case) if _is_taken(simpler, device)]
        if not self._original.result.failed_at_end:
            return self._first_failing(proposals)
        for proposal in proposals:  # each needs a simulator that ends with it
            if self._first_failing([proposal]):
                return proposal
        return None

    def _first_failing(self, proposals: Sequence[Case]) -> Case | None:
        """Try proposals in order. Those that pass share a simulator, and so cost little."""
        cases_per_proposal = len(self._trial.earlier) + 1
        while proposals and (seconds := self.seconds_left()):
            cases: list[CaseSpec] = [case for proposal in proposals for case in (*self._trial.earlier, proposal)]
            results = self._run_until_failure(cases, seconds)
            reached, place = divmod(len(results) - 1, cases_per_proposal)
            failure = results[-1].failure
            is_the_proposal = place == len(self._trial.earlier) and not results[-1].is_of_a_partner
            if is_the_proposal and failure and failure.signature == self._original.failure.signature:
                return proposals[reached]
            proposals = proposals[reached + 1 :]
        return None

    def _run_until_failure(self, cases: Sequence[CaseSpec], seconds: float) -> list[Result]:
        """Return the results up to the first failure, or until the work is spent."""
        sim_config = self._trial.sim_config
        request = SimRequest(sim_config, cases, most_failures=1, time_limit=seconds)
        self._work_left -= _WORK_PER_SIMULATOR
        results = []
        with closing(simulate(request, self._scratch)) as running:
            for result in running:
                self._work_left -= _WORK_PER_JOB + _work_of(result, sim_config)
                if result.is_step:
                    continue
                results.append(result)
                if self._work_left <= 0:
                    break
        return results


def _is_taken(case: Case, device: Device) -> bool:
    return not any(refusal_of(device, member.job, member.inputs) for member in case.members)


def _work_of(result: Result, sim_config: SimConfig) -> float:
    """Return the work that a job's cycles took."""
    return cycles_run(result) * (_WORK_PER_ICARUS_CYCLE if has_four_states(sim_config) else 1)
