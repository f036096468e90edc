"""Says what was recognised among the ports, what was assumed, and what was not recognised."""

from collections.abc import Iterator, Mapping

from convdv.core.modules import Module
from convdv.ports.naming import Signal

from .recognise import Interfaces

_MOST_NAMES = 8


def findings(module: Module, found: Interfaces) -> Iterator[tuple[str, str]]:
    """Yield a label and a text for each line."""
    yield "clock", found.clocks[0].name
    for clock in found.clocks[1:]:
        yield "clock", f"{clock.name}, assumed to have the first one's period"
    for port, is_low, is_certain in found.resets:
        yield (
            "reset",
            f"{port.name}, active {'low' if is_low else 'high'}{'' if is_certain else ', assumed from its name'}",
        )
    if not found.resets:
        yield "reset", "none was recognised"
    for bus in found.buses:
        yield (
            bus.kind.naming.title,
            "; ".join(filter(None, [_names(bus.signals), ", ".join(bus.kind.describe(bus.signals))])),
        )
    for stream in found.streams:
        text = f"{_names(stream.signals)}; {stream.signals['data'].port.width} bits"
        naming = stream.kind.fifo_naming if stream.is_fifo else stream.kind.naming
        yield naming.title, text if "ready" in stream.signals else f"{text}, valid only"
    if found.memory_ports and not found.control:
        yield "start", found.start.name if found.start else "none was recognised; a launch starts with the job"
        yield "done", found.done.name if found.done else "none was recognised; a launch ends when `launch` returns"
    for direction in ("input", "output", "inout"):
        if names := [pin.name for pin in found.pins if pin.direction == direction]:
            yield "not recognised", f"{direction if len(names) == 1 else direction + 's'} {', '.join(names)}"
    if module.parameters:
        yield "parameters", ", ".join(f"{name}={value}" for name, value in module.parameters.items())


def _names(signals: Mapping[str, Signal]) -> str:
    names = [signal.port.name for signal in signals.values()]
    return ", ".join(names) if len(names) <= _MOST_NAMES else f"{names[0]} and {len(names) - 1} more"
