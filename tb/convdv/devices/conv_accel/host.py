"""The software's side of conv_accel: writes each launch's registers, starts it, and waits for the interrupt."""

from collections.abc import Iterable
from typing import Any

from cocotb.triggers import RisingEdge
from pyuvm import uvm_component

from ...errors import CheckError
from ...uvm.bus_models import axil_master
from ...uvm.register_agent import RegisterAgent
from .encode import encode
from .launch import Launch
from .register_table import REGISTERS


class Host:
    def __init__(self, dut: Any, parent: uvm_component) -> None:
        self._irq = dut.irq
        self.registers = RegisterAgent("registers", parent, REGISTERS, axil_master(dut.u_host))

    async def run(self, launches: Iterable[Launch]) -> None:
        """Each launch is written while the one before it runs."""
        running = False
        for launch in launches:
            await self.set_up(launch)
            if running:
                await self.finish()
            await self.start()
            running = True
        await self.finish()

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
