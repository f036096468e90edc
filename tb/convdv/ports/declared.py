"""All the ports of one device, and what follows from their mix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import getattr_static
from typing import TypeVar

from convdv.core.errors import suggest
from convdv.core.timing import Side

from .base import Port
from .builtin import BUSES_OF_HAND_WRAPPERS, PORTS
from .pins import ClockPin, ResetPin
from .registers import RegisterPort
from .stream import InputStream, OutputStream, Stream

Kind = TypeVar("Kind", bound=Port)


@dataclass(frozen=True)
class Ports:
    """A device's declarations by name, in the order of its class.

    `has_own_wrapper` says that its top module is a wrapper by hand, which holds the harness and any of its ports.
    """

    declared: Mapping[str, Port]
    has_own_wrapper: bool = False

    def of(self, kind: type[Kind]) -> dict[str, Kind]:
        """Return the declarations of one class."""
        return {name: port for name, port in self.declared.items() if isinstance(port, kind)}

    @cached_property
    def needs_wrapper(self) -> bool:
        """Whether each build generates a wrapper around the top module."""
        return any(port.needs_wrapper for port in self.declared.values())

    @cached_property
    def has_harness(self) -> bool:
        """Whether the clock and the reset come from the harness's HDL."""
        return self.needs_wrapper or self.has_own_wrapper

    @cached_property
    def has_memory(self) -> bool:
        """Whether the device can reach tensors in memory."""
        return self.has_own_wrapper or any(port.leads_to_memory for port in self.declared.values())

    @cached_property
    def has_launches(self) -> bool:
        """Whether the harness follows the device's launches, and so counts a job's cycles and watches for a hang."""
        return self.has_memory or self.has_done

    @cached_property
    def has_done(self) -> bool:
        """Whether one of its ports says when a launch has ended."""
        return any(port.ends_launches for port in self.declared.values())

    @cached_property
    def has_streams(self) -> bool:
        """Whether it declares a stream."""
        return bool(self.of(Stream))

    @cached_property
    def uses_engine(self) -> bool:
        """Whether the stream engine, which is C++, drives the clocks."""
        return self.has_streams or (bool(self.declared) and not self.has_harness)

    @cached_property
    def is_driven_by_python(self) -> bool:
        """Whether the adapter drives every pin but the clock by itself, which is slow."""
        return not (self.declared or self.has_harness)

    @cached_property
    def kinds(self) -> tuple[type[Port], ...]:
        """The classes of the ports that it has. A wrapper by hand may have any bus of convdv's."""
        declared = (type(port) for port in self.declared.values())
        return tuple(dict.fromkeys([*(BUSES_OF_HAND_WRAPPERS if self.has_own_wrapper else ()), *declared]))

    @cached_property
    def checks(self) -> dict[str, str]:
        """The checks of ports that the adapter may waive, each with what then goes unchecked."""
        return {name: words for kind in (*PORTS, *self.kinds) for name, words in kind.checks.items()}

    def can_stall(self, side: Side) -> bool:
        """Return whether the streams of a side can be stalled. A side without any has the memory, or `pauses`.

        Beside a register port, it is taken to go through that, which has a timing of its own.
        """
        streams: list[InputStream | OutputStream] = []
        streams += self.of(InputStream).values() if side == "inputs" else self.of(OutputStream).values()
        if not streams:
            return self.has_memory or not self.of(RegisterPort)
        return any(stream.can_stall for stream in streams)

    def fault(self, main_clock: str) -> str | None:
        """Return the name of a declaration that does not go with the others and the cause, or None."""
        clocks = [main_clock, *(clock.port for clock in self.of(ClockPin).values())]
        for name, port in self.declared.items():
            clock = getattr(port, "clock", None)
            if clock and clock not in clocks:
                return f"{name}: no ClockPin declares its clock '{clock}'{suggest(clock, clocks)}"
            if self.has_own_wrapper and isinstance(port, ClockPin | ResetPin):
                return f"{name}: the clocks and resets of a wrapper by hand come from its harness; or declare the buses"
        return None


def declared_ports(owner: type) -> dict[str, Port]:
    """Return the ports that a class and its bases declare, in the order in which they are written."""
    names = dict.fromkeys(name for base in reversed(owner.__mro__) for name in vars(base))
    members = {name: getattr_static(owner, name) for name in names}
    return {name: member for name, member in members.items() if isinstance(member, Port)}
