"""Aims register writes at one cycle of a launch. A first run, left alone, says how long the launch is.

A write's cycle counts from the start's own write, so the earliest is 1.
"""

from collections.abc import Collection
from typing import NamedTuple

from cocotb.triggers import Event

from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.host import require
from conv_accel_dv.driver.registers import ADDRESSES, FIELDS, REGISTER_BYTES, Values, word_of

from .base import PlannedScenario
from .illegal import noisy_setup

_CHANCE_OF_REFUSAL = 0.15  # a refused launch has its races too
_SCRAMBLE_CYCLES = 5_000  # to write every set-up register
_POLL_CYCLES = 40
_WRITE_CYCLES = 2  # from a write on the bus to its effect
_FIRST_CYCLES = 6  # the first cycles of a launch, in which it is captured and decoded, and may be refused


class _Write(NamedTuple):
    register: str
    values: Values


_FLAGS = [field.name for field in FIELDS["status"] if field.access == "W1C"]
_START = _Write("control", {"start": 1})
_ABORT = _Write("control", {"abort": 1})
_CLEAR = _Write("status", dict.fromkeys(_FLAGS, 1))


class _Outcome(NamedTuple):
    flags: set[str]
    cycles: int  # until the interrupt; 0 if there was none
    bytes_written: int
    memory: list[bytes]


class _Race(PlannedScenario):
    """Runs the job's first launch many times, each time with writes at other cycles.

    Attributes:
        setup: The launch's registers.
        alone: Its outcome when it is left alone.
        edge: The cycle of a status write that meets status.done as it is set. A start written then is the first to
            find the device idle, and an abort must come two cycles earlier to end the launch.
    """

    async def body(self) -> None:
        self.setup = encode(self.launches[0])
        if self.rng.random() < _CHANCE_OF_REFUSAL:
            self.setup["schedule.rows"] = {"value": 0}
        with self.harness.prompt_host():
            await self.launch()
            await self.harness.interrupt()
            self.alone = await self.outcome()
            self.edge = self.alone.cycles - _WRITE_CYCLES
            await self.race()
        await self.run_afresh()

    async def race(self) -> None:
        """Launch with each of the writes, and check what comes of them."""
        raise NotImplementedError

    def cycles_to_try(self, edge: int) -> list[int]:
        """Return one of the first few cycles, one anywhere, an edge with both its sides, and one near it."""
        early, anywhere, near = self.rng.integers([1, 1, edge - 8], [_FIRST_CYCLES + 1, edge + 2, edge + 4])
        return sorted({max(1, int(cycle)) for cycle in (early, anywhere, edge - 1, edge, edge + 1, near)})

    async def launch(self, masked: bool = False, abort: bool = False) -> None:
        """Start the launch, in cycle 0.

        Args:
            masked: Mask the interrupt. The harness then takes all launches for one, wherever a second may begin.
            abort: Set `abort` in the same write as `start`.
        """
        launch_cycles = int(self.launches[0].cycles * self.context.timing.slowdown)
        self.context.begin(extra_cycles=_SCRAMBLE_CYCLES + 2 * launch_cycles)
        await self.host.write_setup(self.setup, interrupt=not masked)
        await self.harness.wait_cycles(1)
        self._now = 0
        self._responses: list[Event] = []
        await self.write_at(0, _Write("control", {"start": 1, "abort": int(abort)}))

    async def write_at(self, cycle: int, write: _Write) -> None:
        """Write in this cycle. It does not wait for the response, so that another write can follow in the next."""
        await self.wait_until(cycle)
        data = word_of(write.register, write.values).to_bytes(REGISTER_BYTES, "little")
        self._responses.append(self.host.registers.bus.init_write(ADDRESSES[write.register], data))

    async def wait_until(self, cycle: int) -> None:
        """Wait for this cycle, unless it has passed."""
        await self.harness.wait_cycles(cycle - self._now)
        self._now = max(cycle, self._now)

    async def outcome(self, not_before: int = 0) -> _Outcome:
        """Wait until the device is idle, clear the status, and return what the launch has done."""
        await self.wait_until(not_before)
        for response in self._responses:
            await response.wait()
        await self.harness.wait_cycles(_WRITE_CYCLES)
        while "busy" in (flags := await self.host.status()):
            await self.harness.wait_cycles(_POLL_CYCLES)
        await self.host.registers.update({"interrupt": {"enable": 1}})
        await self.harness.wait_cycles(_WRITE_CYCLES)
        require(self.host.interrupts == ("done" in flags), "the interrupt does not follow status.done")
        await self.host.registers.write(_CLEAR.register, _CLEAR.values)
        counters = self.harness.counters()
        memory = [self.harness.memory.view(region).tobytes() for region in self.harness.memory.regions]
        return _Outcome(set(flags), counters.cycles, counters.bytes_written, memory)

    def expect_flags(self, after: str, outcome: _Outcome, flags: Collection[str]) -> None:
        """Require these status flags and no others. `after` names the writes, for the message."""
        shown, wanted = (", ".join(sorted(names)) or "nothing" for names in (outcome.flags, flags))
        require(shown == wanted, f"after {after}, status shows {shown} and not {wanted}")

    def expect_same_work(self, after: str, outcome: _Outcome, like: _Outcome) -> None:
        """Require the same writes to memory as in another outcome."""
        require(
            outcome.bytes_written == like.bytes_written,
            f"after {after}, {outcome.bytes_written:,} bytes are written and not {like.bytes_written:,}",
        )
        require(outcome.memory == like.memory, f"after {after}, the result is not that of a launch left alone")

    async def expect_undisturbed(self, after: str, flags: Collection[str] | None = None) -> None:
        """Wait for the launch, which must be like one left alone, to the cycle. Only its flags may be given anew."""
        outcome = await self.outcome(self.edge)
        require(bool(outcome.cycles), f"after {after}, the interrupt is lost")
        self.expect_flags(after, outcome, self.alone.flags if flags is None else flags)
        self.expect_same_work(after, outcome, self.alone)
        require(outcome.cycles == self.alone.cycles, f"after {after}, the launch takes {outcome.cycles:,} cycles")

    def describe(self, write: str, cycle: int) -> str:
        """Return words for a write in a cycle."""
        return f"{write} in cycle {cycle:,} of a launch of {self.alone.cycles:,}"


