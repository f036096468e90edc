"""The virtual sequences: one case, and the base of a user's directed sequence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyuvm import uvm_sequence_item, uvm_sequencer

from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming
from convdv.device.base import refusal_of
from convdv.device.job_options import additions_of, job_for
from convdv.harness.job import JobInFlight
from convdv.stimulus.data import inputs_for
from convdv_golden import Job, JobError, checked_inputs, make_job

from .config import EnvConfig, env_config
from .items import JobItem
from .scenario import VirtualSequence
from .scenarios import BUILT_IN


class VirtualSequencer(uvm_sequencer):
    """The sequencer on which cases, scenarios and directed sequences run."""

    jobs: uvm_sequencer  # the job agent's

    def build_phase(self) -> None:
        self.config: EnvConfig = env_config(self)


class _CaseRunner(VirtualSequence):
    async def _run_case(self, case: Case) -> Arrays:
        name = case.conditions.scenario
        if name and name not in self.device.scenarios:
            raise SetupError(f"the job needs the scenario '{name}', which the device lacks")
        item = JobItem(case, partial(self._play, name) if name else None)
        await self._send(item)
        assert item.transaction
        return item.transaction.outputs

    async def _play(self, name: str, job: JobInFlight) -> None:
        scenario = (self.device.scenarios[name] or BUILT_IN[name]).create(name)
        scenario.context = job
        await scenario.start(self.sequencer)

    async def _send(self, item: uvm_sequence_item) -> None:
        await self.sequencer.jobs.start_item(item)
        await self.sequencer.jobs.finish_item(item)


class CaseSequence(_CaseRunner):
    """Runs one case."""

    case: Case

    async def body(self) -> None:
        await self._run_case(self.case)


class JobSequence(_CaseRunner):
    """A directed sequence. Its `body` awaits `run_job`, and takes all its randomness from `rng`."""

    rng: np.random.Generator
    _conditions: Callable[[np.random.Generator], Conditions]
    _jobs = 0

    def make_job(self, **keys: Any) -> Job:
        """Return the job with these keys, among which the device's own options may be."""
        return make_job(additions_of(self.device), **keys)

    async def run_job(
        self, job: Job, inputs: Arrays | None = None, *, timing: BusTiming | None = None, scenario: str | None = None
    ) -> Arrays:
        """Run one job, and return what the device gave once the scoreboard has checked it.

        Args:
            job: A job within the device's limits.
            inputs: Its arrays by name. Those that are left out are random.
            timing: The timing of the ports, which is random by default.
            scenario: The name of one of the device's scenarios, to run in place of the plain job.
        """
        job = job_for(self.device, job)
        if refusal := refusal_of(self.device, job):
            raise JobError(refusal)
        if unused := sorted((inputs or {}).keys() - job.inputs.keys()):
            raise JobError(f"array '{unused[0]}' is not used by this job, which takes {', '.join(job.inputs)}")
        given = {name: np.array(values) for name, values in (inputs or {}).items()}
        arrays = checked_inputs(job, inputs_for(job, self.rng, self.device) | given)
        conditions = self._conditions(self.rng)
        conditions = replace(conditions, timing=timing or conditions.timing, scenario=scenario)
        self._jobs += 1
        return await self._run_case(Case(f"{self.get_name()}.{self._jobs}", job, arrays, conditions=conditions))
