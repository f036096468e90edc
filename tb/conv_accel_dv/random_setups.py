"""Whatever its registers hold, the device refuses the launch, or makes progress and can be aborted."""

import numpy as np
from cocotb.triggers import select

from convdv import CheckError

from .encode import SETUP_FIELDS, Setup, encode
from .scenario_base import PlannedScenario, require

_SETUPS = 10
_POLL = 100


def mutated(setup: Setup, rng: np.random.Generator) -> Setup:
    """With one to many fields changed."""
    every = [(path, name, width) for path, fields in SETUP_FIELDS.items() for name, width, *_ in fields]
    # These steer the stages, where the others mostly move addresses.
    steering = [it for it in every if it[0].startswith("schedule") or it[0].endswith(("format", "lanes", "live_cols"))]
    setup, count = dict(setup), int(rng.choice([1, 1, 1, 2, 2, 3, 5, 12, 30]))
    for _ in range(count):
        fields = steering if rng.random() < 1.5 / (count + 1) else every
        register, name, width = fields[int(rng.integers(len(fields)))]
        old = setup[register][name]
        choices = [old ^ 1 << int(rng.integers(width)), old + 1, old - 1, 2 * old, int(rng.integers(1 << width))]
        new = int(rng.choice([*choices, int(rng.integers(9)), -1]))
        if register.endswith(("base", "jump", "wrap")) and rng.random() < 1 - 0.3 / count:
            new = new & ~3 | old & 3  # or most would be refused as misaligned
        setup[register] = {**setup[register], name: new % (1 << width)}
    return setup


class RandomSetups(PlannedScenario):
    """Each set-up is a mutation of the last one that was accepted, so they stray ever further from a sound one."""

    async def body(self) -> None:
        resets = {register: {it[0]: it[5] for it in fields} for register, fields in SETUP_FIELDS.items()}
        planned = encode(self.launches[0])
        sound: Setup = {register: {**fields, **planned.get(register, {})} for register, fields in resets.items()}
        accepted = sound
        for _ in range(_SETUPS):
            setup = mutated(accepted, self.rng)
            changes = ", ".join(
                f"{register}.{name} = {setup[register][name]:#x}"
                for register, fields in resets.items()
                for name in fields
                if setup[register][name] != sound[register][name]
            )
            print(f"set-up: {changes}", flush=True)  # into the log, since a failed assertion ends the process
            try:
                ending = await self._launch(setup)
            except CheckError as error:
                raise CheckError(f"{error}, with {changes}", error.kind) from None
            print(f"the launch is {ending}")
            accepted = accepted if ending == "refused" else setup
        await self.run_afresh()

    async def _launch(self, setup: Setup) -> str:
        host, harness, conditions = self.host, self.harness, self.context.case.conditions
        geometry, timing = self.geometry, self.context.timing
        # Buffers may fill with padding, a byte a cycle, while nothing shows outside.
        patience = 4 * (geometry.rows * geometry.row_words + geometry.cols * geometry.col_words)
        patience += 1000 + 4 * timing.longest_wait
        running_time = int(self.rng.uniform(0.5, 2) * min(self.launches[0].cycles * timing.slowdown, 3000)) + 50
        budget = running_time + patience + 10_000 * timing.host_slowdown + 1000 * timing.longest_wait
        self.context.begin()
        harness.begin_job(timing, conditions.seed, budget, budget)  # an endless launch may leave the bus idle
        harness.memory.allow_any_access()
        await host.registers.update({"interrupt": {"enable": 1}} | setup)
        await host.start()

        if await self._ends_within(running_time):
            if refused := (await host.registers.read("status"))["bad_setup"]:
                seen = harness.counters()
                require(not (seen.bytes_read or seen.bytes_written), "the device uses memory before it refuses")
            await host.finish(*["bad_setup"] * refused)
            return "refused" if refused else "finished"

        before, since = await self._progress(), harness.cycle
        while not await self._ends_within(_POLL) and await self._progress() == before:
            if harness.cycle - since > patience:
                raise CheckError(f"the launch makes no progress for {patience:,} cycles", "hang")
        await host.registers.write("control", {"abort": 1})
        await harness.interrupt()
        await host.finish(*["aborted"] * (await host.registers.read("status"))["aborted"])  # it may just have ended
        return "aborted"

    async def _ends_within(self, cycles: int) -> bool:
        await select(self.harness.interrupt(), self.harness.wait_cycles(cycles))
        return self.host.interrupts

    async def _progress(self) -> tuple[int, ...]:
        seen = self.harness.counters()
        return seen.bytes_read, seen.bytes_written, await self.host.registers.read_word("cycles.stepping")
