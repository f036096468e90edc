"""The agent of a device's jobs: a sequencer, a driver, a monitor, and the interface between the last two."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, ClassVar

import cocotb
import numpy as np
from cocotb.triggers import select
from cocotb.types import Logic, LogicArray
from pyuvm import uvm_agent, uvm_analysis_port, uvm_component, uvm_driver, uvm_monitor, uvm_sequencer

from convdv.config.channel import Link
from convdv.core.errors import CheckError, SetupError
from convdv.core.results import Failure
from convdv.device.base import MemoryMappedDevice
from convdv.device.checks import is_checked
from convdv.device.reference import form_fault
from convdv.harness.job import JobInFlight
from convdv.harness.overlap import Overlap, OverlappedJob
from convdv.ports.clock import wait_cycles
from convdv.ports.memory.settings import BusCounters
from convdv_golden import ErrorNorms

from .config import env_config
from .items import JobItem, JobTransaction

_RESET_CYCLES = 100_000
_FOUR_STATE_QUIET_CYCLES = 1_200  # such a simulator is many times slower
# An adapter's metric never replaces the verdict, or what the bench has counted.
_RESERVED_METRICS = {"job", "status", "kind", "message", "fill", "checked", "unchecked"}
_RESERVED_METRICS |= {"host_bytes", "host_results"}
_RESERVED_METRICS |= {counter.name for counters in (BusCounters, ErrorNorms) for counter in fields(counters)}


class JobDriver(uvm_driver):
    """Resets the device, and then sets up and drives each job that it is sent."""

    quiet_cycles: ClassVar[int]
    """The length of a run's one long quiet period."""

    def build_phase(self) -> None:
        self.config = env_config(self)
        self.device = self.config.device

    async def run_phase(self) -> None:
        await self.reset()
        self.config.interface.out_of_reset.set()
        while True:
            item = await self.seq_item_port.get_next_item()
            with _set_up_faults(self.config.link):
                await self._serve(item)
            self.seq_item_port.item_done()

    async def reset(self) -> None:
        """Bring the device out of its first reset."""
        bench = self.config.bench

        async def time_out() -> None:
            await wait_cycles(_RESET_CYCLES)
            cause = f"the adapter's reset did not return in {_RESET_CYCLES:,} cycles"
            raise TimeoutError("; ".join([cause, *bench.waiting_for()]))

        await select(bench.start(), time_out())

    async def drive(self, job: JobInFlight) -> None:
        """Have the adapter run a job that has been set up."""
        await job.run()

    async def quiet_period(self) -> Failure | None:
        """Leave the device alone for long after a job, and return the failure if it does not stay quiet."""
        job, cycles = self.config.interface.latest, self.quiet_cycles
        if not (job and is_checked(self.device, "quiet_period")):
            return None
        if self.config.bench.has_four_states:
            cycles = min(cycles, _FOUR_STATE_QUIET_CYCLES)
        if isinstance(job, OverlappedJob):
            job = job.overlap
        with _failing(job):
            await self.config.bench.stay_quiet(cycles)
            if job.harness:
                job.harness.check_responses()
        return job.failure()

    async def _serve(self, item: JobItem) -> None:
        if item.case.conditions.partners:
            await self._serve_overlap(item)
            return
        job, interface = JobInFlight(item.case, self.config.bench), self.config.interface
        with _failing(job):
            await job.set_up()
        await interface.start(job)
        job.driven = time.perf_counter()
        if not job.error:
            with _failing(job):
                await job.complete(self._play(item, job) if item.scenario else self.drive(job))
        item.transaction = await interface.end(job)

    async def _serve_overlap(self, item: JobItem) -> None:
        """Run a job and its partners. They are judged when all have ended, since a late fault may be any one's."""
        overlap, interface = Overlap(item.case, self.config.bench), self.config.interface

        async def drive(job: JobInFlight) -> None:
            await interface.start(job)
            job.driven = time.perf_counter()
            await self.drive(job)

        with _failing(overlap):
            await overlap.set_up()
            await overlap.complete(overlap.run_members(drive))
        # A job that fails takes the device's state with it, so the others that are running get no verdict.
        for job in overlap.to_be_judged():
            transaction = await interface.end(job)
            if job is overlap.own or not item.transaction:
                item.transaction = transaction

    async def _play(self, item: JobItem, job: JobInFlight) -> None:
        name = job.case.conditions.scenario
        assert item.scenario and name
        await item.scenario(job)
        if not isinstance(self.device, MemoryMappedDevice):
            assert job.has_returned, f"the scenario {name} must end with a whole context.run()"
        job.note(name)


class MemoryDriver(JobDriver):
    """The driver of a `MemoryMappedDevice`. It puts a job's tensors into memory, and calls the adapter's `launch`."""

    quiet_cycles = 17_000  # these devices are large, so an idle cycle costs more than a streaming device's


class StreamDriver(JobDriver):
    """The driver of a `StreamingDevice`. It hands a job's arrays to the adapter's `run`."""

    quiet_cycles = 70_000  # longer than a time-out of 16 bits


