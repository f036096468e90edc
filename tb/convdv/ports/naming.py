"""Tells from a port's name which role it has in which bus."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from convdv.core.modules import ModulePort

Words = tuple[str, ...]
# `AXIRdData0` has the words AXI, Rd, Data and 0.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Signal(NamedTuple):
    """The port of the device that plays one role in a bus."""

    port: ModulePort
    is_low: bool = False  # active low


class Naming(NamedTuple):
    """What people call the signals of a bus.

    Args:
        title: The bus's name in messages.
        inputs: For each role that is an input of the device, its usual names, with `|` between them.
            A name after `!` is active low.
        outputs: The same for the device's outputs.
        needs: The least sets of roles that make a bus, each with spaces between its roles. One of them must be there.
        has_low_suffix: Whether a name that ends in `_n` means the same role, active low.
        channels: The bus's channels, with whose names its roles start. Each may add its name to the prefix.
        filler: Words that may follow the prefix in some of the names, as in `out_wr_en` beside `out_addr`.
    """

    title: str
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    needs: Sequence[str]
    has_low_suffix: bool = False
    channels: Sequence[str] = ()
    filler: Sequence[str] = ()

    def is_whole(self, roles: Collection[str]) -> bool:
        """Return whether these roles are enough for a bus."""
        return any(all(role in roles for role in needed.split()) for needed in self.needs)

    def groups(self, ports: Sequence[ModulePort]) -> dict[Words, dict[str, Signal]]:
        """Return the ports that could belong to such a bus by role, grouped by the rest of their names."""
        groups: dict[Words, dict[str, Signal]] = {}
        for port in ports:
            for stem, role, is_low in self._readings(port):
                groups.setdefault(stem, {}).setdefault(role, Signal(port, is_low))
        for stem, signals in list(groups.items()):
            if stem and self._is_a_part(stem[-1], signals):
                rest = groups.setdefault(stem[:-1], {})
                taken = [signal.port for signal in rest.values()]
                for role, signal in signals.items():
                    if signal.port not in taken:
                        rest.setdefault(role, signal)
        return groups

    def _is_a_part(self, last_word: str, roles: Collection[str]) -> bool:
        """Return whether signals whose prefix ends with this word belong to the bus whose prefix lacks it."""
        if last_word in self.channels:
            return all(role.startswith(last_word) for role in roles)
        return last_word in self.filler and not self.is_whole(roles)

    def _readings(self, port: ModulePort) -> Iterator[tuple[Words, str, bool]]:
        """Yield the other words, the role and the polarity, wherever one or two of a name's words spell a role."""
        if port.unpacked:
            return
        roles = {"input": self.inputs, "output": self.outputs}.get(port.direction, {})
        parts = words(port.name)
        ends_low = self.has_low_suffix and len(parts) > 1 and parts[-1] == "n"
        if ends_low:
            parts = parts[:-1]
        spans = [(start, stop) for start in range(len(parts)) for stop in (start + 1, start + 2) if stop <= len(parts)]
        for role, usual_names in roles.items():
            names = usual_names.split("|")
            for start, stop in spans:
                word = "".join(parts[start:stop])
                if word in names or f"!{word}" in names:
                    yield (*parts[:start], *parts[stop:]), role, ends_low or word not in names


def named_as_roles(roles: str) -> dict[str, str]:
    """Return the usual names of roles whose only name is their own. `roles` has spaces between them."""
    return {role: role for role in roles.split()}


def words(name: str) -> Words:
    """Split a name into words in lower case, without the marks of a direction such as `_i` and `o_`."""
    found = [word.lower() for word in _WORD.findall(name.replace("RESETn", "RESET_n"))]
    if len(found) > 1 and found[-1] in ("ni", "no"):
        found[-1] = "n"
    elif len(found) > 1 and found[-1] in ("i", "o", "io", "in", "out"):
        found.pop()
    if len(found) > 1 and found[0] in ("i", "o", "io"):
        found.pop(0)
    return tuple(found)


def prefix_words(prefix: str) -> Words:
    """Split a prefix into words. Its last one stays, though at the end of a whole name it would mark a direction."""
    return words(f"{prefix}_x")[:-1]
