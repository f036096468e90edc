"""Register writes that are aimed at one cycle of a launch. A first run, left alone, says how long the launch is.

A write's cycle counts from the start's own write, so the earliest is 1.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from .encode import encode
from .illegal import noisy_setup
from .register_table import REGISTERS
from .scenario_base import PlannedScenario, require

_FLAGS = [name for name, _, _, access, *_ in REGISTERS["status"][1] if access == "W1C"]
_START, _ABORT, _CLEAR = ("control", {"start": 1}), ("control", {"abort": 1}), ("status", dict.fromkeys(_FLAGS, 1))
_TO_SCRAMBLE = 5_000  # cycles
_POLL = 40


class _Outcome(NamedTuple):
    flags: set[str]
    cycles: int  # until the interrupt; 0 if there was none
    bytes_written: int
    memory: list[bytes]


class _Race(PlannedScenario):
    """`self.edge` is the cycle of a status write that meets status.done as it is set. A start written then is the
    first to find the device idle, and an abort must come two cycles earlier to end the launch.
    """

    async def body(self) -> None:
        self.setup = encode(self.launches[0])
        if self.rng.random() < 0.15:  # a refused launch has its races too
            self.setup = self.setup | {"schedule.rows": {"value": 0}}
        with self.harness.prompt_host():
            await self.launch()
            await self.harness.interrupt()
            self.alone = await self.outcome()
            self.edge = self.alone.cycles - 2
            await self.race()
        await self.run_afresh()

    async def race(self) -> None:
        raise NotImplementedError

    def cycles_to_try(self, edge: int) -> list[int]:
        """One of the first few, one anywhere, both sides of the edge, and one near it."""
        first, anywhere, near = self.rng.integers([1, 1, edge - 8], [7, edge + 2, edge + 4])
        return sorted({max(1, int(cycle)) for cycle in (first, anywhere, edge - 1, edge, edge + 1, near)})

    async def launch(self, masked: bool = False, abort: bool = False) -> None:
        """While the interrupt is masked, the harness takes all launches for one, wherever a second may begin."""
        self.context.begin(extra_cycles=_TO_SCRAMBLE + 2 * int(self.launches[0].cycles * self._slowdown))
        await self.host.registers.update({"interrupt": {"enable": int(not masked)}} | self.setup)
        await self.harness.wait_cycles(1)
        self._now, self._writes = 0, list[Any]()
        await self.write_at(0, "control", {"start": 1, "abort": int(abort)})

    async def write_at(self, cycle: int, register: str, fields: dict[str, int]) -> None:
        """It does not wait for the response, so that the next write can follow in the next cycle."""
        await self.wait_until(cycle)
        address, layout = REGISTERS[register]
        word = sum(fields.get(name, 0) << position for name, _, position, *_ in layout)
        self._writes.append(self.host.registers.bus.init_write(address, word.to_bytes(4, "little")))

    async def wait_until(self, cycle: int) -> None:
        await self.harness.wait_cycles(cycle - self._now)
        self._now = max(cycle, self._now)

    async def outcome(self, not_before: int = 0) -> _Outcome:
        """Waits until the device is idle, and clears the status."""
        registers = self.host.registers
        await self.wait_until(not_before)
        for write in self._writes:
            await write.wait()
        await self.harness.wait_cycles(2)
        while (status := await registers.read("status"))["busy"]:
            await self.harness.wait_cycles(_POLL)
        await registers.update({"interrupt": {"enable": 1}})
        await self.harness.wait_cycles(2)
        require(self.host.interrupts == bool(status["done"]), "the interrupt does not follow status.done")
        await registers.write(*_CLEAR)
        seen, memory = self.harness.counters(), self.harness.memory
        flags = {name for name in _FLAGS if status[name]}
        return _Outcome(flags, seen.cycles, seen.bytes_written, [memory.view(it).tobytes() for it in memory.regions])

    def expect_flags(self, after: str, outcome: _Outcome, flags: Collection[str]) -> None:
        shown, wanted = (", ".join(sorted(names)) or "nothing" for names in (outcome.flags, flags))
        require(shown == wanted, f"after {after}, status shows {shown} and not {wanted}")

    def expect_same_work(self, after: str, outcome: _Outcome, like: _Outcome) -> None:
        require(
            outcome.bytes_written == like.bytes_written,
            f"after {after}, {outcome.bytes_written:,} bytes are written and not {like.bytes_written:,}",
        )
        require(outcome.memory == like.memory, f"after {after}, the result is not that of a launch left alone")

    def expect_undisturbed(self, after: str, outcome: _Outcome, flags: Collection[str]) -> None:
        require(bool(outcome.cycles), f"after {after}, the interrupt is lost")
        self.expect_flags(after, outcome, flags)
        self.expect_same_work(after, outcome, self.alone)
        require(outcome.cycles == self.alone.cycles, f"after {after}, the launch takes {outcome.cycles:,} cycles")

    def at(self, what: str, cycle: int) -> str:
        return f"{what} in cycle {cycle:,} of a launch of {self.alone.cycles:,}"

    @property
    def _slowdown(self) -> float:
        return float(self.context.timing.slowdown)


class StartRace(_Race):
    """A second start is either ignored and flagged, or launches again."""

    async def race(self) -> None:
        twice = await self._start_at(self.edge + 20)
        require(twice.bytes_written == 2 * self.alone.bytes_written, "a start after a launch does not launch again")
        for cycle in self.cycles_to_try(self.edge):
            outcome, after, ignored = await self._start_at(cycle), self.at("a start", cycle), cycle < self.edge
            self.expect_flags(after, outcome, self.alone.flags | ({"start_ignored"} if ignored else set()))
            self.expect_same_work(after, outcome, self.alone if ignored else twice)

    async def _start_at(self, cycle: int) -> _Outcome:
        await self.launch(masked=True)
        await self.write_at(cycle, *_START)
        return await self.outcome(self.edge * (1 if cycle < self.edge else 2))


class StatusRace(_Race):
    """A write clears only flags that were set before it, and only those that it names."""

    async def race(self) -> None:
        for cycle in self.cycles_to_try(self.edge):
            named = {name for name in _FLAGS if cycle == self.edge or self.rng.random() < 0.7}
            await self.launch()
            await self.write_at(cycle, "status", dict.fromkeys(named, 1))
            left = self.alone.flags - named if cycle > self.edge else self.alone.flags
            self.expect_undisturbed(self.at("a status write", cycle), await self.outcome(self.edge), left)
        if self.edge > 10:
            cycle, gap = int(self.rng.integers(6, self.edge - 2)), int(self.rng.integers(1, 3))
            await self.launch()
            await self.write_at(cycle, *_START)
            await self.write_at(cycle + gap, *_CLEAR)  # with a gap of 1, it meets start_ignored as that is set
            after = f"{self.at('a start', cycle)} and a status write {gap} later"
            flags = self.alone.flags | ({"start_ignored"} if gap == 1 else set())
            self.expect_undisturbed(after, await self.outcome(self.edge), flags)


class SetupRace(_Race):
    """A launch keeps the set-up that it started with."""

    async def race(self) -> None:
        noise = noisy_setup(self.rng)
        for cycle in (1, *self.cycles_to_try(self.edge)[:3]):
            register = str(self.rng.choice(list(self.setup)))
            await self.launch()
            await self.write_at(cycle, register, noise[register])
            after = self.at(f"a write to {register}", cycle)
            self.expect_undisturbed(after, await self.outcome(self.edge), self.alone.flags)

        # The operation has no groups and goes first, so a start that finds the device idle is refused.
        writes = [(register, noise[register]) for register in map(str, self.rng.permutation(list(noise)))]
        writes.insert(int(self.rng.integers(len(writes))), _START)
        await self.launch(masked=True)
        for write in (("schedule.operation", noise["schedule.operation"]), *writes):
            await self.write_at(1, *write)
        outcome, after = await self.outcome(), "new values in every set-up register, and a start among them"
        verdict = "start_ignored" if "start_ignored" in outcome.flags else "bad_setup"
        self.expect_flags(after, outcome, self.alone.flags | {verdict})
        self.expect_same_work(after, outcome, self.alone)


class AbortRace(_Race):
    """An abort ends the launch and leaves nothing behind, or comes too late and does nothing."""

    async def race(self) -> None:
        last = self.edge - 2
        await self.launch(abort=True)
        self.expect_undisturbed("an abort along with the start", await self.outcome(self.edge), self.alone.flags)
        for cycle in (*self.cycles_to_try(last), int(self.rng.integers(last // 2, last)) + 1):
            after = self.at("an abort", cycle)
            if cycle > last:
                await self.launch()
                await self.write_at(cycle, *_ABORT)
                self.expect_undisturbed(after, await self.outcome(self.edge), self.alone.flags)
                continue
            aborted = await self._abort_at(cycle, after)
            await self.launch()
            self.expect_undisturbed(f"{after} and a new start", await self.outcome(self.edge), self.alone.flags)
        if aborted.cycles - 2 > cycle > 5:
            await self.launch()
            await self.write_at(cycle, *_ABORT)
            await self.write_at(aborted.cycles - 2, *_CLEAR)
            self.expect_flags(f"{after} and a status write as it ends", await self.outcome(), aborted.flags)

    async def _abort_at(self, cycle: int, after: str) -> _Outcome:
        await self.launch()
        await self.write_at(cycle, *_ABORT)
        await self.wait_until(cycle + 5)
        before, outcome = self.harness.counters(), await self.outcome()
        self.expect_flags(after, outcome, {"done", "aborted"})
        # One read's address may be on offer, and the write queue may be full.
        seen, burst = self.harness.counters(), self.geometry.burst_beats * self.geometry.bus_bytes
        require(seen.bytes_read - before.bytes_read <= burst, f"after {after}, the device goes on reading")
        queued = 2 * burst + 2 * self.geometry.bus_bytes
        require(seen.bytes_written - before.bytes_written <= queued, f"after {after}, the device goes on writing")
        return outcome
