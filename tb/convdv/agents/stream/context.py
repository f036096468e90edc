"""A job on a streaming device: its stalls, its watchdog and what it counts."""

from collections import Counter
from collections.abc import Awaitable, Iterator
from inspect import isawaitable
from typing import Any, NoReturn

import numpy as np
from cocotb.triggers import SimTimeoutError, Timer, select, with_timeout

from convdv.agents.watchdog import cycle_budget, idle_limit
from convdv.core.cases import Case
from convdv.core.errors import CheckError
from convdv.core.results import UNKNOWN
from convdv.device.streaming import Pauses, StreamingDevice
from convdv.harness import CLOCK_PERIOD_PS

from .bench import Bench, now_ps, wait_cycles
from .shared_pauses import shared_pauses

_SCENARIO_RUNS = 4  # that a scenario's budget allows for


class StreamContext:
    """What a scenario works with."""

    wait_cycles = staticmethod(wait_cycles)

    def __init__(self, case: Case, device: StreamingDevice, bench: Bench) -> None:
        self.case, self.job, self._device, self._bench = case, case.job, device, bench
        self.rng = np.random.default_rng(case.conditions.seed)
        self.events: set[str] = set()  # for coverage
        self.start_ps = now_ps()
        self.returned: Any = None  # by the last run, if it has ended
        self.returned_ps: int | None = None
        timing, (inputs, outputs, self._stream_rng) = case.conditions.timing, self.rng.spawn(3)
        self._drawn = Counter[tuple[str, bool]]()
        self._pauses = Pauses(
            self._counted("input", shared_pauses(timing.r, inputs, now_ps)),
            self._counted("output", shared_pauses(timing.w, outputs, now_ps)),
        )
        runs = _SCENARIO_RUNS if case.conditions.scenario else 1
        rests = runs * max((sink.quiet or 0 for sink in bench.sinks), default=0)
        self._budget = int((runs * cycle_budget(device, case) + rests) * bench.slowness)
        self._idle_limit = int((idle_limit(device, case) + rests) * bench.slowness)

    async def run(self) -> None:
        """The adapter's `run`. The result of the last one is checked."""
        self.returned = self.returned_ps = None
        inputs = {name: values.copy() for name, values in self.case.inputs.items()}  # the reference needs them unspoilt
        for sink in self._bench.sinks:
            sink.forget_sides()
        running = self._device.run(self.job, inputs, self._pauses)
        assert isawaitable(running), "its run must be an `async def`"
        self.returned = await running
        self.returned_ps = now_ps()
        for sink in self._bench.sinks:
            sink.require_sides_seen()

    async def reset(self) -> None:
        """Drops all beats, and resets the device."""
        await self._bench.reset()
        self._bench.check_resets()

    def note(self, event: str) -> None:
        """For coverage."""
        self.events.add(event)

    def begin(self) -> None:
        self._bench.begin(self.case.conditions.timing, self._stream_rng)

    async def watched(self, work: Awaitable[None]) -> None:
        """Does the job's work and drains the streams, unless it hangs or breaks a handshake."""
        uses = self._bench.unknown_uses
        try:
            await select(uses.happened.wait(), self._watched(work))
        except Exception:  # what follows from taking an unknown for 0 is not the fault
            if not uses.first:
                raise
        if uses.first:
            self._fail(uses.first[0], UNKNOWN, uses.first[1])

    async def _watched(self, work: Awaitable[None]) -> None:
        if self._bench.ends:
            await select(self._watch_handshakes(), self._watch_progress(), self._drained(work))
        else:
            try:
                await with_timeout(_awaited(work), self._budget * CLOCK_PERIOD_PS, "ps")
            except SimTimeoutError:
                raise CheckError(f"hang: the job is over its budget of {self._budget:,} cycles", "hang") from None

    async def stay_quiet(self, cycles: int) -> None:
        """Let that many cycles pass after the job, in which no output may give a beat."""
        waiting = self._bench.expect_no_beats(cycles, "in the long quiet period after the job")
        try:
            await select(self._watch_handshakes(), waiting)
        except CheckError as error:
            error.cycle = error.cycle or self.cycle(self._bench.last_beat_ps())
            raise

    def cycle(self, time_ps: int) -> int:
        return max(0, time_ps - self.start_ps) // CLOCK_PERIOD_PS

    def stall_metrics(self) -> dict[str, int]:
        timing, metrics = self.case.conditions.timing, {}
        for side, stall, ends in (("input", timing.r, self._bench.sources), ("output", timing.w, self._bench.sinks)):
            metrics[f"stalled_{side}s"] = self._drawn[side, True] + sum(end.state.stalled for end in ends)
            if stall.chance and not (ends or self._drawn[side, True] or self._drawn[side, False]):
                metrics["ignored_pauses"] = metrics[f"ignored_{side}s"] = 1
        return metrics

    def _counted(self, side: str, pauses: Iterator[bool]) -> Iterator[bool]:
        for pause in pauses:
            self._drawn[side, bool(pause)] += 1
            yield pause

    async def _drained(self, work: Awaitable[None]) -> None:
        await work
        await self._bench.drain()

    async def _watch_handshakes(self) -> NoReturn:
        self._fail(*await self._bench.broken_handshake())

    def _fail(self, message: str, kind: str, time_ps: int) -> NoReturn:
        cycle = self.cycle(time_ps)
        raise CheckError(message + f" at cycle {cycle:,}" * (kind == UNKNOWN), kind, cycle)

    async def _watch_progress(self) -> NoReturn:
        while True:
            last = self.cycle(self._bench.last_beat_ps())
            if (left := min(self._budget, last + self._idle_limit) - self.cycle(now_ps())) <= 0:
                break
            await Timer(left * CLOCK_PERIOD_PS, "ps")
        cause = f"no beat has passed for {self._idle_limit:,} cycles"
        if last + self._idle_limit > self._budget:
            cause = f"the job is over its budget of {self._budget:,} cycles"
        raise CheckError(f"hang: {cause}; {self._bench.progress()}", "hang", last)


async def _awaited(work: Awaitable[None]) -> None:
    await work
