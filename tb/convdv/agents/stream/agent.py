"""The agent of a device that is fed at its pins."""

import time

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, SimTimeoutError, with_timeout

from convdv.agents.base import JobAgent, JobDriver, JobMonitor, OpenJob, env_config, failure_of
from convdv.agents.items import JobTransaction
from convdv.core.results import Failure
from convdv.device.reference import form_fault
from convdv.harness import CLOCK_PERIOD_PS, JOB_START_PREFIX

from .bench import Bench, now_ps
from .context import StreamContext

_RESET_CYCLES = 100_000


class StreamDriver(JobDriver):
    quiet_cycles = 70_000  # longer than a time-out of 16 bits

    def build_phase(self) -> None:
        self.clock = getattr(self.device.dut, self.device.clock)

    @property
    def _bench(self) -> Bench:
        bench: Bench = self.get_parent().bench
        return bench

    async def reset(self) -> None:
        if not self._bench.is_declared:
            Clock(self.clock, CLOCK_PERIOD_PS, "ps").start()
        try:
            await with_timeout(self._bench.reset(), _RESET_CYCLES * CLOCK_PERIOD_PS, "ps")
        except SimTimeoutError:
            raise TimeoutError(f"the adapter's reset did not return in {_RESET_CYCLES:,} cycles") from None

    async def set_up(self, job: OpenJob) -> None:
        await RisingEdge(self.clock)
        job.context = StreamContext(job.case, self.device, self._bench)
        print(f"{JOB_START_PREFIX}{job.context.start_ps}", flush=True)
        job.context.begin()

    async def drive(self, job: OpenJob) -> None:
        await job.context.watched(job.context.run())
        job.returned = job.context.returned

    async def end(self, job: OpenJob) -> None:
        if scenario := job.case.conditions.scenario:
            assert job.context.returned_ps is not None, f"the scenario {scenario} must end with a whole context.run()"
            job.context.note(scenario)
            job.returned = job.context.returned

    async def stay_quiet(self, cycles: int) -> None:
        if self._bench.sinks and (job := env_config(self).interface.job):
            await job.context.stay_quiet(cycles)


class StreamMonitor(JobMonitor):
    """Counts a job's cycles, and passes on what the adapter collected if that has the form of the job's results."""

    def sample(self, job: OpenJob) -> JobTransaction:
        context, failure = job.context, None
        cycles = context.cycle(now_ps() if job.error else context.returned_ps or now_ps())
        if job.error:
            failure = failure_of(job.error, cycles)
        elif fault := form_fault(job.case.job, job.returned):
            failure = Failure("check", f"the adapter {fault}")
        outputs = {} if failure else {key: np.asarray(job.returned[key]) for key in job.case.job.results}
        declared = () if failure else env_config(self).device.counters
        counted = {name: int(job.returned[name]) for name in declared if name in job.returned}
        metrics = context.stall_metrics() | counted | {"cycles": cycles}
        seconds = time.perf_counter() - job.driven
        return JobTransaction(job.case, outputs, metrics, failure, seconds=seconds, events=context.events)


class StreamAgent(JobAgent):
    driver_type, monitor_type = StreamDriver, StreamMonitor

    def build_phase(self) -> None:
        self.bench = Bench(env_config(self).device)
        if env_config(self).link.request.sim_config.has_four_states:
            self.bench.unknown_uses.watch_pins()
        super().build_phase()
