"""The virtual sequences: one case, a scenario around a job, and the base of a user's directed sequence."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from cocotb.triggers import select
from pyuvm import uvm_sequence, uvm_sequence_item, uvm_sequencer

from convdv.agents.base import EnvConfig, env_config
from convdv.agents.items import EndItem, JobItem
from convdv.agents.stream.bench import now_ps
from convdv.agents.stream.context import StreamContext
from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming
from convdv.device.base import refusal_of
from convdv.harness import CLOCK_PERIOD_PS
from convdv.stimulus.data import inputs_for
from convdv_golden import Job, JobError, checked_inputs


class VirtualSequencer(uvm_sequencer):
    jobs: uvm_sequencer  # the job agent's

    def build_phase(self) -> None:
        self.config: EnvConfig = env_config(self)


class _VirtualSequence(uvm_sequence):
    @property
    def device(self) -> Any:
        """The adapter, with whatever its `connect` has made."""
        return self.sequencer.config.device


class Scenario(_VirtualSequence):
    """Runs in place of a plain `launch` or `run`. Its `body` must leave the right result."""

    @property
    def context(self) -> Any:
        """The `JobContext` or `StreamContext` of the open job."""
        return self.sequencer.config.interface.job.context


class _Played(Scenario):
    """For an adapter that lists only the names of its scenarios."""

    async def body(self) -> None:
        await self.device.play(self.get_name(), self.context)


class _ResetStreams(Scenario):
    """The `reset_mid_job` of a device that declares its pins."""

    async def body(self) -> None:
        context = self.context
        longest = int(self.device.estimate(context.job).cycles)
        while True:
            began = now_ps()
            await select(context.run(), context.wait_cycles(int(context.rng.integers(1, max(2, longest)))))
            was_cut_short, took = context.returned_ps is None, (now_ps() - began) // CLOCK_PERIOD_PS
            await context.reset()
            if was_cut_short or longest <= 1:
                break
            longest = min(took, longest - 1)  # the job is shorter than its estimate, so aim again
        await context.run()


class _CaseRunner(_VirtualSequence):
    async def _run_case(self, case: Case) -> Arrays:
        scenario = self._scenario(case.conditions.scenario) if case.conditions.scenario else None
        await self._send(JobItem(case))
        job = self.sequencer.config.interface.job
        if scenario and not job.transaction:
            error = None
            try:
                body = scenario.start(self.sequencer)
                await (job.context.watched(body) if isinstance(job.context, StreamContext) else body)
            except AssertionError as failed:
                error = failed
            await self._send(EndItem(error))
        outputs: Arrays = job.transaction.outputs
        return outputs

    def _scenario(self, name: str) -> Any:
        known = self.device.scenarios
        if name not in known:
            raise SetupError(f"the job needs the scenario '{name}', which the device lacks")
        return ((known[name] or _ResetStreams) if isinstance(known, Mapping) else _Played).create(name)

    async def _send(self, item: uvm_sequence_item) -> None:
        await self.sequencer.jobs.start_item(item)
        await self.sequencer.jobs.finish_item(item)


class CaseSequence(_CaseRunner):
    case: Case

    async def body(self) -> None:
        await self._run_case(self.case)


class JobSequence(_CaseRunner):
    """A directed sequence. Its `body` awaits `run_job`, and takes all its randomness from `rng`."""

    rng: np.random.Generator
    _conditions: Callable[[np.random.Generator], Conditions]
    _jobs = 0

    async def run_job(
        self, job: Job, inputs: Arrays | None = None, *, timing: BusTiming | None = None, scenario: str | None = None
    ) -> Arrays:
        """What the device gave, once the scoreboard has checked it. Inputs that are left out are random."""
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
