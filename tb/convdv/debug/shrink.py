"""Minimises a failing case for as long as it fails in the same way. No new build is needed."""

import time
from collections.abc import Sequence
from pathlib import Path

from ..config.channel import SimRequest
from ..core.cases import Case, CaseSpec
from ..core.results import Result
from ..sim.launch import simulate
from .simpler import simpler_cases
from .trial import Trial


def shrink(trial: Trial, result: Result, seconds: float, work: Path) -> tuple[Trial, Result]:
    """The smallest trial found in the time, with its result. It has been run by itself."""
    assert result.failure
    signature, deadline = result.failure.signature, time.monotonic() + seconds
    device, steps = trial.sim_config.load_device(), [trial.case]
    while time.monotonic() < deadline:
        proposals = [case for case in simpler_cases(steps[-1]) if not device.refusal(case.job)]
        groups = [[case] for case in proposals] if result.failed_at_end else [proposals]
        failing = (_first_failing(trial, group, signature, deadline, work) for group in groups)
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


def _first_failing(trial: Trial, proposals: Sequence[Case], signature: str, deadline: float, work: Path) -> Case | None:
    """Proposals that pass share a simulator, so they cost little."""
    stride = len(trial.earlier) + 1
    while proposals and (seconds := deadline - time.monotonic()) > 0:
        cases: list[CaseSpec] = [case for proposal in proposals for case in (*trial.earlier, proposal)]
        results = list(simulate(SimRequest(trial.sim_config, cases, most_failures=1, time_limit=seconds), work))
        index, failure = (len(results) - 1) // stride, results[-1].failure
        if failure and failure.signature == signature and len(results) % stride == 0:
            return proposals[index]
        proposals = proposals[index + 1 :]
    return None
