"""The agent of a device whose ports its adapter drives."""

import time
from inspect import isawaitable

import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, SimTimeoutError, with_timeout

from ...core.device import counters_of
from ...core.errors import CheckError
from ...core.reference import form_fault
from ...core.results import Failure
from ...core.streaming import Pauses
from ...hdl import CLOCK_PERIOD_PS, JOB_START_PREFIX
from ..base import JobAgent, JobDriver, JobMonitor, OpenJob, env_config, failure_of
from ..items import JobTransaction
from ..watchdog import cycle_budget
from .shared_pauses import shared_pauses

_RESET_CYCLES = 100_000


def _now() -> int:
    return int(get_sim_time("ps"))


class StreamDriver(JobDriver):
    def build_phase(self) -> None:
        self.clock = getattr(self.device.dut, self.device.clock)

    async def reset(self) -> None:
        Clock(self.clock, CLOCK_PERIOD_PS, "ps").start()
        try:
            await with_timeout(self.device.reset(), _RESET_CYCLES * CLOCK_PERIOD_PS, "ps")
        except SimTimeoutError:
            raise TimeoutError(f"the adapter's reset did not return in {_RESET_CYCLES:,} cycles") from None

    async def set_up(self, job: OpenJob) -> None:
        await RisingEdge(self.clock)
        job.context = _now()
        print(f"{JOB_START_PREFIX}{job.context}", flush=True)

    async def drive(self, job: OpenJob) -> None:
        case = job.case
        timing, budget = case.conditions.timing, cycle_budget(self.device, case)
        streams = np.random.default_rng(case.conditions.seed).spawn(2)
        stalls = Pauses(shared_pauses(timing.r, streams[0], _now), shared_pauses(timing.w, streams[1], _now))
        inputs = {name: values.copy() for name, values in case.inputs.items()}  # the reference needs them unspoilt
        running = self.device.run(case.job, inputs, stalls)
        assert isawaitable(running), "its run must be an `async def`"
        try:
            job.returned = await with_timeout(running, budget * CLOCK_PERIOD_PS, "ps")
        except SimTimeoutError:
            raise CheckError(f"hang: the job is over its budget of {budget:,} cycles", "hang") from None


class StreamMonitor(JobMonitor):
    """Counts a job's cycles, and passes on what the adapter collected if that has the form of the job's results."""

    def sample(self, job: OpenJob) -> JobTransaction:
        cycles, failure = (_now() - job.context) // CLOCK_PERIOD_PS, None
        if job.error:
            failure = failure_of(job.error, cycles)
        elif fault := form_fault(job.case.job, job.returned):
            failure = Failure("check", f"the adapter {fault}")
        outputs = {} if failure else {key: np.asarray(job.returned[key]) for key in job.case.job.results}
        declared = () if failure else counters_of(env_config(self).device)
        metrics = {name: int(job.returned[name]) for name in declared if name in job.returned} | {"cycles": cycles}
        return JobTransaction(job.case, outputs, metrics, failure, seconds=time.perf_counter() - job.driven)


class StreamAgent(JobAgent):
    driver_type, monitor_type = StreamDriver, StreamMonitor
