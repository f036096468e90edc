"""The agent of a memory-mapped device. Python works before and after a job, and sleeps while it runs."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np
from cocotb.triggers import Event
from cocotb.types import Logic, LogicArray
from pyuvm import uvm_analysis_port, uvm_component, uvm_driver, uvm_subscriber

from convdv_golden import ErrorNorms

from ...core.cases import Case
from ...core.device import MemoryMappedDevice
from ...core.errors import CheckError
from ...core.results import Failure
from ...core.timing import BusCounters
from ..base import JobAgent
from ..items import Observation
from .context import JobContext
from .harness import Harness

_RESERVED = {"job", "status", "kind", "message", "fill", "checked", "unchecked"} | {
    field.name for counted in (BusCounters, ErrorNorms) for field in fields(counted)
}
_CYCLES_AFTER = 100  # so that a request which comes late fails its own job, even the last of a run


class Finished(NamedTuple):
    context: JobContext
    metrics: Mapping[str, float]  # the device's own
    seconds: float


class MemoryDriver(uvm_driver):
    """Places a job's tensors, and has the device's adapter launch it."""

    def __init__(self, name: str, parent: "MemoryAgent") -> None:
        super().__init__(name, parent)
        self._agent = parent
        self.ended = uvm_analysis_port("ended", self)

    async def run_phase(self) -> None:
        await self._agent.harness.reset()
        self._agent.was_reset.set()
        while True:
            item = await self.seq_item_port.get_next_item()
            try:
                self.ended.write(await self._drive(item.case))
            except CheckError as error:
                self.ended.write(error)
            except AssertionError as error:
                self.ended.write(CheckError(f"a check in the adapter failed: {error}"))
            self.seq_item_port.item_done()

    async def _drive(self, case: Case) -> Finished:
        device, scenario = self._agent.device, case.conditions.scenario
        context = JobContext(case, device, self._agent.harness)
        self._agent.on_allocated(context.tensors.addresses)
        context.begin()
        start, metrics = time.perf_counter(), None
        if scenario:
            await device.play(scenario, context)
            context.note(scenario)
        else:
            metrics = await device.launch(case.job, context.tensors.addresses)
        await context.harness.wait_cycles(_CYCLES_AFTER)
        context.harness.end_job()
        if not (seen := context.harness.counters()).cycles:
            missed = "done_i has not risen since start_i" if seen.launches else "start_i has not been high"
            raise CheckError(f"the adapter's launch has returned, and {missed}")
        plain = {_own_name(str(name)): _plain(it) for name, it in (metrics or {}).items()}
        return Finished(context, plain, time.perf_counter() - start)


def _own_name(name: str) -> str:
    """An adapter's figure never replaces the verdict, or what the bench has counted."""
    return f"device_{name}" if name in _RESERVED else name


def _plain(metric: Any) -> Any:
    """results.json can hold neither NumPy's types nor a signal's value."""
    if isinstance(metric, np.generic | np.ndarray):
        return metric.tolist()
    if isinstance(metric, Logic | LogicArray):
        return int(metric)
    return json.loads(json.dumps(metric, default=str))


class MemoryMonitor(uvm_subscriber):
    """Drives nothing. It reports the harness's faults, and what memory and the bus counters show when a job ends."""

    def __init__(self, name: str, parent: "MemoryAgent") -> None:
        super().__init__(name, parent)
        self._harness, self._was_reset = parent.harness, parent.was_reset
        self.observed = uvm_analysis_port("observed", self)

    async def run_phase(self) -> None:
        await self._was_reset.wait()  # until then even the harness holds random values
        self.write(await self._harness.fault())

    def write(self, ending: Finished | CheckError) -> None:
        metrics = asdict(self._harness.counters())
        if isinstance(ending, CheckError):
            cycle = self._harness.cycle if ending.cycle is None else ending.cycle
            self.observed.write(Observation(metrics=metrics, failure=Failure(ending.kind, str(ending), cycle=cycle)))
            return
        tensors, failure = ending.context.tensors, None
        if spoilt := next(tensors.spoilt_lanes(), None):
            address, cycle = spoilt
            summary = f"a write to {address:#010x} at cycle {cycle:,} left an unused lane neither as it was nor zero"
            failure = Failure("stray_write", summary, cycle=cycle)
        metrics |= ending.metrics
        self.observed.write(
            Observation(
                tensors.outputs(),
                metrics,
                failure,
                tensors.unwritten(),
                tensors.locate,
                ending.seconds,
                ending.context.events,
            )
        )


class MemoryAgent(JobAgent):
    def __init__(
        self,
        name: str,
        parent: uvm_component,
        device: MemoryMappedDevice,
        python_memory: bool,
        on_allocated: Callable[[Mapping[str, int]], None],
    ) -> None:
        self.harness = device.harness = Harness(device.dut.u_harness, python_memory)
        super().__init__(name, parent, device)
        self.device, self.on_allocated, self.was_reset = device, on_allocated, Event()
        self.driver = MemoryDriver("driver", self)
        self.monitor = MemoryMonitor("monitor", self)
