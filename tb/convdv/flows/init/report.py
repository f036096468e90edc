"""Says what was recognised among the ports, what was assumed, and what was not recognised."""

from collections.abc import Iterator

from .ports import Module
from .protocols import AXI, HOSTS, MEMORIES, SRAM, STREAMS
from .recognise import Bus, Interfaces
from .wrapper import address_bits, counts_words, data_bytes, lanes, named_pin, widest


def findings(module: Module, found: Interfaces) -> Iterator[tuple[str, str]]:
    """A label and a text for each line."""
    has_memory = bool(found.of(MEMORIES))
    for index, clock in enumerate(found.clocks):
        yield "clock", clock.name + ", assumed to run as the first does" * (index > 0)
    for port, is_low in found.resets:
        yield "reset", f"{port.name}, active {'low' if is_low else 'high'}"
    if not found.resets:
        yield "reset", "none was recognised"
    for bus in found.buses:
        by_hand = bus.protocol in (STREAMS if has_memory else HOSTS)
        yield bus.protocol.name, _described(bus) + "; left as pins for the adapter to drive" * by_hand
    ends = {"start": named_pin(found, "input"), "done": named_pin(found, "output")} if has_memory else {}
    for label, pin in ends.items():
        missing = "the adapter pulses bench_start" if label == "start" else "fill in bench_done in the wrapper"
        yield label, pin.name if pin else f"none was recognised; {missing}"
    for direction in ("input", "output", "inout"):
        if names := [it.name for it in found.pins if it.direction == direction and it not in ends.values()]:
            yield "not recognised", f"{direction}{'s' * (len(names) > 1)} {', '.join(names)}"
    if module.parameters:
        yield "parameters", ", ".join(f"{name}={value}" for name, value in module.parameters.items())


def _described(bus: Bus) -> str:
    names = [it.port.name for it in bus.signals.values()]
    text = ", ".join(names) if len(names) <= 8 else f"{names[0]} and {len(names) - 1} more"
    if bus.protocol in STREAMS:
        return f"{text}; {widest(bus, 'data')} bits" + ", valid only" * ("ready" not in bus.signals)
    text += f"; {address_bits(bus)} bits of address"
    if bus.protocol in MEMORIES:
        text += f", {8 * data_bytes(bus)} of data" + f", {lanes(bus)} ports" * (lanes(bus) > 1)
    if bus.protocol is AXI and not {"awlen", "arlen"} & bus.signals.keys():
        text += ", single beats"
    if bus.protocol is SRAM:
        low = [it.port.name for it in bus.signals.values() if it.is_low]
        text += f"; assumed: {'word' if counts_words(bus) else 'byte'} addresses" + ", reads take 1 cycle" * (
            "rdata" in bus.signals
        )
        text += f", {' and '.join(low)} active low" * bool(low)
    return text
