"""What the environment's components share."""

from dataclasses import dataclass, field

from cocotb.queue import Queue
from cocotb.triggers import Event
from pyuvm import ConfigDB, uvm_component

from convdv.config.channel import Link
from convdv.device.base import Device
from convdv.harness.bench import Bench
from convdv.harness.job import JobInFlight

from .items import JobTransaction


@dataclass
class JobEdge:
    """The start or the end of a job, on its way from the driver to the monitor."""

    job: JobInFlight
    is_start: bool
    sampled: Event = field(default_factory=Event)
    transaction: JobTransaction | None = None  # the monitor's, at the end


class JobInterface:
    """Stands in for a virtual interface, since no pin says where a job of several launches starts and ends."""

    def __init__(self) -> None:
        self.out_of_reset = Event()
        self.in_flight: list[JobInFlight] = []
        self.latest: JobInFlight | None = None  # the one that started or ended last
        self._edges = Queue[JobEdge]()

    async def start(self, job: JobInFlight) -> None:
        """Tell the monitor that a job has started, and return when it has seen that, in the same time step."""
        self.latest = job
        self.in_flight.append(job)
        await self._send(JobEdge(job, is_start=True))

    async def end(self, job: JobInFlight) -> JobTransaction:
        """Tell the monitor that a job has ended, and return what it has sampled."""
        edge = JobEdge(job, is_start=False)
        await self._send(edge)
        self.latest = job
        if job in self.in_flight:  # one of several may fail before its start
            self.in_flight.remove(job)
        assert edge.transaction
        return edge.transaction

    async def next_edge(self) -> JobEdge:
        """Wait for a job's start or end. The monitor sets its `sampled` when it is done with it."""
        return await self._edges.get()

    async def _send(self, edge: JobEdge) -> None:
        self._edges.put_nowait(edge)
        await edge.sampled.wait()


class EnvConfig:
    """The one configuration object. Every component finds it in the ConfigDB, as `config`."""

    bench: Bench  # from the agent's build phase on

    def __init__(self, device: Device, link: Link, logged_errors: list[str]) -> None:
        self.device = device
        self.link = link
        self.logged_errors = logged_errors
        self.interface = JobInterface()

    def attach_ports(self) -> None:
        """Make the bench, which gives each of the device's ports its agent."""
        sim_config = self.link.request.sim_config
        self.bench = Bench(self.device, sim_config.memory == "python", sim_config.point, sim_config.state_seed)
        self.device._in_flight = self.interface.in_flight


def env_config(component: uvm_component) -> EnvConfig:
    """Return the configuration of the environment that a component belongs to."""
    config: EnvConfig = ConfigDB().get(component, "", "config")
    return config
