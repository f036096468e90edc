"""The agent of a device whose ports its adapter drives."""

import time
from collections.abc import Mapping
from inspect import isawaitable
from typing import Any, NamedTuple

import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, SimTimeoutError, with_timeout
from pyuvm import uvm_analysis_port, uvm_component, uvm_driver, uvm_subscriber

from convdv_golden import Job

from ...core.cases import Arrays, Case
from ...core.device import Pauses, StreamingDevice
from ...core.results import Failure
from ...hdl import CLOCK_PERIOD_PS, JOB_START_PREFIX
from ..base import JobAgent
from ..items import Observation
from ..watchdog import cycle_budget
from .shared_pauses import shared_pauses

_RESET_CYCLES = 100_000


class Ended(NamedTuple):
    job: Job
    outputs: Any
    failure: Failure | None
    cycles: int
    seconds: float


def _now() -> float:
    return get_sim_time("ps")


class StreamDriver(uvm_driver):
    def __init__(self, name: str, parent: uvm_component, device: StreamingDevice) -> None:
        super().__init__(name, parent)
        self._device, self._clock = device, getattr(device.dut, device.clock)
        self.ended = uvm_analysis_port("ended", self)

    async def run_phase(self) -> None:
        Clock(self._clock, CLOCK_PERIOD_PS, "ps").start()
        try:
            await with_timeout(self._device.reset(), _RESET_CYCLES * CLOCK_PERIOD_PS, "ps")
        except SimTimeoutError:
            raise TimeoutError(f"the adapter's reset did not return in {_RESET_CYCLES:,} cycles") from None
        while True:
            item = await self.seq_item_port.get_next_item()
            await RisingEdge(self._clock)
            self.ended.write(await self._drive(item.case))
            self.seq_item_port.item_done()

    async def _drive(self, case: Case) -> Ended:
        timing, budget = case.conditions.timing, cycle_budget(self._device, case)
        streams = np.random.default_rng(case.conditions.seed).spawn(2)
        stalls = Pauses(shared_pauses(timing.r, streams[0], _now), shared_pauses(timing.w, streams[1], _now))
        inputs = {name: values.copy() for name, values in case.inputs.items()}  # the golden model needs them unspoilt
        start_ps, start = int(get_sim_time("ps")), time.perf_counter()
        print(f"{JOB_START_PREFIX}{start_ps}", flush=True)
        outputs, problem = None, None
        try:
            running = self._device.run(case.job, inputs, stalls)
            assert isawaitable(running), "its run must be an `async def`"
            outputs = await with_timeout(running, budget * CLOCK_PERIOD_PS, "ps")
        except SimTimeoutError:
            problem = "hang", f"hang: the job is over its budget of {budget:,} cycles"
        except AssertionError as error:
            problem = "check", f"a check in the adapter failed: {error}"
        cycles = (int(get_sim_time("ps")) - start_ps) // CLOCK_PERIOD_PS
        failure = problem and Failure(*problem, cycle=cycles)
        return Ended(case.job, outputs, failure, cycles, time.perf_counter() - start)


class StreamMonitor(uvm_subscriber):
    """Passes on what the adapter collected, if that has the form of the job's results."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.observed = uvm_analysis_port("observed", self)

    def write(self, ended: Ended) -> None:
        failure = ended.failure or _wrong_form(ended.job, ended.outputs)
        outputs: Arrays = {} if failure else {key: np.asarray(ended.outputs[key]) for key in ended.job.results}
        self.observed.write(Observation(outputs, {"cycles": ended.cycles}, failure, seconds=ended.seconds))


def _wrong_form(job: Job, outputs: Any) -> Failure | None:
    for key, spec in job.results.items():
        if not isinstance(outputs, Mapping) or key not in outputs:
            return Failure("check", f"the adapter's run must return a dict with the key '{key}'")
        values = np.asarray(outputs[key])
        if values.shape != spec.shape or values.dtype.kind not in ("f" if spec.dtype.is_float else "iu"):
            found, wanted = f"{values.dtype} {list(values.shape)}", f"{spec.dtype.holder} {list(spec.shape)}"
            return Failure("check", f"the adapter gave {found} for '{key}', and not {wanted}")
    return None


class StreamAgent(JobAgent):
    def __init__(self, name: str, parent: uvm_component, device: StreamingDevice) -> None:
        super().__init__(name, parent, device)
        self.driver = StreamDriver("driver", self, device)
        self.monitor = StreamMonitor("monitor", self)
