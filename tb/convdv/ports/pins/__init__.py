"""Single signals with a meaning to the bench: clocks, resets, and the start and the end of a launch."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from pathlib import Path
from typing import ClassVar

from convdv.ports.base import Bench, Port
from convdv.ports.wiring import Wrapper, instance_lines, wire_of


@dataclass(frozen=True)
class ClockPin(Port):
    """A clock besides the main one. A stream, a bus or a reset names it by its port, as `clock="m_clk"`.

    Args:
        port: The input of the top module.
        period_ns: Its period. The main clock's is 10.
    """

    port: str
    period_ns: float

    hdl = (Path(__file__).with_name("convdv_extra_clock.sv"),)

    def __post_init__(self) -> None:
        if not (isinstance(self.period_ns, Real) and self.period_ns >= 0.01):
            raise ValueError(f"period_ns must be a number of at least 0.01, not {self.period_ns!r}")

    @property
    def period_ps(self) -> int:
        """The period in the simulator's steps."""
        return round(1000 * self.period_ns)

    def wire(self, name: str, wrapper: Wrapper) -> None:
        port = wrapper.port(name, self.port, "input", is_bit=True)
        if wrapper.engine_drives_clocks:
            return
        reset_n = f"u_{name}_rst_n"
        outputs = {"clk_o": wire_of(port), "rst_no": reset_n, "rst_o": ""}
        wrapper.claim(name, port)
        wrapper.add_clock(self.port, reset_n)
        wrapper.lines.append(f"logic {reset_n};")
        wrapper.lines += instance_lines("convdv_extra_clock", {"PeriodPs": self.period_ps}, f"u_{name}", outputs)


@dataclass(frozen=True)
class ResetPin(Port):
    """A reset. All of a device's resets act together, and `await self.NAME.pulse()` applies them.

    Args:
        port: The input of the top module.
        active: The level that resets.
        cycles: How long it is held, in cycles of the slowest clock.
        recovery: For how many such cycles after it the device is left alone, as while it passes a synchroniser.
        mid_job: Whether a streaming device is also reset at a random cycle of some jobs.
        clock: In a device with a bus and no stream, the port of the `ClockPin` on whose edges it changes.
    """

    port: str
    _: KW_ONLY
    active: int = 1
    cycles: int = 8
    recovery: int = 0
    mid_job: bool = True
    clock: str | None = None

    checks: ClassVar = {"mid_job_resets": "a reset in mid-job"}

    def __post_init__(self) -> None:
        check_level(self.active)
        check_count("cycles", self.cycles)
        check_count("recovery", self.recovery, least=0)

    def wire(self, name: str, wrapper: Wrapper) -> None:
        _, reset_n = wrapper.clock_and_reset(name, self.clock)
        port = wrapper.port(name, self.port, "input", is_bit=True)
        wrapper.assign(name, port, f"!{reset_n}" if self.active else reset_n)

    def attach(self, name: str, bench: Bench) -> "Reset":
        return Reset(bench)


class Reset:
    """What the name of a `ResetPin` gives in the simulator."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    async def pulse(self) -> None:
        """End the transfers as a job's end does, and reset the device."""
        await self._bench.pulse_reset()


@dataclass(frozen=True)
class StartPin(Port):
    """An active-high input that starts a launch. `await self.NAME.pulse()` holds it high for one cycle.

    Args:
        port: The input of the top module.
    """

    port: str

    needs_wrapper = True

    def wire(self, name: str, wrapper: Wrapper) -> None:
        wrapper.starts.append(wire_of(wrapper.port(name, self.port, "input", is_bit=True)))

    def attach(self, name: str, bench: Bench) -> "Start":
        return Start(bench, self.port)


class Start:
    """What the name of a `StartPin` gives in the simulator."""

    def __init__(self, bench: Bench, port: str) -> None:
        self._harness = bench.harness
        self._pin = bench.dut[port]

    async def pulse(self) -> None:
        """Hold the pin high for one rising edge, once all register writes have been answered."""
        await self._harness.pulse(self._pin)


@dataclass(frozen=True)
class DonePin(Port):
    """An output that ends a launch, as a level or as a pulse. `await self.NAME.wait()` sleeps until then.

    Args:
        port: The output of the top module.
        active: The level that says that the launch has ended.
        clock: The port of a `ClockPin`, if it is a pulse on that clock, which the main one could miss.
    """

    port: str
    _: KW_ONLY
    active: int = 1
    clock: str | None = None

    needs_wrapper = True
    ends_launches = True

    def __post_init__(self) -> None:
        check_level(self.active)

    def wire(self, name: str, wrapper: Wrapper) -> None:
        wire = wire_of(wrapper.port(name, self.port, "output", is_bit=True))
        wrapper.end_when(name, wire if self.active else f"!{wire}")
        if self.clock:
            edge, reset_n = wrapper.clock_and_reset(name, self.clock)
            was_done = f"u_{name}_q"
            wrapper.lines.append(f"logic {was_done} = 1'b0;")
            wrapper.lines.append(f"always @(posedge {edge}) {was_done} <= {reset_n} && {wrapper.done};")
            rose = wrapper.on_main_clock(f"u_{name}", f"{reset_n} && {wrapper.done} && !{was_done}", self.clock)
            wrapper.done = f"({wrapper.done} || {rose})"

    def attach(self, name: str, bench: Bench) -> "Done":
        return Done(bench)


class Done:
    """What the name of a `DonePin` gives in the simulator."""

    def __init__(self, bench: Bench) -> None:
        self._harness = bench.harness

    async def wait(self) -> None:
        """Sleep until the launch has ended."""
        await self._harness.interrupt()


def check_count(name: str, value: object, least: int = 1) -> None:
    """Raise ValueError unless an option is a whole number from `least`."""
    if not (isinstance(value, int) and value >= least):
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}")


def check_level(active: object) -> None:
    """Raise ValueError unless an option is a level."""
    if active not in (0, 1):
        raise ValueError(f"active must be 0 or 1, not {active!r}")
