"""What a device's ports let the bench do and see, and so which bins of the bus it can hit."""

from functools import cache

from convdv.core.coverpoints import Bin
from convdv.core.timing import SIDES, Side
from convdv.device.base import Device, ports_of
from convdv.device.checks import is_checked
from convdv.ports.memory import MemoryPort

from .bus_bins import COUNTED_BINS, PACES_BY_SIDE, SCENARIO


@cache
def bins_without_a_port(device: Device) -> set[Bin]:
    """Return the bins of the bus that no port of the device can hit."""
    counters = _counters(device)
    lacking = {counted for counter, counted in COUNTED_BINS.items() if counter not in counters}
    if not ports_of(device).has_memory:
        lacking |= {*COUNTED_BINS.values(), *SCENARIO.bins.values()}
    for side in SIDES:
        if not (has_stalls(device) and side in sides_to_stall(device)):
            lacking.update(PACES_BY_SIDE[side].values())
    return lacking


def sides_to_stall(device: Device) -> list[Side]:
    """Return the sides of a device that can be stalled, unless the adapter waives that."""
    return [side for side in SIDES if ports_of(device).can_stall(side) and is_checked(device, f"stalled_{side}")]


def has_stalls(device: Device) -> bool:
    """Return False if the device has only memory ports, and the bench can hold up none of them."""
    ports = ports_of(device)
    return ports.has_streams or not ports.has_memory or "stalled_ar" in _counters(device)


def has_bursts(device: Device) -> bool:
    """Return whether a memory port of the device moves several beats with one request."""
    return "reads_ending_at_4k" in _counters(device)


def _counters(device: Device) -> set[str]:
    """Return the names of the counters that the device's memory ports keep."""
    from convdv.design.own_wrapper import memory_ports_in_wrapper  # slow to import, and of no use to a simulator

    ports = ports_of(device)
    memory_ports = memory_ports_in_wrapper(device) if ports.has_own_wrapper else ports.of(MemoryPort).values()
    return {counter for port in memory_ports for counter in port.counters}
