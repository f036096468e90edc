"""An interrupt that only tells the driver to look, and says nothing of a launch."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from convdv.ports.base import Bench, Port, PortAgent
from convdv.ports.wiring import Wrapper, wire_of

from . import check_level


@dataclass(frozen=True)
class InterruptPin(Port):
    """An output on which the device asks for the driver. `await self.NAME.wait()` sleeps until it does.

    The device may go on working meanwhile, which it may not after a `DonePin`.

    Args:
        port: The output of the top module.
        bit: Its place in that output, counted from the lowest bit, if the output is a vector.
        active: The level that asks.
        pulse: Whether it is active for one cycle for each event, and not until the driver clears it.
        clock: The port of a `ClockPin`, if it does not change on the main clock.
    """

    port: str
    _: KW_ONLY
    bit: int | None = None
    active: int = 1
    pulse: bool = False
    clock: str | None = None

    needs_wrapper = True

    def __post_init__(self) -> None:
        check_level(self.active)

    def wire(self, name: str, wrapper: Wrapper) -> None:
        port = wrapper.port(name, self.port, "output")
        if (0 if self.bit is None and port.width == 1 else self.bit) not in range(port.width):
            raise wrapper.error(name, f"'{self.port}' has bits 0 to {port.width - 1}; choose one with bit=")
        wire = f"1'({wire_of(port)} >> {self.bit})" if self.bit else f"1'({wire_of(port)})"
        edge, reset_n = wrapper.clock_and_reset(name, self.clock)
        asks = f"32'({wire if self.active else f'!{wire}'})"
        seen = f"u_{name}_q"  # the level, or the number of pulses
        following = f"{seen} + {asks}" if self.pulse else asks
        wrapper.lines.append(f"logic [31:0] {seen}  /*verilator public_flat_rd*/ = '0;")
        wrapper.lines.append(f"always @(posedge {edge}) {seen} <= {reset_n} ? {following} : '0;")

    def attach(self, name: str, bench: Bench) -> "Interrupt":
        return bench.add_agent(Interrupt(self, bench.dut[f"u_{name}_q"], bench))


class Interrupt(PortAgent):
    """What the name of an `InterruptPin` gives in the simulator."""

    def __init__(self, pin: InterruptPin, seen: Any, bench: Bench) -> None:
        self._pin = pin
        self._seen = seen
        self._bench = bench
        self._waiting = 0
        self._pulses_before = 0  # those that came before the run
        self._pulses_taken: dict[object, int] = {}  # by the task that waited

    async def wait(self) -> None:
        """Sleep until the level is active, or until a pulse has come that no earlier `wait` of this job has taken.

        With several jobs in flight, each is woken by the interrupts of all. So look whose it is.
        """
        from cocotb.task import current_task  # only a simulator needs cocotb

        # A write that clears the interrupt must have its effect first.
        await self._bench.harness.wait_cycles(2 * self._bench.slowness)
        waiter = current_task() if self._bench.is_overlapping else None
        taken = self._pulses_before + self._pulses_taken.get(waiter, 0) if self._pin.pulse else 0
        self._waiting += 1
        try:
            while int(self._seen.value) <= taken:
                await self._seen.value_change
        finally:
            self._waiting -= 1
        self._pulses_taken[waiter] = self._pulses_taken.get(waiter, 0) + 1

    def begin_run(self) -> None:
        self._pulses_before = int(self._seen.value)
        self._pulses_taken.clear()

    def abandon(self) -> None:
        self._pulses_before = 0
        self._pulses_taken.clear()

    def waiting_for(self) -> str | None:
        return f"the driver waits for {self._pin.port}" if self._waiting else None
