"""Checks that, whatever its registers hold, the device refuses the launch, or makes progress and can be aborted."""

from typing import Literal

import numpy as np
from cocotb.triggers import select

from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.host import require
from conv_accel_dv.driver.registers import SETUP_FIELDS, Setup
from conv_accel_dv.driver.views import WORD_BYTES
from convdv import CheckError

from .base import PlannedScenario

_SETUPS = 10  # for each job
_CHANGED_FIELDS = (1, 1, 1, 2, 2, 3, 5, 12, 30)
_LARGEST_SMALL_VALUE = 8
_OFFSET_BITS = WORD_BYTES - 1
_POLL_CYCLES = 100
_LONGEST_RUN = 3000  # cycles, roughly, that a launch gets before it is aborted

_ALL_FIELDS = [(path, field) for path, fields in SETUP_FIELDS.items() for field in fields]
# These steer the stages, where the others mostly move addresses.
_STEERING_FIELDS = [
    (path, field)
    for path, field in _ALL_FIELDS
    if path.startswith("schedule") or path.endswith(("format", "lanes", "live_cols"))
]


def mutated(setup: Setup, rng: np.random.Generator) -> Setup:
    """Return a copy of the set-up with one to many fields changed."""
    setup = dict(setup)
    changes = int(rng.choice(_CHANGED_FIELDS))
    # About one change is to a steering field, and few misalign an address, or nearly all set-ups would be refused.
    chance_of_steering = 1.5 / (changes + 1)
    chance_of_alignment = 1 - 0.3 / changes
    for _ in range(changes):
        fields = _STEERING_FIELDS if rng.random() < chance_of_steering else _ALL_FIELDS
        path, field = fields[int(rng.integers(len(fields)))]
        old = setup[path][field.name]
        one_bit_flipped = old ^ (1 << int(rng.integers(field.width)))
        any_value = int(rng.integers(1 << field.width))
        small_value = int(rng.integers(_LARGEST_SMALL_VALUE + 1))
        new = int(rng.choice([one_bit_flipped, old + 1, old - 1, 2 * old, any_value, small_value, -1]))
        if path.endswith(("base", "jump", "wrap")) and rng.random() < chance_of_alignment:
            new = (new & ~_OFFSET_BITS) | (old & _OFFSET_BITS)
        setup[path] = setup[path] | {field.name: new % (1 << field.width)}
    return setup


class RandomSetups(PlannedScenario):
    """Launches mutations of the last set-up that was accepted, so they stray ever further from a sound one."""

    async def body(self) -> None:
        planned = encode(self.launches[0])
        sound = {
            path: {field.name: field.reset for field in fields} | planned.get(path, {})
            for path, fields in SETUP_FIELDS.items()
        }
        accepted = sound
        for _ in range(_SETUPS):
            setup = mutated(accepted, self.rng)
            changes = ", ".join(
                f"{path}.{field.name} = {setup[path][field.name]:#x}"
                for path, field in _ALL_FIELDS
                if setup[path][field.name] != sound[path][field.name]
            )
            print(f"set-up: {changes}", flush=True)  # into the log, since a failed assertion ends the process
            try:
                ending = await self._launch(setup)
            except CheckError as error:
                raise CheckError(f"{error}, with {changes}", error.kind) from None
            print(f"the launch is {ending}")
            if ending != "refused":
                accepted = setup
        await self.run_afresh()

    async def _launch(self, setup: Setup) -> Literal["refused", "finished", "aborted"]:
        """Start the device on any set-up, and return how the launch has ended."""
        timing = self.context.timing
        expected = min(self.launches[0].cycles * timing.slowdown, _LONGEST_RUN)
        running_time = int(self.rng.uniform(0.5, 2) * expected) + 50
        # Buffers may fill with padding, a byte a cycle, while nothing shows outside.
        buffer_words = self.geometry.rows * self.geometry.row_words + self.geometry.cols * self.geometry.col_words
        patience = WORD_BYTES * buffer_words + 1000 + 4 * timing.longest_wait
        register_time = 10_000 * timing.host_slowdown
        abort_time = 1000 * timing.longest_wait
        budget = running_time + patience + register_time + abort_time

        self.context.begin()
        # The idle limit is the whole budget, since an endless launch may leave the bus idle.
        self.harness.begin_job(timing, self.context.case.conditions.seed, budget, budget)
        self.harness.memory.allow_any_access()
        await self.host.write_setup(setup)
        await self.host.start()

        if not await self._ends_within(running_time):
            await self._expect_progress(patience)
            await self._abort()
            return "aborted"
        if "bad_setup" not in await self.host.status():
            await self.host.finish()
            return "finished"
        counters = self.harness.counters()
        require(not (counters.bytes_read or counters.bytes_written), "the device uses memory before it refuses")
        await self.host.finish("bad_setup")
        return "refused"

    async def _ends_within(self, cycles: int) -> bool:
        await select(self.harness.interrupt(), self.harness.wait_cycles(cycles))
        return self.host.interrupts

    async def _expect_progress(self, patience: int) -> None:
        before = await self._progress()
        since = self.harness.cycle
        while not await self._ends_within(_POLL_CYCLES) and await self._progress() == before:
            if self.harness.cycle - since > patience:
                raise CheckError(f"the launch makes no progress for {patience:,} cycles", "hang")

    async def _progress(self) -> tuple[int, int, int]:
        counters = self.harness.counters()
        return counters.bytes_read, counters.bytes_written, await self.host.registers.read_word("cycles.stepping")

    async def _abort(self) -> None:
        await self.host.registers.write("control", {"abort": 1})
        await self.harness.interrupt()
        if "aborted" in await self.host.status():
            await self.host.finish("aborted")
        else:  # it had just ended
            await self.host.finish()
