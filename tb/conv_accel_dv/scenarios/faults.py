"""Disturbs a running launch: with a reset, an error response, or a second start."""

from conv_accel_dv.driver.host import require
from conv_accel_dv.driver.views import ceil_div
from convdv import BusError

from .base import PlannedScenario

_CYCLES_AFTER_RESET = 50  # in which whatever the reset has missed can reach the bus


class MidJobReset(PlannedScenario):
    """Resets the device at a random cycle of the first launch."""

    async def body(self) -> None:
        await self.start_first()
        await self.harness.wait_cycles(int(self.rng.integers(int(self.launches[0].cycles))))
        await self.reset()
        await self.harness.wait_cycles(_CYCLES_AFTER_RESET)
        require(not await self.host.status(), "a reset leaves status flags set")
        await self.run_afresh()


class ErrorResponse(PlannedScenario):
    """Gives one read beat or write burst an error response, which the status must show."""

    async def body(self) -> None:
        await self.start_first()  # an undisturbed run says how many transfers there are to choose from
        await self.host.finish()
        error = self._random_error()

        self.context.begin(error)
        await self.host.start()
        await self.host.finish(f"{error.channel}_error")
        self.context.note(f"{error.channel}_{error.response}")
        await self.run_afresh()

    def _random_error(self) -> BusError:
        counters = self.harness.counters()
        read_beats = counters.bytes_read // self.geometry.bus_bytes
        fewest_bursts = ceil_div(counters.bytes_written, self.geometry.bus_bytes * self.geometry.burst_beats)
        is_read = read_beats > 0 and self.rng.random() < 0.5
        index = int(self.rng.integers(read_beats if is_read else fewest_bursts))
        return BusError("read" if is_read else "write", index, "SLVERR" if self.rng.random() < 0.5 else "DECERR")


class SecondStart(PlannedScenario):
    """Starts a busy device, and spoils its registers. The launch must go on with the set-up that it started with."""

    async def body(self) -> None:
        await self.start_first()
        await self.host.start()
        await self.host.registers.update({"result.base": {"value": 0}, "schedule.rows": {"value": 0}})
        await self.host.finish("start_ignored")
        if later := self.launches[1:]:
            await self.host.run(later)
