"""Trials: a case run again, after the jobs that it needs, to see whether it still fails."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec, Conditions
from convdv.core.results import Failure, Result
from convdv.device.base import Device
from convdv.device.job_options import case_for
from convdv.run.launch import simulate


class Trial(NamedTuple):
    """Holds a case, and all that is needed to run it by itself."""

    sim_config: SimConfig
    earlier: Sequence[Case]  # these run before it, in the same simulator
    case: Case

    def run(self, scratch: Path, plusargs: Sequence[str] = ()) -> list[Result]:
        """Simulate in the folder `scratch`, and return a result for each case up to the first failure."""
        cases: list[CaseSpec] = [*self.earlier, self.case]
        request = SimRequest(self.sim_config, cases, most_failures=1, plusargs=tuple(plusargs))
        return [result for result in simulate(request, scratch) if not result.is_step]

    def reproduce(self, signature: str, scratch: Path) -> "Reproduction | None":
        """Run, and return the outcome if the case itself fails with this signature."""
        results = self.run(scratch)
        failure = results[-1].failure
        reached_case = len(results) == len(self.earlier) + 1
        if reached_case and failure and failure.signature == signature:
            return Reproduction(self.pinned(results), results[-1])
        return None

    def first_failure(self, scratch: Path) -> "Reproduction | None":
        """Run, and return the first of its jobs that fails. That may be one of the earlier ones."""
        results = self.run(scratch)
        if not results[-1].failure:
            return None
        *earlier, failing = [*self.earlier, self.case][: len(results)]
        return Reproduction(Trial(self.sim_config, earlier, failing).pinned(results), results[-1])

    def pinned(self, results: Sequence[Result]) -> "Trial":
        """Return the trial with the addresses of a run, so that a later release places the tensors the same way."""
        cases = [*self.earlier, self.case]
        device = self.sim_config.load_device()
        *earlier, case = (pinned(case, result, device) for case, result in zip(cases, results, strict=True))
        return Trial(self.sim_config, earlier, case)

    def under(self, conditions: Conditions) -> "Trial":
        """Return the trial with other conditions for its case."""
        return self._replace(case=replace(self.case, conditions=conditions))


class Reproduction(NamedTuple):
    """Holds a trial that is known to fail, and the result that it gave."""

    trial: Trial
    result: Result

    @property
    def failure(self) -> Failure:
        assert self.result.failure
        return self.result.failure


def pinned(case: Case, result: Result, device: Device) -> Case:
    """Return the case with the addresses that it had in a run.

    For a sequence, that is the job at which it ended. Among partners, it is the one that failed.
    """
    sequence = case.conditions.sequence
    if result.case:  # it comes from the simulator's process, and so has lost what the device adds to jobs
        case = case_for(device, result.case)
    return replace(case, conditions=replace(case.conditions, sequence=sequence, addresses=dict(result.addresses)))
