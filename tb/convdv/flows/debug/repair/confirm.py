"""Confirms a repair as an edit of the source, in an ordinary build, on the jobs that failed and on fresh ones."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from convdv.config.channel import SimRequest
from convdv.config.sim_config import ZERO_STATE, state_seed
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming
from convdv.device.base import estimated_cycles
from convdv.flows.debug.neighbours import Evidence
from convdv.run.launch import simulate
from convdv.run.scheduler import run_tasks
from convdv.simulators.choice import DEFAULT_SIMULATOR, build_spec
from convdv.stimulus.kinds import op_jobs
from convdv.testlib.random_test import RandomJobsTest

from .edit import Edit

_FRESH_JOBS = 100
_FRESH_SEED = 77_003  # any serves that a run is unlikely to have had
_CLOSE_OVERLAPS = 8
_MOST_FRESH_CYCLES = 3_000_000
_POWER_UPS = 3  # besides the failure's own
_POWER_UPS_FOR_A_RESET = 11  # another build has other random values, so a missing reset may pass by luck


class Confirmation:
    """Holds the jobs that a repair must pass."""

    def __init__(self, evidence: Evidence, needs_random_state: bool) -> None:
        self._trial = evidence.smallest.trial
        self._seen = [seen.case for seen in evidence.observations]
        self._power_ups = _POWER_UPS_FOR_A_RESET if needs_random_state else _POWER_UPS

    @cached_property
    def fresh_cases(self) -> list[Case]:
        """Random jobs of the failing operation, which had no part in finding any repair."""
        device = self._trial.sim_config.load_device()
        test = type("FreshJobs", (RandomJobsTest,), {"jobs": op_jobs(self._trial.case.job.op)})()
        cases = []
        cycles = 0.0
        for number in range(1, _FRESH_JOBS + 1):
            cases.append(test.case(_FRESH_SEED, number, device))
            cycles += estimated_cycles(device, cases[-1])
            if cycles > _MOST_FRESH_CYCLES:
                break
        return cases

    @cached_property
    def close_overlaps(self) -> list[Case]:
        """Fresh jobs that each start right behind one like them, with no stalls."""
        alone = (case.alone.under(timing=BusTiming(), distance=0) for case in self.fresh_cases[:_CLOSE_OVERLAPS])
        return [case.under(ahead=(replace(case, name=f"{case.name}.1"),)) for case in alone]

    @property
    def other_jobs(self) -> int:
        """How many jobs a repair passes besides the minimised one."""
        return len(self._seen) - 1 + len(self.fresh_cases)

    def passes(self, edit: Edit) -> bool:
        """Build the design with the edit, and return whether every job passes, from several states at power-up."""
        sim_config = self._trial.sim_config
        spec = replace(build_spec(sim_config), edited=edit.edited_files)
        try:
            built = DEFAULT_SIMULATOR.build(spec)
        except SetupError:
            return False
        own_seed = sim_config.state_seed
        runs = [partial(self._run, built, own_seed, self._seen)]
        for turn in range(self._power_ups):
            seed = state_seed(own_seed + turn + 1, zero_state=own_seed == ZERO_STATE)
            runs.append(partial(self._run, built, seed, [self._trial.case, *self.fresh_cases[turn :: self._power_ups]]))
        with closing(run_tasks(runs)) as verdicts:
            return all(verdicts)

    def _run(self, built: Path, seed: int, cases: Sequence[Case], stop: Event) -> list[bool]:
        sim_config = replace(self._trial.sim_config, state_seed=seed)
        request = SimRequest(sim_config, [*self._trial.earlier, *cases], most_failures=1)
        with TemporaryDirectory() as scratch:
            try:
                results = list(simulate(request, Path(scratch), stop, built=built))
            except SetupError:
                return [False]
        return [all(result.status == "passed" for result in results)]
