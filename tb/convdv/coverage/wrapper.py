"""Which bins of the memory's traffic a device has the ports for."""

from convdv.core.coverpoints import Bin
from convdv.design.own_wrapper import memory_ports_in_wrapper
from convdv.device.base import Device, ports_of
from convdv.ports.memory import MemoryPort

from .model.bus import COUNTED_BINS


def bins_without_a_port(device: Device) -> list[Bin]:
    """Return the bins whose counter no memory port of the device can raise."""
    counters = _counters(device)
    return [counted for counter, counted in COUNTED_BINS.items() if counter not in counters]


def has_stalls(device: Device) -> bool:
    """Return False if the device has only memory ports, and the bench can hold up none of them."""
    ports = ports_of(device)
    return ports.has_streams or not ports.has_memory or "stalled_ar" in _counters(device)


def has_bursts(device: Device) -> bool:
    """Return whether a memory port of the device moves several beats with one request."""
    return "reads_ending_at_4k" in _counters(device)


def _counters(device: Device) -> set[str]:
    ports = ports_of(device)
    memory_ports = memory_ports_in_wrapper(device) if ports.has_own_wrapper else ports.of(MemoryPort).values()
    return {counter for port in memory_ports for counter in port.counters}
