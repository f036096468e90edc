"""The one agent of all of a device's streams. They are drained and watched together."""

import math
from collections.abc import Mapping

import cocotb
import numpy as np
from cocotb.simtime import convert

from convdv.core.errors import CheckError, waiver_hint
from convdv.core.results import UNKNOWN
from convdv.core.timing import BusTiming
from convdv.ports.base import Bench, PortAgent
from convdv.ports.clock import wait_cycles

from . import InputStream, OutputStream, Stream, engine
from .ends import Sink, Source, beats
from .signals import stream_ports

_NEWS = "convdv_stream_news"  # a top module of its own, where the simulator has no `bind`
_RESET_DELAY = 3  # edges that a reset may take to clear TVALID: two in a synchroniser, and one in the register


class Streams(PortAgent):
    """Holds a `Source` for each input stream and a `Sink` for each output stream."""

    def __init__(self, bench: Bench) -> None:
        self.sources: list[Source] = []
        self.sinks: list[Sink] = []
        self._bench = bench
        self._reset_fault: CheckError | None = None
        root = cocotb.tops.get(_NEWS)
        self._news = (bench.dut.u_convdv_streams if root is None else root).news
        engine.wake_on(self._news)
        cocotb.start_soon(self._watch_handshakes())

    @property
    def ends(self) -> list[Source | Sink]:
        """All streams, the inputs first."""
        return [*self.sources, *self.sinks]

    @property
    def quiet_cycles(self) -> int:
        """How long the outputs are watched after each job, in cycles of the slowest clock."""
        return max((sink.quiet or 0 for sink in self.sinks), default=0)

    def add(self, name: str, stream: Stream) -> Source | Sink:
        """Find a declared stream's signals, and return its driver or monitor."""
        ports = stream_ports(self._bench.dut, stream, self._bench.label(name))
        clock = self._bench.engine_clock(stream.clock)
        if isinstance(stream, InputStream):
            self._bench.claim([ports.valid, *ports.signals.values()])
            self.sources.append(Source(name, stream, ports, clock, self._news, self._bench.posted_writes))
            self.sources[-1].state.strict = "stream_handshakes" not in self._bench.waived
            return self.sources[-1]
        assert isinstance(stream, OutputStream)
        self._bench.claim([ports.ready])
        self.sinks.append(Sink(name, stream, ports, clock, self._news, self._bench.waived))
        return self.sinks[-1]

    def begin(self, timing: BusTiming, seed: int) -> None:
        self.check()
        for sink in self.sinks:
            sink.drop_surplus("before the job")
        # The first two children of the job's generator are those of the adapter's `pauses`.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[2]))
        # In the order of their names, so that moving a declaration changes no stall.
        for ends in (self.sources, self.sinks):
            for end in sorted(ends, key=lambda end: end.name):
                end.begin(timing, rng)

    def begin_run(self) -> None:
        for sink in self.sinks:
            sink.forget_sides()

    def end_run(self) -> None:
        for sink in self.sinks:
            sink.require_sides_seen()

    def check(self) -> None:
        # The first reset comes before there is a job to fail, so its fault is kept until now.
        fault, self._reset_fault = self._reset_fault, None
        if fault:
            raise fault

    async def drain(self) -> None:
        for source in self.sources:
            await source.sent()
        cycles = (self.quiet_cycles + 1) * self._bench.slowness if self.quiet_cycles else 0
        await self._expect_no_beats(cycles, "at the end")

    async def stay_quiet(self, cycles: int) -> None:
        try:
            await self._expect_no_beats(cycles, "in the long quiet period after the job")
        except CheckError as error:
            self._bench.fail(error, self.last_transfer_ps())

    async def _expect_no_beats(self, cycles: float, when: str) -> None:
        """Keep every output ready for so many cycles, and raise for a beat that the adapter has not received."""
        stalls = [(sink.state.chance, sink.state.ready_waits) for sink in self.sinks]
        for sink in self.sinks:  # a stall would hide a beat
            sink.stop_stalling()
            sink.state.ready_waits = False
        if self.quiet_cycles:
            await wait_cycles(cycles)
        for sink, (chance, ready_waits) in zip(self.sinks, stalls, strict=True):
            sink.drop_surplus(when)
            sink.state.chance, sink.state.ready_waits = chance, ready_waits

    def metrics(self) -> Mapping[str, float]:
        return {
            "stalled_inputs": sum(source.state.stalled for source in self.sources),
            "stalled_outputs": sum(sink.state.stalled for sink in self.sinks),
        }

    def waiting_for(self) -> str:
        stuck, free = [], []
        for end in self.ends:
            if backlog := end.backlog():
                stuck.append(f"{end.name} is stuck after {beats(end.passed)}, with {backlog}")
            else:
                free.append(f"{end.name} has passed {beats(end.passed)}")
        return "; ".join([*stuck, *free])

    def last_transfer_ps(self) -> int:
        return _in_ps(max(end.state.last_beat_time for end in self.ends))

    def abandon(self) -> None:
        for end in self.ends:
            end.abandon()

    def enter_reset(self) -> None:
        for end in self.ends:
            end.rest()

    async def watch_reset(self, cycles: int) -> None:
        """Outputs must stop being valid: by the end of the reset, or for AXI-Stream soon after its start."""
        if "valid_in_reset" in self._bench.waived:
            return
        soon = min(cycles, math.ceil(_RESET_DELAY * self._bench.slowness))
        await wait_cycles(soon - 1)
        for cycle in range(soon, cycles + 1):
            await wait_cycles(1)
            for sink in self.sinks:
                is_high = str(sink.ports.valid.value) == "1"  # an unknown is the engine's to report
                is_due = sink.state.strict and (sink.is_axi or cycle == cycles)
                if is_high and is_due and not self._reset_fault:
                    self._reset_fault = CheckError(
                        f"the stream {sink.name} is valid during reset: {sink.ports.valid._name} is high "
                        f"after {cycle} cycles of it; {waiver_hint('valid_in_reset')}",
                        "protocol",
                    )

    def wake(self) -> None:
        for end in self.ends:
            end.state.resting = False

    async def leave_reset(self) -> None:
        self.wake()
        # AXI allows valid only after an edge out of reset. An input without valid is read at that very edge.
        if all(source.ports.valid is not None for source in self.sources):
            await wait_cycles(self._bench.slowness)

    async def _watch_handshakes(self) -> None:
        # An output comes first, since `ready` often follows it.
        while not (faulty := [end for end in (*self.sinks, *self.sources) if end.state.fault]):
            await self._news.value_change
        first = min(faulty, key=lambda end: end.state.fault_time)
        if first.state.fault == engine.OVERRUN:
            error = CheckError(first.overrun(), "protocol")
        elif isinstance(first, Sink) and first.state.fault != engine.UNKNOWN_BIT:
            error = CheckError(first.broken_rule(), "protocol")
        else:
            error = CheckError(first.unknown_bit(), UNKNOWN)
        self._bench.fail(error, _in_ps(first.state.fault_time))


def _in_ps(steps: int) -> int:
    return int(convert(steps, "step", to="ps"))
