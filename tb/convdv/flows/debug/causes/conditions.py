"""Finds the conditions that a failure needs, by taking each away: the state at power-up, stalls and earlier jobs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.core.cases import Case
from convdv.core.timing import BusTiming
from convdv.flows.debug.neighbours import Evidence
from convdv.flows.debug.quick_runs import Worker, quick_runs
from convdv.flows.debug.stalls import needed_stalls
from convdv.simulators.choice import has_four_states

from .hypothesis import Cause

_MOST_JOBS = 6
_FEWEST_JOBS = 2  # the minimised one, and one that confirms it


def causes_in_conditions(evidence: Evidence) -> Iterator[Cause]:
    """Yield each condition without which the failing jobs pass."""
    trial = evidence.smallest.trial
    sim_config = trial.sim_config
    # The original job may need other conditions than the minimised one, so its neighbours are left out.
    timing = trial.case.conditions.timing
    failing = [seen.case for seen in evidence.failing if seen.case.conditions.timing == timing][:_MOST_JOBS]
    if len(failing) < _FEWEST_JOBS:
        return

    def all_pass(sim_config: SimConfig, cases_for: Callable[[Case], list[Case]]) -> bool:
        def passes(worker: Worker, case: Case) -> bool:
            return all(result.status == "passed" for result in worker.run(cases_for(case)))

        with quick_runs(sim_config, count=1) as workers:
            return all(workers.map(passes, [case]) == [True] for case in failing)

    has_random_state = sim_config.state_seed != ZERO_STATE and not has_four_states(sim_config)
    if has_random_state and all_pass(replace(sim_config, state_seed=ZERO_STATE), lambda case: [*trial.earlier, case]):
        yield Cause("power_up", "it passes if everything powers up as zero, so something is read that has no reset")
    stalls = needed_stalls(timing, sim_config.load_device())
    if stalls and all_pass(sim_config, lambda case: [*trial.earlier, _without_stalls(case)]):
        yield Cause("stall", f"it needs {stalls}")
    if trial.earlier and all_pass(sim_config, lambda case: [case]):
        yield Cause("stale", "it passes as the first job, so something is left from an earlier one")


def _without_stalls(case: Case) -> Case:
    return replace(case, conditions=replace(case.conditions, timing=BusTiming()))
