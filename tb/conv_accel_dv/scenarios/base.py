"""Holds what every scenario of conv_accel starts from."""

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.host import Host
from conv_accel_dv.planner import plan
from convdv import Scenario

_LONGEST_RESET = 4  # cycles


class PlannedScenario(Scenario):
    """A scenario that has the job's launches at hand."""

    async def pre_body(self) -> None:
        self.host: Host = self.device.host
        self.geometry: Geometry = self.device.geometry
        self.harness = self.context.harness
        self.rng = self.context.rng
        self.launches = list(plan(self.context.job, self.context.addresses, self.geometry))

    async def reset(self) -> None:
        """Reset the device for a random few cycles, and the register model with it."""
        await self.harness.reset(int(self.rng.integers(1, _LONGEST_RESET + 1)))
        self.host.registers.model.reset()

    async def start_first(self) -> None:
        """Start the job's first launch."""
        await self.host.set_up(self.launches[0])
        await self.host.start()

    async def run_afresh(self) -> None:
        """Put memory back as it was, and run the whole job. That is the run whose result is checked."""
        self.context.begin()
        await self.host.run(self.launches)
