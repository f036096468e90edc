"""Things out of the ordinary that are done to conv_accel. Each ends with a run of the job, which must be right."""

from collections.abc import Mapping

from convdv import BusError, CheckError, Scenario

from .encode import encode
from .illegal import illegal_setups, noisy_setup
from .races import AbortRace, SetupRace, StartRace, StatusRace
from .random_setups import RandomSetups
from .register_checks import bash_bits, check_access, expect_reset_values
from .scenario_base import PlannedScenario, require


class RegisterAccess(PlannedScenario):
    async def body(self) -> None:
        await self.reset()
        self.context.begin(extra_cycles=30_000)
        await expect_reset_values(self.host.registers, self.geometry)
        await check_access(self.host.registers, self.geometry, self.rng)
        await self._masked_interrupt()
        await self.run_afresh()

    async def _masked_interrupt(self) -> None:
        host, registers = self.host, self.host.registers
        await host.set_up(self.launches[0])
        await registers.write("interrupt", {"enable": 0})
        await host.start()
        require(bool((await registers.read("status"))["busy"]), "status.busy is low right after a start")
        while not (await registers.read("status"))["done"]:
            await self.harness.wait_cycles(200)
        require(not host.interrupts, "the interrupt is high though it is not enabled")
        await registers.write("status", {"done": 0})  # only a 1 clears
        await registers.write("interrupt", {"enable": 1})
        await host.finish()


class WalkingOne(PlannedScenario):
    async def body(self) -> None:
        await self.reset()
        self.context.begin(extra_cycles=200_000)
        await bash_bits(self.host.registers, self.geometry)
        await self.run_afresh()


class MidJobReset(PlannedScenario):
    async def body(self) -> None:
        await self.start_first()
        await self.harness.wait_cycles(int(self.rng.integers(int(self.launches[0].cycles))))
        await self.reset()
        await self.harness.wait_cycles(50)  # whatever the reset has missed gets time to reach the bus
        require(not any((await self.host.registers.read("status")).values()), "a reset leaves status flags set")
        await self.run_afresh()


class ErrorResponse(PlannedScenario):
    async def body(self) -> None:
        await self.start_first()
        await self.host.finish()
        clean, geometry, rng = self.harness.counters(), self.geometry, self.rng
        beats = clean.bytes_read // geometry.bus_bytes
        fewest_bursts = -(-clean.bytes_written // (geometry.bus_bytes * geometry.burst_beats))
        reads = bool(beats) and rng.random() < 0.5
        index = int(rng.integers(beats if reads else fewest_bursts))
        error = BusError("read" if reads else "write", index, "SLVERR" if rng.random() < 0.5 else "DECERR")

        self.context.begin(error)
        await self.host.start()
        await self.host.finish(f"{error.channel}_error")
        self.context.note(f"{error.channel}_{error.response}")
        await self.run_afresh()


class BrokenRules(PlannedScenario):
    async def body(self) -> None:
        host, launch = self.host, self.launches[0]
        self.context.begin(extra_cycles=20_000)
        self.harness.memory.forbid_writes()
        await host.set_up(launch)
        broken = illegal_setups(launch, encode(launch), self.geometry)
        for name, setup in [*broken, ("noise", noisy_setup(self.rng))]:
            await host.registers.update(setup)
            await host.start()
            try:
                await host.finish("bad_setup")
            except CheckError as error:
                raise CheckError(f"with {name}, {error}", error.kind) from None
            require(not self.harness.counters().bytes_read, f"with {name}, the device reads memory before it refuses")
        require(not await host.registers.read_word("cycles.stepping"), "a refused launch leaves an older one's cycles")
        await self.run_afresh()


class SecondStart(PlannedScenario):
    """The launch goes on with the set-up that it started with, whatever the registers hold by then."""

    async def body(self) -> None:
        await self.start_first()
        await self.host.start()
        await self.host.registers.update({"result.base": {"value": 0}, "schedule.rows": {"value": 0}})
        await self.host.finish("start_ignored")
        if self.launches[1:]:
            await self.host.run(self.launches[1:])


SCENARIOS: Mapping[str, type[Scenario]] = {
    "registers": RegisterAccess,
    "bit_bash": WalkingOne,
    "reset_mid_job": MidJobReset,
    "bus_error": ErrorResponse,
    "illegal_setup": BrokenRules,
    "start_while_busy": SecondStart,
    "start_race": StartRace,
    "status_race": StatusRace,
    "setup_race": SetupRace,
    "abort": AbortRace,
    "random_setups": RandomSetups,
}
