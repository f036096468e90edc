"""Sorts a module's ports into clocks, resets, buses, streams and plain pins, by their directions, uses and names."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convdv.core.modules import ModulePort
from convdv.ports.builtin import BUSES
from convdv.ports.bus import Bus
from convdv.ports.memory import MemoryPort
from convdv.ports.naming import Signal, Words, words
from convdv.ports.stream import InputStream, OutputStream, Stream

from .clocks import Reset, find_clocks, find_resets
from .pin_uses import PinUses

_HANDSHAKE = ("valid", "ready")
_VALID_WORDS = ("valid", "vld")
_DATA_WORDS = {"data", "tdata", "dat", "din", "dout"}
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
    is_fifo: bool = False


class Interfaces(NamedTuple):
    """All of a module's ports, sorted."""

    clocks: list[ModulePort]  # the main one comes first
    resets: list[Reset]
    buses: list[FoundBus]
    streams: list[FoundStream]
    start: ModulePort | None  # these two are looked for only beside a memory port
    done: ModulePort | None
    pins: list[ModulePort]  # all the rest

    @property
    def control(self) -> FoundBus | None:
        """The handshake that starts and ends a launch, if there is one."""
        return next((bus for bus in self.buses if bus.kind.ends_launches), None)

    @property
    def memory_ports(self) -> list[tuple[type[MemoryPort], dict[str, Signal]]]:
        """The class and the signals of each bus that leads to memory."""
        return [(bus.kind, bus.signals) for bus in self.buses if issubclass(bus.kind, MemoryPort)]


def recognise(ports: Sequence[ModulePort], uses: PinUses, clock: str | None = None) -> Interfaces:
    """Sort the ports. Whole buses go first, whatever else their names hold. `clock` is the user's main clock."""
    free = list(ports)
    buses = []
    for kind in BUSES:
        while bus := max(_buses(kind, free), key=lambda found: len(found.signals), default=None):
            buses.append(bus)
            free = _without(free, [signal.port for signal in bus.signals.values()])
    streams = []
    for direction in (InputStream, OutputStream):
        for stem, signals in direction.fifo_naming.groups(free).items():
            if direction.fifo_naming.is_whole(signals):
                streams.append(FoundStream(direction, "_".join(stem), signals, is_fifo=True))
    free = _without(free, [signal.port for stream in streams for signal in stream.signals.values()])

    handshakes = [
        signal.port for stream in _all_streams(free) for role, signal in stream.signals.items() if role in _HANDSHAKE
    ]
    inputs = _without(_bits(free, "input"), handshakes)
    clocks = find_clocks(inputs, uses, clock)
    resets = find_resets(_without(inputs, clocks), uses)
    free = _without(free, [*clocks, *(reset.port for reset in resets)])
    while stream := max(_all_streams(free), key=lambda found: len(found.signals), default=None):
        streams.append(stream)
        free = _without(free, [signal.port for signal in stream.signals.values()])
    streams.sort(key=lambda stream: stream.kind is OutputStream)

    start = done = None
    if any(bus.kind.leads_to_memory for bus in buses) and not any(bus.kind.ends_launches for bus in buses):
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


def _prefix(stem: Words, signals: dict[str, Signal]) -> str:
    """Join the words that the signals share, and keep a number with its word if they do, as in `s00_axi`."""
    pattern = "".join(("_?" if word.isdigit() else "_") + re.escape(word) for word in stem).lstrip("_?")
    spelt = re.search(pattern, next(iter(signals.values())).port.name.lower())
    return spelt[0] if spelt else "_".join(stem)


def _buses(kind: type[Bus], ports: Sequence[ModulePort]) -> Iterator[FoundBus]:
    for stem, signals in kind.groups(ports).items():
        if kind.naming.is_whole(signals) and kind.is_meant(signals):
            yield FoundBus(kind, _prefix(stem, signals), signals)


def _all_streams(ports: Sequence[ModulePort]) -> Iterator[FoundStream]:
    for kind in (InputStream, OutputStream):
        yield from _streams(kind, ports)


def _streams(kind: type[Stream], ports: Sequence[ModulePort]) -> Iterator[FoundStream]:
    for stem, signals in kind.naming.groups(ports).items():
        if "valid" in signals:
            signals |= _payload(stem, signals, ports)
        if kind.naming.is_whole(signals) and signals["valid"].port.width == 1:
            yield FoundStream(kind, _prefix(stem, signals), signals)


def _payload(stem: Words, signals: dict[str, Signal], ports: Sequence[ModulePort]) -> dict[str, Signal]:
    """Find what else travels with a beat, as `sum` beside `sum_valid`. The widest is the data, unless there is one."""
    valid = signals["valid"].port
    others = _without(ports, [signal.port for signal in signals.values()])
    alongside = [port for port in others if port.direction == valid.direction and not port.unpacked]
    for other_valid in [port for port in alongside if words(port.name)[-1].endswith(_VALID_WORDS)]:
        other_stem = words(other_valid.name)[:-1]
        if other_stem != stem[: len(other_stem)]:  # what starts so is that stream's
            alongside = [port for port in alongside if not _starts_with(port, other_stem)]
    if "data" in signals:  # then only further data, since a pin such as `s_enable` has the prefix too
        named = [port for port in alongside if _is_data_of(stem, port)]
    else:
        named = [port for port in alongside if stem and (_starts_with(port, stem) or stem == words(port.name)[-1:])]
        named = named or [port for port in alongside if _is_data_of(stem, port)]
    vectors = [port for port in alongside if port.width > 1]
    if not (named or "data" in signals) and valid.direction == "output" and len(vectors) == 1:
        named = vectors

    payload = {}
    if named and "data" not in signals:
        payload["data"] = Signal(max(named, key=lambda port: port.width))
        named.remove(payload["data"].port)
    for port in named:
        side = "_".join(words(port.name)[len(stem) if _starts_with(port, stem) else 0 :])
        if side.isidentifier() and side not in (*signals, *payload, "count", "data", *_HANDSHAKE):
            payload[side] = Signal(port)
    return payload


def _starts_with(port: ModulePort, stem: Words) -> bool:
    return words(port.name)[: len(stem)] == stem


def _is_data_of(stem: Words, port: ModulePort) -> bool:
    """Return whether a name is that of a stream's data with a letter or a number more, as `sa_data` or `s_data_1`."""
    parts = words(port.name)
    rest = "".join(part for part in parts if part not in _DATA_WORDS)
    extra = rest.removeprefix("".join(stem))
    is_marked = len(extra) == 1 or extra.isdigit()
    return not _DATA_WORDS.isdisjoint(parts) and rest.startswith("".join(stem)) and is_marked
