"""Sorts ports into clocks, resets, buses and plain pins, by their names and directions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .ports import Port
from .protocols import AXI, HOSTS, MEMORIES, SRAM, STREAMS, Protocol

_CLOCK = re.compile(r"[aphms]?(clk|clock)|ck")
_RESET = re.compile(r"(n?)[aphs]?(?:rst|reset)([nb]?)")
_NOT_A_CLOCK = {"en", "enable", "gate", "div", "sel", "req", "done", "busy"}
_Words = tuple[str, ...]


class Signal(NamedTuple):
    port: Port
    is_low: bool = False  # active low


class Bus(NamedTuple):
    protocol: Protocol
    name: str  # what its ports' names share; it may be empty
    signals: dict[str, Signal]  # by role


class Interfaces(NamedTuple):
    clocks: list[Port]
    resets: list[Signal]
    buses: list[Bus]
    pins: list[Port]  # all the rest

    def of(self, protocols: Sequence[Protocol]) -> list[Bus]:
        return [bus for bus in self.buses if bus.protocol in protocols]


def words(name: str) -> _Words:
    """In lower case, without the marks of a direction."""
    found = [it.lower() for it in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name.replace("RESETn", "RESET_n"))]
    if len(found) > 1 and found[-1] in ("ni", "no"):
        found[-1] = "n"
    elif len(found) > 1 and found[-1] in ("i", "o", "io", "in", "out"):
        found.pop()
    return tuple(found[1:] if len(found) > 1 and found[0] in ("i", "o", "io") else found)


def recognise(ports: Sequence[Port], clock: str | None = None) -> Interfaces:
    bits = [it for it in ports if (it.direction, it.width, it.unpacked) == ("input", 1, "")]
    bits = [it for it in bits if _NOT_A_CLOCK.isdisjoint(words(it.name))]
    resets = [reset for it in bits if (reset := _as_reset(it))]
    others = [it for it in bits if not _as_reset(it)]
    clocks = sorted(
        (it for it in others if any(map(_CLOCK.fullmatch, words(it.name)))), key=lambda it: len(words(it.name))
    )
    if clock:
        named = [it for it in ports if it.name == clock and (it.direction, it.width) == ("input", 1)]
        clocks = named and [*named, *(it for it in clocks if it not in named)]
    free = [it for it in ports if it not in clocks and it not in (reset.port for reset in resets)]
    buses = []
    for protocol in (AXI, *HOSTS, *MEMORIES[1:], *STREAMS):
        while bus := max(_candidates(protocol, free), key=lambda it: len(it.signals), default=None):
            buses.append(bus)
            free = [it for it in free if it not in (signal.port for signal in bus.signals.values())]
    return Interfaces(clocks, resets, buses, free)


def _as_reset(port: Port) -> Signal | None:
    parts = words(re.sub(r"(?i)(rst|reset)n", r"\1_n", port.name))
    found = next(filter(None, map(_RESET.fullmatch, parts)), None)
    return found and Signal(port, bool(found[1] or found[2] or parts[-1] in ("n", "b", "l") or parts[0] == "n"))


def _candidates(protocol: Protocol, ports: Sequence[Port]) -> Iterator[Bus]:
    groups: dict[_Words, dict[str, Signal]] = defaultdict(dict)
    for port in ports:
        for stem, role, is_low in _readings(protocol, port):
            groups[stem].setdefault(role, Signal(port, is_low))
    for stem, signals in groups.items():
        if protocol in STREAMS and "valid" in signals and "data" not in signals:
            signals |= _payload(stem, signals, ports)
        if protocol is SRAM and "req" in signals and "we" in signals and signals["req"].is_low:
            is_wen = "wen" in words(signals["we"].port.name)  # beside CEN, as on a memory macro
            signals["we"] = signals["we"]._replace(is_low=signals["we"].is_low or is_wen)
        if protocol.is_whole(signals) and (protocol not in STREAMS or signals["valid"].port.width == 1):
            yield Bus(protocol, "_".join(stem), signals)


def _readings(protocol: Protocol, port: Port) -> Iterator[tuple[_Words, str, bool]]:
    """Each role that one or two of the name's words may stand for, with the other words."""
    roles = {"input": protocol.inputs, "output": protocol.outputs}.get(port.direction, {})
    parts = words(port.name)
    if is_low := len(parts) > 1 and parts[-1] == "n" and protocol is SRAM:
        parts = parts[:-1]
    for role, names in roles.items() if not port.unpacked else ():
        for start, stop in ((start, start + count) for start in range(len(parts)) for count in (1, 2)):
            word = "".join(parts[start:stop])
            if stop <= len(parts) and (found := {word, f"!{word}"} & set(names.split("|"))):
                yield (*parts[:start], *parts[stop:]), role, is_low or word not in found


def _payload(stem: _Words, signals: dict[str, Signal], ports: Sequence[Port]) -> dict[str, Signal]:
    """Data without that word in its name, as `sum` beside `sum_valid`. Of several, the widest."""
    valid, used = signals["valid"].port, [it.port for it in signals.values()]
    along = [it for it in ports if it.direction == valid.direction and it not in used and not it.unpacked]
    named = [it for it in along if stem and (words(it.name)[: len(stem)] == stem or words(it.name)[-1:] == stem)]
    if not named and valid.direction == "output":
        named = wide if len(wide := [it for it in along if it.width > 1]) == 1 else []
    if not named:
        return {}
    data = max(named, key=lambda it: it.width)
    sides = {"_".join(words(it.name)[len(stem) :]): Signal(it) for it in named if it != data}
    return {"data": Signal(data)} | {
        key: it for key, it in sides.items() if key.isidentifier() and key not in (*signals, "count", "data")
    }