class StartRace(_Race):
    """Checks that a second start is either ignored and flagged, or launches again."""

    async def race(self) -> None:
        well_after_the_end = self.edge + 20
        twice = await self._start_at(well_after_the_end)
        require(twice.bytes_written == 2 * self.alone.bytes_written, "a start after a launch does not launch again")
        for cycle in self.cycles_to_try(self.edge):
            outcome = await self._start_at(cycle)
            after = self.describe("a start", cycle)
            if cycle < self.edge:
                self.expect_flags(after, outcome, self.alone.flags | {"start_ignored"})
                self.expect_same_work(after, outcome, self.alone)
            else:
                self.expect_flags(after, outcome, self.alone.flags)
                self.expect_same_work(after, outcome, twice)

    async def _start_at(self, cycle: int) -> _Outcome:
        await self.launch(masked=True)
        await self.write_at(cycle, _START)
        launches = 1 if cycle < self.edge else 2
        return await self.outcome(launches * self.edge)


class StatusRace(_Race):
    """Checks that a write clears only flags that were set before it, and only those that it names."""

    async def race(self) -> None:
        for cycle in self.cycles_to_try(self.edge):
            named = {flag for flag in _FLAGS if cycle == self.edge or self.rng.random() < 0.7}
            await self.launch()
            await self.write_at(cycle, _Write("status", dict.fromkeys(named, 1)))
            left = self.alone.flags - named if cycle > self.edge else self.alone.flags
            await self.expect_undisturbed(self.describe("a status write", cycle), left)
        if self.edge > _FIRST_CYCLES + 2 * _WRITE_CYCLES:
            await self._clear_after_an_ignored_start()

    async def _clear_after_an_ignored_start(self) -> None:
        cycle = int(self.rng.integers(_FIRST_CYCLES, self.edge - _WRITE_CYCLES))
        gap = int(self.rng.integers(1, 3))
        await self.launch()
        await self.write_at(cycle, _START)
        await self.write_at(cycle + gap, _CLEAR)
        # With a gap of 1, the write meets start_ignored as that is set, and so does not clear it.
        flags = self.alone.flags | {"start_ignored"} if gap == 1 else self.alone.flags
        await self.expect_undisturbed(f"{self.describe('a start', cycle)} and a status write {gap} later", flags)


