"""Writes the ports that were recognised as an adapter's class attributes."""

import json
import keyword
from collections.abc import Iterator, Mapping
from itertools import takewhile

from convdv.core.modules import Module, ModulePort
from convdv.device.base import Device
from convdv.ports.naming import Signal, prefix_words, words
from convdv.ports.stream import InputStream

from .recognise import FoundBus, FoundStream, Interfaces

HANDSHAKE_ROLES = ("data", "valid", "ready")
# By a signal that marks an AMBA bus, this has the name that the standard gives to its clock.
_STANDARD_CLOCKS = {"psel": "pclk", "htrans": "hclk", "awvalid": "aclk", "arvalid": "aclk", "tvalid": "aclk"}
_TAKEN_NAMES = {*dir(Device), *Device.__annotations__, "config", "rtl", "device", "run", "launch", "start", "done"}


def quoted(text: str) -> str:
    """Return text as a Python string."""
    return json.dumps(text, ensure_ascii=False)


def attribute_names(found: Interfaces) -> tuple[list[str], list[str]]:
    """Return the name under which each bus is declared, and each stream."""
    names = [bus.prefix or ("dram" if bus.kind.leads_to_memory else "registers") for bus in found.buses]
    for stream in found.streams:
        names.append(f"{'to' if stream.kind is InputStream else 'from'}_{stream.prefix or 'device'}")
    unique = []
    for index, name in enumerate(names):
        if not name.isidentifier() or keyword.iskeyword(name) or name in _TAKEN_NAMES:
            name = f"port_{name}"
        unique.append(f"{name}_{index}" if names.count(name) > 1 else name)
    return unique[: len(found.buses)], unique[len(found.buses) :]


def declaration_lines(module: Module, found: Interfaces) -> Iterator[str]:
    """Yield a line for each clock, reset, bus and stream."""
    yield f"clock = {quoted(found.clocks[0].name)}"
    for number, clock in enumerate(found.clocks[1:], start=2):
        yield f"clock_{number} = ClockPin({quoted(clock.name)}, period_ns=10)"
    for number, (port, is_low, _) in enumerate(found.resets, start=1):
        name = "rst" if number == 1 else f"rst_{number}"
        yield f"{name} = ResetPin({quoted(port.name)}, active={0 if is_low else 1})"
    bus_names, stream_names = attribute_names(found)
    for name, bus in zip(bus_names, found.buses, strict=True):
        yield f"{name} = {_bus(bus, module, found)}"
    for name, stream in zip(stream_names, found.streams, strict=True):
        yield f"{name} = {_stream(stream, found)}"
    if found.start:
        yield f"start = StartPin({quoted(found.start.name)})"
    if found.done:
        yield f"done = DonePin({quoted(found.done.name)})"


def _bus(bus: FoundBus, module: Module, found: Interfaces) -> str:
    arguments = [quoted(bus.prefix)] if bus.prefix else []
    # Among all ports the prefix may find others than it did among those that no earlier bus had taken.
    is_by_prefix = bus.kind.groups(module.ports).get(prefix_words(bus.prefix)) == bus.signals
    if not is_by_prefix:
        named = {role: f"!{port.name}" if is_low else port.name for role, (port, is_low) in bus.signals.items()}
        arguments = _keywords(named)
    arguments += _keywords(bus.kind.first_options(bus.signals) | _own_clock(bus.prefix, bus.signals, found.clocks))
    if is_by_prefix and not bus.kind.ends_launches and (pins := bus.kind.look_like_its_own(bus.prefix, found.pins)):
        todo = "TODO: if one of these pins is part of the bus, give it by its role"
        return f"{bus.kind.__name__}({', '.join(arguments)}, pins={json.dumps(pins)})  # {todo}"
    return f"{bus.kind.__name__}({', '.join(arguments)})"


def _stream(stream: FoundStream, found: Interfaces) -> str:
    ports = {role: signal.port.name for role, signal in stream.signals.items()}
    prefix = ports["data"].removesuffix("_tdata")
    if stream.is_fifo:
        prefix = ports["data"].rpartition("_")[0]
        is_usual = all(name.startswith(f"{prefix}_") and name[len(prefix) :].islower() for name in ports.values())
        arguments = [*([quoted(prefix)] if is_usual else _keywords(ports)), "fifo=True"]
    elif prefix and all(name == f"{prefix}_t{role}" for role, name in ports.items()):
        arguments = [quoted(prefix)]
    else:
        arguments = _keywords({role: ports.pop(role) for role in HANDSHAKE_ROLES if role in ports})
        if ports:
            arguments.append(f"sides={json.dumps(ports)}")
    arguments += _keywords(_own_clock(stream.prefix, stream.signals, found.clocks))
    return f"{stream.kind.__name__}({', '.join(arguments)})"


def _own_clock(prefix: str, signals: Mapping[str, Signal], clocks: list[ModulePort]) -> dict[str, object]:
    """Return the option that puts a port on a further clock, if the names say that it belongs there."""
    standard = {_STANDARD_CLOCKS.get(word) for signal in signals.values() for word in words(signal.port.name)}

    def fit(clock: ModulePort) -> tuple[int, bool]:
        """Return how many first words a clock shares with the port, and whether its bus calls its clock so."""
        parts = words(clock.name)
        pairs = zip(parts, prefix_words(prefix), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))), not standard.isdisjoint(parts)

    best = max(clocks, key=fit)  # the main clock wins a tie
    return {} if best is clocks[0] else {"clock": best.name}


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={quoted(value) if isinstance(value, str) else value}" for name, value in values.items()]
