"""The streams, resets and further clocks that a streaming device declares as class attributes.

In the simulator, each name gives the stream's driver or monitor, or the reset, in place of its declaration.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from inspect import getattr_static
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import suggest

Kind = TypeVar("Kind")


class _Declaration:
    if TYPE_CHECKING:

        def __get__(self, device: object, owner: type) -> Any: ...


@dataclass(frozen=True)
class ClockPin(_Declaration):
    """A clock besides the main one."""

    port: str
    period_ns: float

    def __post_init__(self) -> None:
        if not (isinstance(self.period_ns, Real) and self.period_ns >= 0.01):
            raise ValueError(f"period_ns must be a number of at least 0.01, not {self.period_ns!r}")


@dataclass(frozen=True)
class ResetPin(_Declaration):
    port: str
    _: KW_ONLY
    active: int = 1  # the level that resets
    cycles: int = 8  # of the slowest clock
    mid_job: bool = True  # whether the device gets the scenario `reset_mid_job`

    def __post_init__(self) -> None:
        if self.active not in (0, 1):
            raise ValueError(f"active must be 0 or 1, not {self.active!r}")
        _check_count("cycles", self.cycles)


@dataclass(frozen=True)
class Stream(_Declaration):
    prefix: str | None = None  # of AXI-Stream ports
    _: KW_ONLY
    data: str | None = None
    valid: str | None = None
    ready: str | None = None
    sides: Mapping[str, str] = field(default_factory=dict)  # more ports of a beat, by the adapter's names for them
    clock: str | None = None  # None is the main one
    stalls: bool = True

    def __post_init__(self) -> None:
        if not (self.prefix or self.data):
            raise ValueError("a stream needs an AXI-Stream prefix, or its `data` port")
        if not isinstance(self.sides, Mapping) or {"data", "valid", "ready", "count"} & self.sides.keys():
            raise ValueError("sides must be a dict of ports, by names other than data, valid, ready and count")
        for port in (self.prefix, self.data, self.valid, self.ready, self.clock, *self.sides.values()):
            if not isinstance(port, str | None):
                raise ValueError(f"a port is given by its name, not as {port!r}")


@dataclass(frozen=True, kw_only=True)
class InputStream(Stream):
    """Beats into the device."""

    junk: bool = True  # on its signals while valid is low

    @property
    def can_stall(self) -> bool:
        return self.stalls and bool(self.prefix or self.valid)


@dataclass(frozen=True, kw_only=True)
class OutputStream(Stream):
    """Beats out of the device."""

    strict: bool = True  # it keeps to AXI-Stream's rules of the handshake
    quiet: int | None = 100  # cycles after a job without a beat; None allows surplus beats

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.prefix or self.valid):
            raise ValueError("an output needs an AXI-Stream prefix, or its `valid` port")
        if self.quiet is not None:
            _check_count("quiet", self.quiet)

    @property
    def can_stall(self) -> bool:
        return self.stalls and bool(self.prefix or self.ready)


def declared(device: object, kind: type[Kind]) -> dict[str, Kind]:
    """Of a device or its class, by name."""
    owner: Any = device if isinstance(device, type) else type(device)
    return {name: it for name, it in _declarations(owner).items() if isinstance(it, kind)}


@cache
def _declarations(owner: type) -> dict[str, _Declaration]:
    return {name: it for name in dir(owner) if isinstance(it := getattr_static(owner, name, None), _Declaration)}


def pin_names(device: object) -> set[str]:
    """Return the names under which a device declares its streams, resets and clocks."""
    return set(declared(device, _Declaration))


def has_pins(device: object) -> bool:
    """Whether convdv drives more of it than one clock."""
    return bool(declared(device, _Declaration))


def stallable_sides(device: object) -> tuple[bool, bool]:
    """Whether its input can be stalled, and its output. A side without declared streams has `pauses`."""
    inputs, outputs = declared(device, InputStream).values(), declared(device, OutputStream).values()
    return not inputs or any(it.can_stall for it in inputs), not outputs or any(it.can_stall for it in outputs)


def pins_fault(device: type, taken: object, main_clock: str) -> str | None:
    """The end of a sentence that starts with the class's name. `taken` has the names that mean something else."""
    for name in declared(device, _Declaration):
        if hasattr(taken, name) or name in ("dut", "config", "rtl", "top", "sources"):
            return f".{name}: that name has another meaning, so declare it under any other"
    clocks = [main_clock, *(it.port for it in declared(device, ClockPin).values())]
    for name, stream in declared(device, Stream).items():
        if stream.clock and stream.clock not in clocks:
            return f".{name}: no ClockPin declares its clock '{stream.clock}'{suggest(stream.clock, clocks)}"
    return None


def _check_count(name: str, value: object) -> None:
    if not (isinstance(value, int) and value >= 1):
        raise ValueError(f"{name} must be a whole number from 1, not {value!r}")
