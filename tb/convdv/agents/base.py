"""What every job agent has: a sequencer, a driver, a monitor, and the interface between the last two."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from cocotb.queue import Queue
from cocotb.triggers import Event
from pyuvm import ConfigDB, uvm_agent, uvm_analysis_port, uvm_component, uvm_driver, uvm_monitor, uvm_sequencer

from convdv.config.channel import Link
from convdv.core.cases import Case
from convdv.core.errors import CheckError, SetupError
from convdv.core.results import Failure
from convdv.device.checks import is_checked

from .items import EndItem, JobTransaction

_FOUR_STATE_QUIET_CYCLES = 1_200  # such a simulator is many times slower


@dataclass
class OpenJob:
    """A job between its start and its end."""

    case: Case
    addresses: Mapping[str, int] = field(default_factory=dict)
    context: Any = None  # the agent's own
    returned: Any = None  # by the adapter
    error: CheckError | None = None
    began: float = field(default_factory=time.perf_counter)
    driven: float = 0  # when the set-up was done
    transaction: JobTransaction | None = None  # once it has ended


class JobInterface:
    """Stands in for a virtual interface, since no pin says where a job of several launches starts and ends."""

    def __init__(self) -> None:
        self.out_of_reset = Event()
        self.job: OpenJob | None = None  # the latest
        self._edges = Queue[Event]()

    async def mark(self) -> None:
        """For the driver: the job starts, or ends. Returns when the monitor has sampled, in the same time step."""
        self._edges.put_nowait(sampled := Event())
        await sampled.wait()

    async def edge(self) -> Event:
        """For the monitor, which sets the event when it has sampled."""
        return await self._edges.get()


@dataclass(frozen=True)
class EnvConfig:
    """The one configuration object. Every component finds it in the ConfigDB, as `config`."""

    device: Any
    link: Link
    logged_errors: list[str]
    interface: JobInterface = field(default_factory=JobInterface)


def env_config(component: uvm_component) -> EnvConfig:
    config: EnvConfig = ConfigDB().get(component, "", "config")
    return config


class JobDriver(uvm_driver):
    """A subclass says how the device is reset, and how a job is set up, driven and ended."""

    quiet_cycles: ClassVar[int] = 0  # the length of a run's one long quiet period

    @property
    def device(self) -> Any:
        return env_config(self).device

    async def run_phase(self) -> None:
        interface = env_config(self).interface
        await self.reset()
        interface.out_of_reset.set()
        while True:
            item = await self.seq_item_port.get_next_item()
            if not isinstance(item, EndItem):
                interface.job = job = OpenJob(item.case)
            with _set_up_faults(env_config(self).link):
                await self._serve(item, job, interface)
            self.seq_item_port.item_done()

    async def _serve(self, item: Any, job: OpenJob, interface: JobInterface) -> None:
        if not isinstance(item, EndItem):
            with job_checks(job):
                await self.set_up(job)
            await interface.mark()
            job.driven = time.perf_counter()
            if job.case.conditions.scenario and not job.error:
                return
        with job_checks(job):
            if error := job.error or getattr(item, "error", None):
                raise error
            if not isinstance(item, EndItem):
                await self._drive_or_stop(job)
            await self.end(job)
        await interface.mark()

    async def _drive_or_stop(self, job: OpenJob) -> None:
        try:
            await self.drive(job)
        except SetupError as error:  # such as an unfinished adapter, which is no fault of the device's
            env_config(self).link.send(error)
            raise

    async def quiet_period(self) -> Failure | None:
        """Leave the device alone for long between two jobs, and return the failure if it does not stay quiet."""
        cycles = self.quiet_cycles
        if env_config(self).link.request.sim_config.has_four_states:
            cycles = min(cycles, _FOUR_STATE_QUIET_CYCLES)
        if cycles and is_checked(self.device, "quiet_period"):
            try:
                await self.stay_quiet(cycles)
            except CheckError as error:
                return failure_of(error, None)
        return None

    async def stay_quiet(self, cycles: int) -> None:
        raise NotImplementedError

    async def reset(self) -> None:
        raise NotImplementedError

    async def set_up(self, job: OpenJob) -> None:
        raise NotImplementedError

    async def drive(self, job: OpenJob) -> None:
        raise NotImplementedError

    async def end(self, job: OpenJob) -> None:
        pass


@contextmanager
def _set_up_faults(link: Link) -> Iterator[None]:
    """A faulty reference, window or packing is no fault of the device's, and ends the command."""
    try:
        yield
    except SetupError as error:
        link.send(error)
        raise


@contextmanager
def job_checks(job: OpenJob) -> Iterator[None]:
    """A failed check fails the job, and not the simulator."""
    try:
        yield
    except CheckError as error:
        job.error = error
    except AssertionError as error:
        job.error = CheckError(f"a check in the adapter failed: {error}")


class JobMonitor(uvm_monitor):
    """Drives nothing. `started` gives each `OpenJob`, and `analysis_port` a `JobTransaction` when it has ended."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self.started = uvm_analysis_port("started", self)
        self.analysis_port = uvm_analysis_port("analysis_port", self)

    async def run_phase(self) -> None:
        interface = env_config(self).interface
        while True:
            sampled = await interface.edge()
            job = interface.job
            assert job
            self.started.write(job)
            sampled.set()
            sampled = await interface.edge()
            self.publish(job)
            sampled.set()

    def publish(self, job: OpenJob) -> None:
        config = env_config(self)
        with _set_up_faults(config.link):
            seen = self.sample(job)
        job.transaction = replace(seen, metrics={**seen.metrics, "fill": config.device.estimate(seen.job).fill})
        with _set_up_faults(config.link):
            self.analysis_port.write(job.transaction)

    def sample(self, job: OpenJob) -> JobTransaction:
        raise NotImplementedError


def failure_of(error: CheckError, cycle: int | None) -> Failure:
    return Failure(error.kind, str(error), cycle=cycle if error.cycle is None else error.cycle)


class JobAgent(uvm_agent):
    driver_type: ClassVar[type[JobDriver]]
    monitor_type: ClassVar[type[JobMonitor]]

    def build_phase(self) -> None:
        super().build_phase()
        env_config(self).device.connect(self)  # first, since it may override the others
        self.sequencer = uvm_sequencer.create("sequencer", self)
        self.driver = self.driver_type.create("driver", self)
        self.monitor = self.monitor_type.create("monitor", self)

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)