class SetupRace(_Race):
    """Checks that a launch keeps the set-up that it started with."""

    async def race(self) -> None:
        noise = noisy_setup(self.rng)
        for cycle in (1, *self.cycles_to_try(self.edge)[:3]):
            register = str(self.rng.choice(list(self.setup)))
            await self.launch()
            await self.write_at(cycle, _Write(register, noise[register]))
            await self.expect_undisturbed(self.describe(f"a write to {register}", cycle))

        writes = [_Write(register, noise[register]) for register in map(str, self.rng.permutation(list(noise)))]
        writes.insert(int(self.rng.integers(len(writes))), _START)
        # The operation has no groups and goes first, so a start that finds the device idle is refused.
        writes.insert(0, _Write("schedule.operation", noise["schedule.operation"]))
        await self.launch(masked=True)
        for write in writes:
            await self.write_at(1, write)
        outcome = await self.outcome()
        after = "new values in every set-up register, and a start among them"
        verdict = "start_ignored" if "start_ignored" in outcome.flags else "bad_setup"
        self.expect_flags(after, outcome, self.alone.flags | {verdict})
        self.expect_same_work(after, outcome, self.alone)


class AbortRace(_Race):
    """Checks that an abort ends the launch and leaves nothing behind, or comes too late and does nothing."""

    async def race(self) -> None:
        last = self.edge - 2  # the last cycle in which an abort is in time
        await self.launch(abort=True)
        await self.expect_undisturbed("an abort along with the start")
        cycles = self.cycles_to_try(last)
        in_the_second_half = int(self.rng.integers(last // 2, last)) + 1
        for cycle in cycles:
            if cycle <= last:
                await self._abort_in_time(cycle)
            else:
                await self._abort_too_late(cycle)
        aborted = await self._abort_in_time(in_the_second_half)
        await self._clear_as_an_abort_ends(in_the_second_half, aborted)

    async def _abort_too_late(self, cycle: int) -> None:
        await self.launch()
        await self.write_at(cycle, _ABORT)
        await self.expect_undisturbed(self.describe("an abort", cycle))

    async def _abort_in_time(self, cycle: int) -> _Outcome:
        """Abort a launch, check that the next is undisturbed, and return the outcome of the aborted one."""
        after = self.describe("an abort", cycle)
        await self.launch()
        await self.write_at(cycle, _ABORT)
        await self.wait_until(cycle + 5)  # by then the datapath is in reset
        before = self.harness.counters()
        outcome = await self.outcome()
        self.expect_flags(after, outcome, {"done", "aborted"})
        # One read's address may be on offer, and the write queue may be full.
        now = self.harness.counters()
        burst_bytes = self.geometry.burst_beats * self.geometry.bus_bytes
        queued_bytes = 2 * burst_bytes + 2 * self.geometry.bus_bytes
        require(now.bytes_read - before.bytes_read <= burst_bytes, f"after {after}, the device goes on reading")
        require(now.bytes_written - before.bytes_written <= queued_bytes, f"after {after}, the device goes on writing")

        await self.launch()
        await self.expect_undisturbed(f"{after} and a new start")
        return outcome

    async def _clear_as_an_abort_ends(self, cycle: int, aborted: _Outcome) -> None:
        edge = aborted.cycles - _WRITE_CYCLES
        if _FIRST_CYCLES <= cycle < edge:
            await self.launch()
            await self.write_at(cycle, _ABORT)
            await self.write_at(edge, _CLEAR)
            after = f"{self.describe('an abort', cycle)} and a status write as it ends"
            self.expect_flags(after, await self.outcome(), aborted.flags)
