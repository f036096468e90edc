"""All that the bench drives of one device in the simulator: its clocks, its resets, and an agent for each port."""

import math
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple

import cocotb
from cocotb.clock import Clock
from cocotb.handle import Immediate
from cocotb.simtime import get_sim_time
from cocotb.triggers import Event, Timer, gather

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import CheckError, SetupError
from convdv.core.point import Point
from convdv.core.results import UNKNOWN
from convdv.core.timing import BusTiming
from convdv.device.base import Device, ports_of
from convdv.device.checks import skipped_checks
from convdv.ports import base
from convdv.ports.behaviours import in_words
from convdv.ports.clock import wait_cycles
from convdv.ports.pins import ClockPin, ResetPin
from convdv.ports.pins.unknowns import watch_for_unknowns
from convdv.ports.stream import engine
from convdv.ports.stream.options import as_waived
from convdv.ports.stream.signals import find_port

from .control import Harness
from .memory.driver_memory import DriverMemory

_RESET_CYCLES = 4  # the reset's length in cycles of a device that declares no reset


class Fault(NamedTuple):
    """A failure that one of the ports has found."""

    error: CheckError
    time_ps: int | None  # when it came about, if the error has no cycle


class Bench:
    """Attaches a device's ports, resets it, and keeps the first fault that any port finds.

    Args:
        device: The adapter, whose `dut` is set. Each of its ports' names then gives that port's agent.
        python_memory: Whether a model in Python stands for the main memory port.
        point: Settings of the memory that hold for every job.
        seed: Decides where the buffers lie that the adapter's `reset` allocates.
    """

    def __init__(self, device: Device, python_memory: bool, point: Point, seed: int = 0) -> None:
        self.device = device
        self.dut = device.dut
        self.ports = ports_of(device)
        self.waived: Collection[str] = skipped_checks(device)
        self.fault: Fault | None = None
        self.failed = Event()
        self.slowness = 1.0
        self.is_overlapping = False
        self._seed = seed
        self.has_four_states = cocotb.SIM_NAME != "Verilator"
        self._agents: list[base.PortAgent] = []
        self._shared: dict[object, Any] = {}
        self._engine_clocks: dict[str | None, int] = {}
        self._reset_pins: list[tuple[Any, ResetPin]] = []
        self._driven: set[str] = set()
        self._is_out_of_first_reset = False

        self.harness: Any = None
        if self.ports.has_harness:
            self.harness = device.harness = Harness(self.dut.u_harness, python_memory, point, self.waived)
        self.memory: DriverMemory | None = None
        if self.ports.has_memory:
            self.memory = DriverMemory(device, self.harness.memory, self.harness.reaches, self.harness.note_host_read)
            if not hasattr(device, "memory"):
                device.memory = self.memory
        if self.ports.uses_engine:
            if python_memory and self.harness:
                raise SetupError("--memory python does not serve a device with streams")
            self._start_engine_clocks()
        self.clock = self.harness.clock if self.harness else getattr(self.dut, device.clock)
        if not self.harness:
            self._find_reset_pins()
        for name, port in as_waived(type(device).__name__, self.ports.declared, self.waived).items():
            vars(device)[name] = port.attach(name, self)
        if self.has_four_states:
            watch_for_unknowns(self._used_unknown)

    @property
    def agents(self) -> list[base.PortAgent]:
        """The agents of the register buses, which a wrapper by hand has too, and those of all other ports."""
        return [*(self.harness.hosts if self.harness else ()), *self._agents]

    # What a port can ask for. `convdv.ports.base.Bench` describes each.

    def add_agent(self, agent: base.Agent) -> base.Agent:
        self._agents.append(agent)
        return agent

    def shared_agent(self, kind: Callable[[base.Bench], base.Agent]) -> base.Agent:
        if kind not in self._shared:
            self._shared[kind] = self.add_agent(kind(self))
        agent: base.Agent = self._shared[kind]
        return agent

    def label(self, name: str) -> str:
        return f"{type(self.device).__name__}.{name}"

    def claim(self, pins: Iterable[Any]) -> None:
        for pin in pins:
            if pin is None:
                continue
            if pin._name in self._driven:
                raise SetupError(f"{type(self.device).__name__}: two declarations drive the port '{pin._name}'")
            self._driven.add(pin._name)

    def engine_clock(self, port: str | None) -> int:
        return self._engine_clocks[port or self.device.clock]

    def posted_writes(self) -> list[Awaitable[object]]:
        return [write for host in self.harness.hosts for write in host.posted_writes()] if self.harness else []

    def fail(self, error: CheckError, time_ps: int | None = None) -> None:
        self.fault = self.fault or Fault(error, time_ps)
        self.failed.set()

    async def pulse_reset(self) -> None:
        await self.drain()
        await self._apply_resets()
        self.check()

    # What a job and its driver use.

    async def start(self) -> None:
        """Bring the device out of its first reset, and watch it from then on."""
        if self.ports.is_driven_by_python:
            Clock(self.clock, CLOCK_PERIOD_PS, "ps").start()
        await self.reset()
        self._is_out_of_first_reset = True
        if self.harness:  # until now even the harness has held random values
            cocotb.start_soon(self._watch_harness())

    async def reset(self, calls_adapter: bool = True) -> None:
        """Reset the device at any time, and call the adapter's `reset`. Transfers that are under way are dropped."""
        for agent in self.agents:
            agent.abandon()
        await self._apply_resets()
        with self.memory.resetting(self._seed) if self.memory else nullcontext():
            if calls_adapter:
                await self.device.reset()
        for agent in self.agents:
            agent.wake()

    def begin(self, timing: BusTiming, seed: int) -> None:
        """Give a job's timing to the ports that the harness does not serve."""
        if self.memory:
            self.memory.begin(seed)
        for agent in self._agents:
            agent.begin(timing, seed)

    async def drain(self) -> None:
        """Let every port finish what is under way."""
        for agent in self.agents:
            await agent.drain()

    def check(self) -> None:
        """Raise for a fault that an agent has kept."""
        for agent in self.agents:
            agent.check()

    async def stay_quiet(self, cycles: int) -> None:
        """Leave the device alone for so many cycles. The memory ports' own rules fail an access outside a launch."""
        watches = [agent.stay_quiet(cycles) for agent in self.agents]
        if self.ports.has_launches:
            watches.append(wait_cycles(cycles))
        await gather(*watches)

    def waiting_for(self) -> list[str]:
        """Return what each port is waiting for."""
        return [words for agent in self.agents if (words := agent.waiting_for())]

    def behaviours(self, timing: BusTiming) -> tuple[str, ...]:
        """Describe the behaviours that the device's buses have under a timing, and say which can be waived."""
        kinds = [type(port) for port in self.ports.declared.values()]
        if self.harness:
            kinds += [host.bus for host in self.harness.hosts]
            kinds = self.harness.ports.as_simulated(kinds, self.harness.has_python_memory)
        words = in_words(kinds, timing)
        waivable = [name for name in words if name in self.ports.checks]
        hints = [f"the adapter's skip_checks can waive {', '.join(waivable)}"] if waivable else []
        return (*words.values(), *hints)

    def _start_engine_clocks(self) -> None:
        main = self.harness.clock_level if self.harness else self._pin("clock", self.device.clock)
        self._engine_clocks[self.device.clock] = engine.start_clock(main, CLOCK_PERIOD_PS)
        for name, clock in self.ports.of(ClockPin).items():
            self._engine_clocks[clock.port] = engine.start_clock(self._pin(name, clock.port), clock.period_ps)
            self.slowness = max(self.slowness, clock.period_ps / CLOCK_PERIOD_PS)

    def _find_reset_pins(self) -> None:
        for name, reset in self.ports.of(ResetPin).items():
            pin = self._pin(name, reset.port)
            # An asynchronous reset needs an edge. With four states, the step from the undriven pin is one.
            if pin.value.is_resolvable:
                pin.value = Immediate(int(not reset.active))
            self._reset_pins.append((pin, reset))

    def _pin(self, name: str, port: str) -> Any:
        """Return the one-bit port that the declaration `name` drives."""
        pin = find_port(self.dut, port, self.label(name), is_bit=True)
        self.claim([pin])
        return pin

    async def _apply_resets(self) -> None:
        """Reset the device, and give it the time that it needs to come out of that."""
        await self._hold_resets()
        recovery = max((reset.recovery for reset in self.ports.of(ResetPin).values()), default=0)
        await wait_cycles(recovery * self.slowness)

    async def _hold_resets(self) -> None:
        """Assert and release the device's resets, with the ports at rest meanwhile."""
        resets = self.ports.of(ResetPin).values()
        cycles = math.ceil(max((reset.cycles for reset in resets), default=_RESET_CYCLES) * self.slowness)
        if self.harness:
            await gather(self.harness.reset(cycles), self._follow_harness_reset(cycles))
            return
        for agent in self.agents:
            agent.enter_reset()
        if not resets:  # the adapter's `reset` is then the device's, so the ports rest until that returns
            return
        if get_sim_time() == 0:  # the design must see the inactive level first; no clock has risen a step later
            await Timer(1, "step")
        for pin, reset in self._reset_pins:
            pin.value = int(reset.active)
        await self._watch_reset(cycles)
        for pin, reset in self._reset_pins:
            pin.value = int(not reset.active)
        await self._leave_reset()

    async def _follow_harness_reset(self, cycles: int) -> None:
        # The harness passes the request through a register. Until then a beat that is offered must stay.
        await wait_cycles(1)
        for agent in self.agents:
            agent.enter_reset()
        await self._watch_reset(cycles)
        await self._leave_reset()

    async def _watch_reset(self, cycles: int) -> None:
        await gather(wait_cycles(cycles), *(agent.watch_reset(cycles) for agent in self.agents))

    async def _leave_reset(self) -> None:
        for agent in self.agents:
            await agent.leave_reset()

    async def _watch_harness(self) -> None:
        error = await self.harness.fault()
        if error.kind == "hang":
            error = CheckError("; ".join([str(error), *self.waiting_for()]), error.kind, error.cycle)
        self.fail(error)

    def _used_unknown(self, pin: str, time_ps: int) -> None:
        if self._is_out_of_first_reset:  # a pin may be unknown until the reset takes hold
            self.fail(CheckError(f"unknown {pin}: the adapter used it as a number", UNKNOWN), time_ps)
