"""A port that is a bus: a set of signals that are found by their names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from convdv.core.errors import note, suggest
from convdv.core.modules import ModulePort

from .base import Port
from .naming import Naming, Signal, prefix_words, words
from .wiring import Wiring, Wrapper


class Bus(Port):
    """The base class of buses that are made in HDL. A subclass gives `naming`, `hdl` and `connect`.

    Args:
        prefix: What the names of its signals share, such as `m_axi` for `m_axi_araddr_o`. Case and marks such as
            `_i` and `_o` do not matter.
        clock: The port of a `ClockPin`, if the bus does not run on the main clock.
        pins: Ports that have the prefix and are no part of the bus. Any other such port is an error, since a signal
            that is left out by mistake would go unchecked.
        **signals: Ports by role, for those that the prefix does not find: `req="ce"`. A name after `!` is active
            low, and None leaves out a role that the prefix would find.
    """

    naming: ClassVar[Naming]
    needs_wrapper = True

    address_roles: ClassVar[tuple[str, ...]] = ("addr",)
    counts_bytes = True
    """Whether an address counts bytes, so that one such as `paddr[11:2]` lacks its lowest bits."""

    def __init__(
        self, prefix: str = "", *, clock: str | None = None, pins: Collection[str] = (), **signals: Any
    ) -> None:
        roles = [*self.naming.inputs, *self.naming.outputs]
        for role, port in signals.items():
            if role not in roles:
                raise TypeError(f"{type(self).__name__} has no option or signal '{role}'{suggest(role, roles)}")
            if not isinstance(port, str | None):
                raise TypeError(f"a port is given by its name, not as {role}={port!r}")
        if not isinstance(prefix, str):
            raise TypeError(f"the prefix must be text, not {prefix!r}")
        self.prefix = prefix
        self.clock = clock
        self.pins = [pins] if isinstance(pins, str) else list(pins)
        self.signals = signals

    def connect(self, wiring: Wiring) -> None:
        """Add the instances that stand on the bench's side of the bus."""
        raise NotImplementedError

    @classmethod
    def groups(cls, ports: Sequence[ModulePort]) -> dict[tuple[str, ...], dict[str, Signal]]:
        """Return the ports that could belong to such a bus by role, for each prefix."""
        return cls.naming.groups(ports)

    @classmethod
    def is_meant(cls, signals: Mapping[str, Signal]) -> bool:
        """Return whether `convdv init` should take signals that are enough for such a bus to be one."""
        return True

    @classmethod
    def first_options(cls, signals: Mapping[str, Signal]) -> dict[str, object]:
        """Return the options with which `convdv init` declares such a bus."""
        return {}

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        """Yield what `convdv init` says of such a bus besides its signals: its widths, and what was assumed."""
        yield from ()

    def wire(self, name: str, wrapper: Wrapper) -> None:
        signals = self._find_signals(name, wrapper)
        wrapper.bus_signals.update(signal.port.name for signal in signals.values())
        byte_addresses = self.address_roles if self.counts_bytes else ()
        wiring = Wiring(name, signals, wrapper, self.clock, byte_addresses)
        self.connect(wiring)
        wiring.tie_off_the_rest()

    def check_leftovers(self, name: str, wrapper: Wrapper) -> None:
        leftovers = [port for port in wrapper.unused_ports() if port.name not in self.pins]
        if suspects := self.look_like_its_own(self.prefix, leftovers):
            raise wrapper.error(
                name,
                f"{', '.join(suspects)}: no role in {self.naming.title} was found for this; give one, as in"
                f' ROLE="{suspects[0]}", or say that it has none with pins=["{suspects[0]}"]',
            )
        outputs = [port.name for port in leftovers if port.direction == "output"]
        if outputs and not self.prefix:
            # Without a prefix, nothing tells a signal of the bus with an unusual name from any other pin.
            note(
                f"{wrapper.label(name)}: if {', '.join(outputs)} is part of the bus, it is not checked;"
                " give its role, or list it in `pins`"
            )

    @staticmethod
    def look_like_its_own(prefix: str, ports: Sequence[ModulePort]) -> list[str]:
        """Return the names of those ports that start with a bus's prefix."""
        start = prefix_words(prefix)
        return [port.name for port in ports if start and prefix_words(port.name)[: len(start)] == start]

    def _find_signals(self, name: str, wrapper: Wrapper) -> dict[str, Signal]:
        """Return the bus's signals by role: those that are named, and those that the prefix finds."""
        named = {}
        for role, port in self.signals.items():
            if port is not None:
                direction = "input" if role in self.naming.inputs else "output"
                named[role] = Signal(wrapper.port(name, port.removeprefix("!"), direction), port.startswith("!"))
        taken = [signal.port for signal in named.values()]
        groups = self.groups(
            [port for port in wrapper.device.ports if port not in taken and port.name not in self.pins]
        )
        by_prefix = groups.get(prefix_words(self.prefix)) or groups.get(words(self.prefix), {})
        if named and not self.prefix:  # ports that merely have the usual names are then another bus's
            by_prefix = {}
        found = {role: signal for role, signal in by_prefix.items() if role not in self.signals} | named
        if not self.naming.is_whole(found):
            raise wrapper.error(name, self._what_is_missing(found, groups, wrapper.device.name))
        return found

    def _what_is_missing(
        self, found: Mapping[str, Signal], groups: Mapping[tuple[str, ...], Mapping[str, Signal]], device: str
    ) -> str:
        missing = min(([role for role in needed.split() if role not in found] for needed in self.naming.needs), key=len)
        cause = f"{device} has no {self.naming.title} with the prefix '{self.prefix}': {', '.join(missing)} not found"
        if others := ["_".join(stem) for stem, signals in groups.items() if self.naming.is_whole(signals)]:
            return f"{cause}; it has one with the prefix {' and one with '.join(map(repr, others))}"
        return f'{cause}; name each by its role, as in {missing[0]}="..."'


def widest(signals: Mapping[str, Signal], *roles: str) -> int:
    """Return the bits of the widest signal among these roles, or 0 if there is none."""
    return max((signals[role].port.width for role in roles if role in signals), default=0)
