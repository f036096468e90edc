"""Sorts a module's ports into clocks, resets, buses, streams and plain pins, by their names and directions."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convdv.core.modules import ModulePort
from convdv.ports.builtin import BUSES
from convdv.ports.bus import Bus
from convdv.ports.memory import MemoryPort
from convdv.ports.naming import Signal, Words, words
from convdv.ports.stream import InputStream, OutputStream, Stream

_CLOCK = re.compile(r"[aphms]?(clk|clock)|ck")
_RESET = re.compile(r"(?P<prefix>n?)[aphs]?(?:rst|reset)(?P<suffix>[nb]?)")
_NOT_A_CLOCK = {"en", "enable", "gate", "div", "sel", "req", "done", "busy"}
_START_WORDS = ("start", "go")
_DONE_WORDS = ("done", "irq", "interrupt", "intr", "finish", "finished", "evt")


class FoundBus(NamedTuple):
    """Ports that together look like a bus."""

    kind: type[Bus]
    prefix: str  # what their names share; it may be empty
    signals: dict[str, Signal]  # by role


class FoundStream(NamedTuple):
    """Ports that together look like a stream."""

    kind: type[Stream]
    prefix: str
    signals: dict[str, Signal]


class Interfaces(NamedTuple):
    """All of a module's ports, sorted."""

    clocks: list[ModulePort]  # the main one comes first
    resets: list[Signal]
    buses: list[FoundBus]
    streams: list[FoundStream]
    start: ModulePort | None  # these two are looked for only beside a memory port
    done: ModulePort | None
    pins: list[ModulePort]  # all the rest

    @property
    def memory_ports(self) -> list[tuple[type[MemoryPort], dict[str, Signal]]]:
        """The class and the signals of each bus that leads to memory."""
        return [(bus.kind, bus.signals) for bus in self.buses if issubclass(bus.kind, MemoryPort)]


def recognise(ports: Sequence[ModulePort], clock: str | None = None) -> Interfaces:
    """Sort the ports. `clock` names the main clock, if the user has."""
    bits = [port for port in _bits(ports, "input") if _NOT_A_CLOCK.isdisjoint(words(port.name))]
    resets = [reset for port in bits if (reset := _as_reset(port))]
    clocks = [port for port in bits if not _as_reset(port) and any(map(_CLOCK.fullmatch, words(port.name)))]
    clocks.sort(key=lambda port: len(words(port.name)))
    if clock:
        named = [port for port in _bits(ports, "input") if port.name == clock]
        clocks = [*named, *(port for port in clocks if port not in named)] if named else []
    free = _without(ports, [*clocks, *(reset.port for reset in resets)])

    buses = []
    for kind in BUSES:
        while bus := max(_buses(kind, free), key=lambda found: len(found.signals), default=None):
            buses.append(bus)
            free = _without(free, [signal.port for signal in bus.signals.values()])
    streams = []
    for direction in (InputStream, OutputStream):
        while stream := max(_streams(direction, free), key=lambda found: len(found.signals), default=None):
            streams.append(stream)
            free = _without(free, [signal.port for signal in stream.signals.values()])

    start = done = None
    if any(bus.kind.leads_to_memory for bus in buses):
        start = _named_bit(free, "input", _START_WORDS)
        done = _named_bit(free, "output", _DONE_WORDS)
    return Interfaces(clocks, resets, buses, streams, start, done, _without(free, [start, done]))


def _bits(ports: Sequence[ModulePort], direction: str) -> list[ModulePort]:
    return [port for port in ports if port.direction == direction and port.width == 1 and not port.unpacked]


def _without(ports: Sequence[ModulePort], taken: Sequence[ModulePort | None]) -> list[ModulePort]:
    return [port for port in ports if port not in taken]


def _named_bit(ports: Sequence[ModulePort], direction: str, names: Sequence[str]) -> ModulePort | None:
    """Return the one-bit port whose name has the first of these words that any has."""
    return next((port for name in names for port in _bits(ports, direction) if name in words(port.name)), None)


def _as_reset(port: ModulePort) -> Signal | None:
    parts = words(re.sub(r"(?i)(rst|reset)n", r"\1_n", port.name))
    found = next(filter(None, map(_RESET.fullmatch, parts)), None)
    if not found:
        return None
    is_low = bool(found["prefix"] or found["suffix"]) or parts[0] == "n" or parts[-1] in ("n", "b", "l")
    return Signal(port, is_low)


def _buses(kind: type[Bus], ports: Sequence[ModulePort]) -> Iterator[FoundBus]:
    for stem, signals in kind.groups(ports).items():
        if kind.naming.is_whole(signals):
            yield FoundBus(kind, "_".join(stem), signals)


def _streams(kind: type[Stream], ports: Sequence[ModulePort]) -> Iterator[FoundStream]:
    for stem, signals in kind.naming.groups(ports).items():
        if "valid" in signals and "data" not in signals:
            signals |= _payload(stem, signals, ports)
        if kind.naming.is_whole(signals) and signals["valid"].port.width == 1:
            yield FoundStream(kind, "_".join(stem), signals)


def _payload(stem: Words, signals: dict[str, Signal], ports: Sequence[ModulePort]) -> dict[str, Signal]:
    """Find data without that word in its name, as `sum` beside `sum_valid`. Of several, it is the widest."""
    valid = signals["valid"].port
    others = _without(ports, [signal.port for signal in signals.values()])
    alongside = [port for port in others if port.direction == valid.direction and not port.unpacked]
    named = [port for port in alongside if stem and stem in (words(port.name)[: len(stem)], words(port.name)[-1:])]
    vectors = [port for port in alongside if port.width > 1]
    if not named and valid.direction == "output" and len(vectors) == 1:
        named = vectors
    if not named:
        return {}
    data = max(named, key=lambda port: port.width)
    payload = {"data": Signal(data)}
    for port in _without(named, [data]):
        side = "_".join(words(port.name)[len(stem) :])
        if side.isidentifier() and side not in (*signals, "count", "data"):
            payload[side] = Signal(port)
    return payload
