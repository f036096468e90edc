"""Plays the software's side of conv_accel: writes each launch's registers, starts it, and waits for the interrupt."""

from collections import Counter
from collections.abc import Iterable

from cocotb.handle import LogicObject
from cocotb.triggers import RisingEdge
from pyuvm import uvm_component

from conv_accel_dv.coverage import COUNTERS
from convdv import AxiLitePort, CheckError, RegisterAgent

from .encode import encode
from .launch import Launch
from .register_table import REGISTERS
from .registers import REGISTER_BITS, Setup


def require(holds: bool, otherwise: str) -> None:
    """Fail the job as an error of the device, with the message `otherwise`, unless a condition holds."""
    if not holds:
        raise CheckError(otherwise, "device_error")


class Host:
    """Drives the device through its registers and its interrupt."""

    def __init__(self, irq: LogicObject, bus: AxiLitePort, parent: uvm_component) -> None:
        self._irq = irq
        self.registers: RegisterAgent = RegisterAgent.create("registers", parent)
        self.registers.configure(REGISTERS, bus)

    @property
    def interrupts(self) -> bool:
        """Return whether the interrupt is high."""
        return bool(self._irq.value)

    async def run(self, launches: Iterable[Launch]) -> Counter[str]:
        """Run launches in turn, and return the sums of their counters. Each is written while the one before runs."""
        counters: Counter[str] = Counter()
        running = None
        for launch in launches:
            await self.set_up(launch)
            if running:
                counters.update(await self._finish_and_count(running))
            await self.start()
            running = launch
        assert running
        counters.update(await self._finish_and_count(running))
        return counters

    async def set_up(self, launch: Launch) -> None:
        """Write a launch's registers, and enable the interrupt."""
        await self.write_setup(encode(launch))

    async def write_setup(self, setup: Setup, interrupt: bool = True) -> None:
        """Enable or mask the interrupt, and write the registers that do not hold these values yet."""
        await self.registers.update({"interrupt": {"enable": int(interrupt)}} | setup)

    async def start(self) -> None:
        """Start a launch with the registers' values."""
        await self.registers.write("control", {"start": 1})

    async def status(self) -> list[str]:
        """Return the names of the status flags that are set."""
        return [name for name, value in (await self.registers.read("status")).items() if value]

    async def finish(self, *errors: str) -> None:
        """Wait for the interrupt, and clear the status, which must show the given errors and no others."""
        if not self.interrupts:
            await RisingEdge(self._irq)
        shown = await self.status()
        wanted = ["done", *errors]
        require(
            set(shown) == set(wanted),
            f"after the interrupt, status shows {', '.join(shown) or 'nothing'} and not {', '.join(wanted)}",
        )
        await self.registers.write("status", {"done": 1})
        require(not self.interrupts, "the interrupt stays high after status.done is cleared")
        if errors:
            require(set(await self.status()) == set(errors), "clearing status.done clears an error too")
            await self.registers.write("status", dict.fromkeys(errors, 1))

    async def _finish_and_count(self, launch: Launch) -> dict[str, int]:
        await self.finish()
        words = await self.registers.read_words([f"cycles.{name}" for name in COUNTERS])
        counters = dict(zip(COUNTERS, words, strict=True))
        steps = counters["stepping"]
        require(steps == launch.steps % (1 << REGISTER_BITS), f"cycles.stepping is {steps:,}, and not {launch.steps:,}")
        return counters
