"""What every scenario of conv_accel starts from."""

from convdv import CheckError, Scenario

from .configs import Geometry
from .host import Host
from .plan import plan


class PlannedScenario(Scenario):
    async def pre_body(self) -> None:
        self.host: Host = self.device.host
        self.geometry: Geometry = self.device.geometry
        self.harness, self.rng = self.context.harness, self.context.rng
        self.launches = list(plan(self.context.job, self.context.addresses, self.geometry))

    async def reset(self) -> None:
        await self.harness.reset(int(self.rng.integers(1, 5)))
        self.host.registers.model.reset()

    async def start_first(self) -> None:
        await self.host.set_up(self.launches[0])
        await self.host.start()

    async def run_afresh(self) -> None:
        self.context.begin()
        await self.host.run(self.launches)


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise, "device_error")
