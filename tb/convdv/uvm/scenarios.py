"""The scenarios that convdv has of its own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cocotb.triggers import select

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.device.base import ports_of
from convdv.ports.clock import now_ps
from convdv.ports.registers import RegisterPort
from convdv.software.registers import RegisterMap

from .scenario import Scenario

if TYPE_CHECKING:
    from convdv.software.registers.checks import RegisterChecks


class _ResetMidJob(Scenario):
    """Resets the device at a random cycle of the job, and runs the job again."""

    async def body(self) -> None:
        context = self.context
        longest = int(self.device.estimate(context.job).cycles)
        while True:
            began = now_ps()
            await select(context.run(), context.wait_cycles(int(context.rng.integers(1, max(2, longest)))))
            was_cut_short = not context.has_returned
            took = (now_ps() - began) // CLOCK_PERIOD_PS
            await context.reset()
            if was_cut_short or longest <= 1:
                break
            longest = min(took, longest - 1)  # the job is shorter than its estimate, so aim again
        await context.run()


class _RegisterScenario(Scenario):
    """Checks each register map on a device that is fresh from a reset, and then runs the job."""

    async def body(self) -> None:
        from convdv.software.registers.checks import RegisterChecks  # slow to import

        context, ports = self.context, ports_of(self.device)
        launching = [port.start_address for port in ports.of(RegisterPort).values()]
        for name in ports.of(RegisterMap):
            checks = RegisterChecks(getattr(self.device, name), launching)
            await context.reset(calls_adapter=False)
            context.begin(extra_cycles=checks.cycles)
            await self.check(checks)
        await context.reset()
        await context.run()

    async def check(self, checks: "RegisterChecks") -> None:
        raise NotImplementedError


class _RegisterReset(_RegisterScenario):
    """Reads the registers after a reset. A job runs first, so that they have other values before it."""

    async def body(self) -> None:
        await self.context.run()
        await super().body()

    async def check(self, checks: "RegisterChecks") -> None:
        await checks.reset_values()


class _RegisterBits(_RegisterScenario):
    """Writes and reads each bit of each register."""

    async def check(self, checks: "RegisterChecks") -> None:
        await checks.bits(self.context.rng)


BUILT_IN: Mapping[str, type[Scenario]] = {
    "reset_mid_job": _ResetMidJob,
    "register_reset": _RegisterReset,
    "register_bits": _RegisterBits,
}
