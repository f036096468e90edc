"""The software's side of conv_accel: writes each launch's registers, starts it, and waits for the interrupt."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiLiteMaster
from pyuvm import uvm_component

from convdv import CheckError, RegisterAgent

from .coverage import COUNTERS
from .encode import encode
from .launch import Launch
from .register_table import REGISTERS


class Host:
    def __init__(self, irq: Any, bus: AxiLiteMaster, parent: uvm_component) -> None:
        self._irq = irq
        self.registers: RegisterAgent = RegisterAgent.create("registers", parent)
        self.registers.configure(REGISTERS, bus)

    @property
    def interrupts(self) -> bool:
        return bool(self._irq.value)

    async def run(self, launches: Iterable[Launch]) -> Counter[str]:
        """Each launch is written while the one before it runs. Returns what the feed did with its cycles."""
        spent: Counter[str] = Counter()
        running = None
        for launch in launches:
            await self.set_up(launch)
            if running:
                spent.update(await self._account(running))
            await self.start()
            running = launch
        assert running
        spent.update(await self._account(running))
        return spent

    async def _account(self, launch: Launch) -> dict[str, int]:
        await self.finish()
        spent = {name: await self.registers.read_word(f"cycles.{name}") for name in COUNTERS}
        if spent["stepping"] != launch.steps % (1 << 32):
            raise CheckError(f"cycles.stepping is {spent['stepping']:,}, and not {launch.steps:,}", "device_error")
        return spent

    async def set_up(self, launch: Launch) -> None:
        await self.registers.update({"interrupt": {"enable": 1}} | encode(launch))

    async def start(self) -> None:
        await self.registers.write("control", {"start": 1})

    async def finish(self, *errors: str) -> None:
        """Wait for the interrupt, and clear the status, which must show the given errors and no others."""
        if not self._irq.value:
            await RisingEdge(self._irq)
        status = await self.registers.read("status")
        shown, wanted = [name for name, value in status.items() if value], ["done", *errors]
        if set(shown) != set(wanted):
            raise CheckError(
                f"after the interrupt, status shows {', '.join(shown) or 'nothing'} and not {', '.join(wanted)}",
                "device_error",
            )
        await self.registers.write("status", dict.fromkeys(shown, 1))
        if self._irq.value:
            raise CheckError("the interrupt stays high after status.done is cleared", "device_error")
