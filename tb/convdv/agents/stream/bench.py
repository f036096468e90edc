"""What convdv drives of a streaming device: its clocks, and the resets and streams that it declares."""

import math
from collections.abc import Iterable
from typing import Any

import cocotb
import numpy as np
from cocotb.handle import Immediate
from cocotb.simtime import convert, get_sim_time
from cocotb.triggers import Timer

from convdv.agents.unknowns import UnknownUses
from convdv.core.errors import CheckError, SetupError
from convdv.core.pins import ClockPin, InputStream, OutputStream, ResetPin, declared, has_pins
from convdv.core.results import UNKNOWN
from convdv.core.timing import BusTiming
from convdv.device.checks import is_checked, skipped_checks, waiver_hint
from convdv.device.streaming import StreamingDevice
from convdv.harness import CLOCK_PERIOD_PS

from . import engine
from .ends import Sink, Source, StreamEnd, beats
from .options import require_waivers, streams_as_waived
from .ports import find_port, stream_ports

_NEWS = "convdv_stream_news"  # a top module of its own, where the simulator has no `bind`
_RESET_DELAY = 3  # edges that a reset may take to clear TVALID: two in a synchroniser, and one in the register


def now_ps() -> int:
    return int(get_sim_time("ps"))


async def wait_cycles(cycles: float) -> None:
    """Lets that many rising edges of the main clock pass, with one timer, and returns shortly after the last."""
    if cycles > 0:
        whole = int(np.ceil(cycles)) * CLOCK_PERIOD_PS
        await Timer(whole - now_ps() % CLOCK_PERIOD_PS + CLOCK_PERIOD_PS // 4, "ps")


class Bench:
    """For an adapter that declares nothing, it has no streams and only calls the adapter's `reset`."""

    def __init__(self, device: StreamingDevice) -> None:
        self._device, self.is_declared = device, has_pins(device)
        self.sources: list[Source] = []
        self.sinks: list[Sink] = []
        self._resets: list[tuple[Any, ResetPin]] = []
        self._reset_fault: CheckError | None = None
        self.slowness = 1.0  # the slowest clock's period, in cycles
        self.unknown_uses = UnknownUses(now_ps)
        if self.is_declared:
            self._attach(device)

    @property
    def ends(self) -> list[StreamEnd]:
        return [*self.sources, *self.sinks]

    def _attach(self, device: StreamingDevice) -> None:
        dut, owner = device.dut, type(device).__name__
        require_waivers(device)
        root = cocotb.tops.get(_NEWS)
        self._news = (dut.u_convdv_streams if root is None else root).news
        engine.wake_on(self._news)
        periods = {"clock": (device.clock, CLOCK_PERIOD_PS)}
        periods |= {name: (it.port, round(1000 * it.period_ns)) for name, it in declared(device, ClockPin).items()}
        driven = [find_port(dut, port, f"{owner}.{name}", True) for name, (port, _) in periods.items()]
        clocks = {port: engine.start_clock(pin, ps) for pin, (port, ps) in zip(driven, periods.values(), strict=True)}
        self.slowness = max(ps for _, ps in periods.values()) / CLOCK_PERIOD_PS
        for name, reset in declared(device, ResetPin).items():
            pin = find_port(dut, reset.port, f"{owner}.{name}", True)
            # An asynchronous reset needs an edge. With four states, the step from the undriven pin is one.
            if pin.value.is_resolvable:
                pin.value = Immediate(int(not reset.active))
            self._resets.append((pin, reset))
            vars(device)[name] = _Reset(self)
        for name, into in streams_as_waived(device, InputStream).items():
            ports = stream_ports(dut, into, f"{owner}.{name}")
            vars(device)[name] = source = Source(name, into, ports, clocks[into.clock or device.clock], self._news)
            self.sources.append(source)
            driven += [ports.valid, *ports.signals.values()]
        for name, out in streams_as_waived(device, OutputStream).items():
            ports = stream_ports(dut, out, f"{owner}.{name}")
            clock = clocks[out.clock or device.clock]
            vars(device)[name] = sink = Sink(name, out, ports, clock, self._news, skipped_checks(device))
            self.sinks.append(sink)
            driven.append(ports.ready)
        _check_one_driver(owner, [*driven, *(pin for pin, _ in self._resets)])

    async def reset(self) -> None:
        """At any time. Beats that are under way are dropped."""
        was_failed = bool(self.unknown_uses.first)
        for end in self.ends:
            end.abandon()
        await self.pulse_resets()
        if type(self._device).reset is not StreamingDevice.reset:
            await self._device.reset()
        self._wake_streams()
        if not was_failed:  # an adapter may poll a pin that is unknown until the reset takes hold
            self.unknown_uses.clear()

    async def pulse_resets(self) -> None:
        for end in self.ends:
            end.rest()
        if not self._resets:
            return
        if get_sim_time() == 0:  # the design must see the inactive level first; no clock has risen a step later
            await Timer(1, "step")
        for pin, reset in self._resets:
            pin.value = int(reset.active)
        await self._hold_resets(max(reset.cycles for _, reset in self._resets))
        for pin, reset in self._resets:
            pin.value = int(not reset.active)
        self._wake_streams()
        # AXI allows valid only after an edge out of reset. An input without valid is read at that very edge.
        if all(source.ports.valid is not None for source in self.sources):
            await wait_cycles(self.slowness)

    async def _hold_resets(self, cycles: int) -> None:
        """Wait for cycles of the slowest clock. Outputs must stop being valid: by the end, or for AXI-Stream soon."""
        total = math.ceil(cycles * self.slowness)
        soon = min(total, math.ceil(_RESET_DELAY * self.slowness))
        watched = [sink for sink in self.sinks if sink.state.strict and is_checked(self._device, "valid_in_reset")]
        await wait_cycles(soon - 1)
        for cycle in range(soon, total + 1):
            await wait_cycles(1)
            for sink in watched:
                is_high = str(sink.ports.valid.value) == "1"  # an unknown is the engine's to report
                if is_high and (sink.is_axi or cycle == total) and not self._reset_fault:
                    self._reset_fault = CheckError(
                        f"the stream {sink.name} is valid during reset: {sink.ports.valid._name} is high "
                        f"after {cycle} cycles of it; {waiver_hint('valid_in_reset')}",
                        "protocol",
                    )

    def check_resets(self) -> None:
        """Raise for an output that was valid in a reset. The first reset comes before there is a job to fail."""
        fault, self._reset_fault = self._reset_fault, None
        if fault:
            raise fault

    def _wake_streams(self) -> None:
        for end in self.ends:
            end.state.resting = False

    def begin(self, timing: BusTiming, rng: np.random.Generator) -> None:
        self.check_resets()
        for sink in self.sinks:
            sink.drop_surplus("before the job")
        for end in self.ends:
            end.begin(timing, rng)

    async def drain(self) -> None:
        """The device takes the rest of its input, and then gives no more."""
        for source in self.sources:
            await source.sent()
        quiet = max((sink.quiet or 0 for sink in self.sinks), default=0)
        await self.expect_no_beats((quiet + 1) * self.slowness if quiet else 0, "at the end")

    async def expect_no_beats(self, cycles: float, when: str) -> None:
        """Keep every output ready for so many cycles, and raise for a beat that the adapter has not received."""
        stalls = [(sink.state.chance, sink.state.ready_waits) for sink in self.sinks]
        for sink in self.sinks:  # a stall would hide a beat
            sink.stop_stalling()
            sink.state.ready_waits = False
        if any(sink.quiet for sink in self.sinks):
            await wait_cycles(cycles)
        for sink, (chance, ready_waits) in zip(self.sinks, stalls, strict=True):
            sink.drop_surplus(when)
            sink.state.chance, sink.state.ready_waits = chance, ready_waits

    async def broken_handshake(self) -> tuple[str, str, int]:
        """Waits for one, and gives its description, its kind of failure and its time in ps."""
        # An output comes first, since `ready` often follows it.
        while not (faulty := [it for it in (*self.sinks, *self.sources) if it.state.fault]):
            await self._news.value_change
        end = min(faulty, key=lambda it: it.state.fault_time)
        if isinstance(end, Sink) and end.state.fault != engine.UNKNOWN_BIT:
            return end.broken_rule(), "protocol", _ps(end.state.fault_time)
        return end.unknown_bit(), UNKNOWN, _ps(end.state.fault_time)

    def last_beat_ps(self) -> int:
        return _ps(max(end.state.last_beat_time for end in self.ends))

    def progress(self) -> str:
        """Of each stream, for a hang."""
        ends: list[Source | Sink] = [*self.sources, *self.sinks]
        return "; ".join(
            f"{end.name} is stuck after {beats(end.passed)}, with {backlog}"
            if (backlog := end.backlog())
            else f"{end.name} has passed {beats(end.passed)}"
            for end in sorted(ends, key=lambda end: not end.backlog())
        )


class _Reset:
    """What the name of a `ResetPin` gives in the simulator."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    async def pulse(self) -> None:
        """Ends the transfers as a job's end does, and resets the device."""
        await self._bench.drain()
        await self._bench.pulse_resets()
        self._bench.check_resets()


def _ps(steps: int) -> int:
    return int(convert(steps, "step", to="ps"))


def _check_one_driver(owner: str, pins: Iterable[Any]) -> None:
    names = [pin._name for pin in pins if pin is not None]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SetupError(f"{owner}: two declarations drive the port '{twice[0]}'")
