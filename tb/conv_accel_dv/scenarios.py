"""Things out of the ordinary that are done to conv_accel. Each ends with a run of the job, which must be right."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from convdv.agents.memory.context import JobContext
from convdv.core.errors import CheckError
from convdv.core.timing import BusError

from .configs import Geometry
from .encode import encode
from .host import Host
from .illegal import illegal_setups, noisy_setup
from .launch import Launch
from .register_checks import bash_bits, check_access, expect_reset_values


class Scene(NamedTuple):
    context: JobContext
    host: Host
    launches: list[Launch]
    geometry: Geometry

    async def reset(self) -> None:
        await self.context.harness.reset(int(self.context.rng.integers(1, 5)))
        self.host.registers.model.reset()

    async def start_first(self) -> None:
        await self.host.set_up(self.launches[0])
        await self.host.start()

    async def run_afresh(self) -> None:
        self.context.begin()
        await self.host.run(self.launches)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise, "device_error")


async def _registers(scene: Scene) -> None:
    await scene.reset()
    scene.context.begin(extra_cycles=20_000)
    await expect_reset_values(scene.host.registers, scene.geometry)
    await check_access(scene.host.registers, scene.geometry, scene.context.rng)
    await _masked_interrupt(scene)
    await scene.run_afresh()


async def _masked_interrupt(scene: Scene) -> None:
    host, registers = scene.host, scene.host.registers
    await host.set_up(scene.launches[0])
    await registers.write("interrupt", {"enable": 0})
    await host.start()
    _require(bool((await registers.read("status"))["busy"]), "status.busy is low right after a start")
    while not (await registers.read("status"))["done"]:
        await scene.context.harness.wait_cycles(200)
    _require(not host.interrupts, "the interrupt is high though it is not enabled")
    await registers.write("status", {"done": 0})  # only a 1 clears
    await registers.write("interrupt", {"enable": 1})
    await host.finish()


async def _bit_bash(scene: Scene) -> None:
    await scene.reset()
    scene.context.begin(extra_cycles=200_000)
    await bash_bits(scene.host.registers, scene.geometry)
    await scene.run_afresh()


async def _reset_mid_job(scene: Scene) -> None:
    await scene.start_first()
    await scene.context.harness.wait_cycles(int(scene.context.rng.integers(int(scene.launches[0].cycles))))
    await scene.reset()
    await scene.context.harness.wait_cycles(50)  # whatever the reset has missed gets time to reach the bus
    _require(not any((await scene.host.registers.read("status")).values()), "a reset leaves status flags set")
    await scene.run_afresh()


async def _bus_error(scene: Scene) -> None:
    context, geometry = scene.context, scene.geometry
    await scene.start_first()
    await scene.host.finish()
    clean = context.harness.counters()
    beats = clean.bytes_read // geometry.bus_bytes
    fewest_bursts = -(-clean.bytes_written // (geometry.bus_bytes * geometry.burst_beats))
    reads = bool(beats) and context.rng.random() < 0.5
    index = int(context.rng.integers(beats if reads else fewest_bursts))
    error = BusError("read" if reads else "write", index, "SLVERR" if context.rng.random() < 0.5 else "DECERR")

    context.begin(error)
    await scene.host.start()
    await scene.host.finish(f"{error.channel}_error")
    context.note(f"{error.channel}_{error.response}")
    await scene.run_afresh()


async def _illegal_setup(scene: Scene) -> None:
    context, host, launch = scene.context, scene.host, scene.launches[0]
    context.begin(extra_cycles=20_000)
    context.harness.memory.forbid_writes()
    await host.set_up(launch)
    for name, setup in [*illegal_setups(launch, encode(launch), scene.geometry), ("noise", noisy_setup(context.rng))]:
        await host.registers.update(setup)
        await host.start()
        try:
            await host.finish("bad_setup")
        except CheckError as error:
            raise CheckError(f"with {name}, {error}", error.kind) from None
        _require(not context.harness.counters().bytes_read, f"with {name}, the device reads memory before it refuses")
    await scene.run_afresh()


async def _start_while_busy(scene: Scene) -> None:
    """The launch goes on with the set-up that it started with, whatever the registers hold by then."""
    await scene.start_first()
    await scene.host.start()
    await scene.host.registers.update({"result.base": {"value": 0}, "schedule.rows": {"value": 0}})
    await scene.host.finish("start_ignored")
    if scene.launches[1:]:
        await scene.host.run(scene.launches[1:])


SCENARIOS: Mapping[str, Callable[[Scene], Awaitable[None]]] = {
    "registers": _registers,
    "bit_bash": _bit_bash,
    "reset_mid_job": _reset_mid_job,
    "bus_error": _bus_error,
    "illegal_setup": _illegal_setup,
    "start_while_busy": _start_while_busy,
}
