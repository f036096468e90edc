"""Runs a case again, after the jobs that it needs, to see whether it still fails."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec
from convdv.core.results import Result
from convdv.run.launch import simulate


class Trial(NamedTuple):
    sim_config: SimConfig
    earlier: Sequence[Case]
    case: Case

    def run(self, work: Path, seconds: float | None = None, plusargs: Sequence[str] = ()) -> list[Result]:
        """The results up to the first failure."""
        cases: list[CaseSpec] = [*self.earlier, self.case]
        request = SimRequest(self.sim_config, cases, most_failures=1, time_limit=seconds, plusargs=tuple(plusargs))
        return [result for result in simulate(request, work) if not result.is_step]

    def failed(self, results: Sequence[Result]) -> bool:
        """Whether it was the case itself that failed."""
        return len(results) == len(self.earlier) + 1 and results[-1].failure is not None

    def pinned(self, results: Sequence[Result]) -> "Trial":
        """With the addresses of a run, so that a later release places the tensors the same way."""
        *earlier, case = (pinned(*pair) for pair in zip([*self.earlier, self.case], results, strict=True))
        return Trial(self.sim_config, earlier, case)


def pinned(case: Case, result: Result) -> Case:
    if result.case:  # the job at which its sequence ended
        case = replace(result.case, conditions=replace(result.case.conditions, sequence=case.conditions.sequence))
    return replace(case, conditions=replace(case.conditions, addresses=dict(result.addresses)))
