"""What a test needs of a device, and of the jobs that it generates there, to do what its name says."""

from collections.abc import Callable, Iterable
from typing import Any

from convdv.core.timing import SIDES, Side
from convdv.coverage.wrapper import has_bursts, has_stalls
from convdv.device.base import Device, MemoryMappedDevice, ports_of
from convdv.device.checks import is_checked
from convdv_golden import Job

# Gives the reason if it is not met. The jobs are generated on demand, so it should stop when it can.
Need = Callable[[Device, Iterable[Job]], str | None]


def memory(device: Device, jobs: Iterable[Job]) -> str | None:
    return None if isinstance(device, MemoryMappedDevice) else "a streaming device has no memory"


def stalls(device: Device, jobs: Iterable[Job]) -> str | None:
    if not has_stalls(device):
        return "none of the device's memory ports can be stalled"
    return None if sides_to_stall(device) else "none of the device's streams can be stalled"


def bursts(device: Device, jobs: Iterable[Job]) -> str | None:
    return None if has_bursts(device) else "the device has no AXI4 port"


def sides_to_stall(device: Device) -> list[Side]:
    """Return the sides of a device that can be stalled, unless the adapter waives that."""
    return [side for side in SIDES if ports_of(device).can_stall(side) and is_checked(device, f"stalled_{side}")]


def scenarios(*names: str) -> Need:
    def need(device: Device, jobs: Iterable[Job]) -> str | None:
        lacking = [name for name in names if name not in device.scenarios]
        return f"the device's scenarios lack {', '.join(lacking)}" if lacking else None

    return need


def a_job_with(what: str, holds: Callable[[Job], Any]) -> Need:
    return lambda device, jobs: None if any(map(holds, jobs)) else f"within the device's limits it generates no {what}"


def several(what: str, value: Callable[[Job], Any]) -> Need:
    def need(device: Device, jobs: Iterable[Job]) -> str | None:
        values = map(value, jobs)
        first = next(values)
        return None if any(other != first for other in values) else f"the device's limits leave no choice of {what}"

    return need