class JobMonitor(uvm_monitor):
    """Drives nothing. `started` gives each job in flight, and `analysis_port` a `JobTransaction` when it has ended."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.config = env_config(self)
        self.started = uvm_analysis_port("started", self)
        self.analysis_port = uvm_analysis_port("analysis_port", self)

    async def run_phase(self) -> None:
        cocotb.start_soon(self._watch_between_jobs())
        while True:
            edge = await self.config.interface.next_edge()
            if edge.is_start:
                self.started.write(edge.job)
            else:
                edge.transaction = self.publish(edge.job)
            edge.sampled.set()

    async def _watch_between_jobs(self) -> None:
        """A fault that comes while no job is in flight fails the last one."""
        interface = self.config.interface
        await self.config.bench.failed.wait()
        if interface.latest and not interface.in_flight:
            self.publish(interface.latest)

    def publish(self, job: JobInFlight) -> JobTransaction:
        """Sample a job, and write its transaction to the subscribers."""
        with _set_up_faults(self.config.link):
            seen = self.sample(job)
            seen = replace(seen, metrics={**seen.metrics, "fill": self.config.device.estimate(job.job).fill})
            self.analysis_port.write(seen)
        return seen

    def sample(self, job: JobInFlight) -> JobTransaction:
        """Return the job's counters and its failure, or else the results that lie in memory."""
        seconds = time.perf_counter() - job.driven
        seen = JobTransaction(
            job.case, metrics=job.metrics(), failure=job.failure(), seconds=seconds, events=job.events
        )
        if seen.failure or not job.tensors:
            return seen
        failure = None
        if spoilt := next(job.tensors.spoilt_lanes(), None):
            address, cycle = spoilt
            summary = f"a write to {address:#010x} at cycle {cycle:,} left an unused lane neither as it was nor zero"
            failure = Failure("stray_write", summary, cycle=cycle)
        outputs = job.tensors.outputs()
        locate = job.tensors.locate if outputs.keys() == job.job.results.keys() else None
        if from_host := job.tensors.bytes_from_host():
            seen = replace(seen, metrics={**seen.metrics, "host_bytes": from_host, "host_results": 1})
        return replace(seen, outputs=outputs, failure=failure, unwritten=job.tensors.unwritten(), locate=locate)


class MemoryMonitor(JobMonitor):
    """The monitor of a `MemoryMappedDevice`. It reads the results from memory, and adds what `launch` returned."""

    def sample(self, job: JobInFlight) -> JobTransaction:
        seen = super().sample(job)
        if job.failure():
            return seen
        if missing := [key for key in job.job.results if key not in seen.outputs]:
            raise SetupError(f"the adapter's `stored` leaves out the result '{missing[0]}'")
        own = {_metric_name(str(name)): _for_json(value) for name, value in (job.returned or {}).items()}
        # A metric may be the value of a pin, which may be unknown.
        return replace(seen, metrics={**seen.metrics, **own}, failure=job.failure() or seen.failure)


class StreamMonitor(JobMonitor):
    """The monitor of a `StreamingDevice`. It passes on what `run` returned, if that has the form of the results."""

    def sample(self, job: JobInFlight) -> JobTransaction:
        seen = super().sample(job)
        if seen.failure:
            return seen
        given = job.returned
        if seen.outputs and isinstance(given, Mapping | None):
            given = {**(given or {}), **seen.outputs}
        if fault := form_fault(job.job, given):
            return replace(seen, outputs={}, failure=Failure("check", f"the adapter {fault}"))
        outputs = {key: np.asarray(given[key]) for key in job.job.results}
        counted = {name: int(given[name]) for name in self.config.device.counters if name in given}
        return replace(seen, outputs=outputs, metrics={**seen.metrics, **counted, "cycles": seen.metrics["cycles"]})


class JobAgent(uvm_agent):
    """Makes the sequencer, and the driver and the monitor that suit the device."""

    def build_phase(self) -> None:
        super().build_phase()
        config = env_config(self)
        config.attach_ports()
        config.device.connect(self)  # before the others, since it may override them
        is_mapped = isinstance(config.device, MemoryMappedDevice)
        self.sequencer = uvm_sequencer.create("sequencer", self)
        self.driver = (MemoryDriver if is_mapped else StreamDriver).create("driver", self)
        self.monitor = (MemoryMonitor if is_mapped else StreamMonitor).create("monitor", self)

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)


def failure_of(error: CheckError) -> Failure:
    """Return the failure for a check that a test or a scoreboard has raised."""
    return Failure(error.kind, str(error), cycle=error.cycle)


@contextmanager
def _set_up_faults(link: Link) -> Iterator[None]:
    """Tell the command of a fault in the adapter, such as its reference or a window. It is none of the device's."""
    try:
        yield
    except SetupError as error:
        link.send(error)
        raise


@contextmanager
def _failing(job: JobInFlight) -> Iterator[None]:
    """Let a failed check fail the job, and not the simulator."""
    try:
        yield
    except CheckError as error:
        job.error = error
    except AssertionError as error:
        job.error = CheckError(f"a check in the adapter failed: {error}")


def _metric_name(name: str) -> str:
    return f"device_{name}" if name in _RESERVED_METRICS else name


def _for_json(metric: Any) -> Any:
    """Return a metric as results.json can hold it, which is neither as NumPy's types nor as a signal's value."""
    if isinstance(metric, np.generic | np.ndarray):
        return metric.tolist()
    if isinstance(metric, Logic | LogicArray):
        return int(metric)
    return json.loads(json.dumps(metric, default=str))
