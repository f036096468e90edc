"""The agent of a memory-mapped device. Python works before and after a job, and sleeps while it runs."""

import json
import time
from dataclasses import asdict, fields
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import select
from cocotb.types import Logic, LogicArray

from convdv.agents.base import JobAgent, JobDriver, JobMonitor, OpenJob, env_config, failure_of
from convdv.agents.items import JobTransaction
from convdv.agents.unknowns import UnknownUses
from convdv.core.errors import CheckError
from convdv.core.results import UNKNOWN, Failure
from convdv.core.timing import BusCounters
from convdv.device.checks import skipped_checks
from convdv.harness import CLOCK_PERIOD_PS
from convdv_golden import ErrorNorms

from .context import JobContext
from .harness import Harness, now_ps

_RESERVED = {"job", "status", "kind", "message", "fill", "checked", "unchecked"} | {
    field.name for counted in (BusCounters, ErrorNorms) for field in fields(counted)
}
_CYCLES_AFTER = 100  # so that a request which comes late fails its own job, even the last of a run


class MemoryDriver(JobDriver):
    """Puts a job's tensors into memory, and has the device's adapter launch it."""

    quiet_cycles = 17_000  # these devices are large, so an idle cycle costs more than a streaming device's

    async def reset(self) -> None:
        await self.device.harness.reset()
        self.get_parent().unknown_uses.clear()  # a pin may be unknown until the reset takes hold

    async def set_up(self, job: OpenJob) -> None:
        self.device.harness.check_point()
        self.device.harness.require_waivers()
        await self.device.harness.restart_clocks(job.case.conditions.seed)
        job.context = JobContext(job.case, self.device, self.device.harness)
        job.addresses = job.context.addresses
        job.context.begin()

    async def drive(self, job: OpenJob) -> None:
        try:
            job.returned = await self.device.launch(job.case.job, job.addresses)
        except Exception:  # what follows from taking an unknown for 0 is not the fault
            if not self.get_parent().unknown_uses.first:
                raise

    async def end(self, job: OpenJob) -> None:
        harness = self.device.harness
        if scenario := job.case.conditions.scenario:
            job.context.note(scenario)
        await harness.wait_cycles(_CYCLES_AFTER)
        harness.end_job()
        harness.check_responses()
        if not (seen := harness.counters()).cycles:
            missed = "done_i has not risen since start_i" if seen.launches else "start_i has not been high"
            raise CheckError(f"the adapter's launch has returned, and {missed}")

    async def stay_quiet(self, cycles: int) -> None:
        # The ports' own rules fail an access outside a launch.
        await self.device.harness.wait_cycles(cycles)
        self.device.harness.check_responses()


class MemoryMonitor(JobMonitor):
    """Watches for the harness's faults, and samples memory and the bus counters when a job ends."""

    async def run_phase(self) -> None:
        cocotb.start_soon(self._watch_for_a_fault())
        await super().run_phase()

    async def _watch_for_a_fault(self) -> None:
        config = env_config(self)
        await config.interface.out_of_reset.wait()  # until then even the harness holds random values
        _, error = await select(config.device.harness.fault(), self._unknown_use())
        assert error
        if not (job := config.interface.job):
            raise error
        job.error = error
        self.publish(job)

    async def _unknown_use(self) -> CheckError | None:
        await self.get_parent().unknown_uses.happened.wait()
        return self._used_unknown()

    def _used_unknown(self) -> CheckError | None:
        if not (first := self.get_parent().unknown_uses.first):
            return None
        cycle = max(0, env_config(self).device.harness.cycle - (now_ps() - first[1]) // CLOCK_PERIOD_PS)
        return CheckError(f"{first[0]} at cycle {cycle:,}", UNKNOWN, cycle)

    def sample(self, job: OpenJob) -> JobTransaction:
        harness, seconds = env_config(self).device.harness, time.perf_counter() - job.driven
        metrics = asdict(harness.counters())
        own = {} if job.error else {_own_name(str(name)): _plain(it) for name, it in (job.returned or {}).items()}
        if error := self._used_unknown() or job.error:
            return JobTransaction(job.case, metrics=metrics, failure=failure_of(error, harness.cycle))
        tensors, failure = job.context.tensors, None
        if spoilt := next(tensors.spoilt_lanes(), None):
            address, cycle = spoilt
            summary = f"a write to {address:#010x} at cycle {cycle:,} left an unused lane neither as it was nor zero"
            failure = Failure("stray_write", summary, cycle=cycle)
        metrics |= own
        outputs, unwritten = tensors.outputs(), tensors.unwritten()
        return JobTransaction(
            job.case, outputs, metrics, failure, unwritten, tensors.locate, seconds, job.context.events
        )


class MemoryAgent(JobAgent):
    driver_type, monitor_type = MemoryDriver, MemoryMonitor

    def build_phase(self) -> None:
        config = env_config(self)
        sim_config = config.link.request.sim_config
        config.device.harness = Harness(
            config.device.dut.u_harness, sim_config.memory == "python", sim_config.point, skipped_checks(config.device)
        )
        self.unknown_uses = UnknownUses(now_ps)
        if sim_config.has_four_states:
            self.unknown_uses.watch_pins()
        super().build_phase()


def _own_name(name: str) -> str:
    """An adapter's metric never replaces the verdict, or what the bench has counted."""
    return f"device_{name}" if name in _RESERVED else name


def _plain(metric: Any) -> Any:
    """results.json can hold neither NumPy's types nor a signal's value."""
    if isinstance(metric, np.generic | np.ndarray):
        return metric.tolist()
    if isinstance(metric, Logic | LogicArray):
        return int(metric)
    return json.loads(json.dumps(metric, default=str))
