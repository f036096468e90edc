"""What a test needs of a device, and of the jobs that it generates there, to do what its name says."""

from collections.abc import Callable, Iterable

from convdv.coverage.port_counters import has_bursts, has_stalls, sides_to_stall
from convdv.device.base import Device, MemoryMappedDevice
from convdv.stimulus.free_keys import JobT
from convdv_golden import Job

Need = Callable[[Device, Iterable[Job]], str | None]
"""Returns the reason if it is not met. The test's jobs are generated on demand, so it should stop when it can."""


def memory(device: Device, jobs: Iterable[Job]) -> str | None:
    """Ask for a device whose tensors lie in memory."""
    return None if isinstance(device, MemoryMappedDevice) else "a streaming device has no memory"


def stalls(device: Device, jobs: Iterable[Job]) -> str | None:
    """Ask for a port that the bench can hold up."""
    if not has_stalls(device):
        return "none of the device's memory ports can be stalled"
    return None if sides_to_stall(device) else "none of the device's streams can be stalled"


def overlaps(device: Device, jobs: Iterable[Job]) -> str | None:
    """Ask for a device that takes a job while another is in flight."""
    return None if device.max_in_flight > 1 else "the device takes one job at a time"


def bursts(device: Device, jobs: Iterable[Job]) -> str | None:
    """Ask for a memory port with bursts."""
    return None if has_bursts(device) else "the device has no AXI4 port"


def scenarios(*names: str) -> Need:
    """Return the need for each of these scenarios."""

    def need(device: Device, jobs: Iterable[Job]) -> str | None:
        lacking = [name for name in names if name not in device.scenarios]
        return f"the device's scenarios lack {', '.join(lacking)}" if lacking else None

    return need


def a_job_with(what: str, job_class: type[JobT], holds: Callable[[JobT], object]) -> Need:
    """Return the need for a job for which `holds` is true. `what` says in words what such a job has."""

    def need(device: Device, jobs: Iterable[Job]) -> str | None:
        if any(holds(job) for job in jobs if isinstance(job, job_class)):
            return None
        return f"within the device's limits it generates no {what}"

    return need


def several(what: str, job_class: type[JobT], value_of: Callable[[JobT], object]) -> Need:
    """Return the need for two jobs that differ in a value. `what` names such values."""

    def need(device: Device, jobs: Iterable[Job]) -> str | None:
        values = (value_of(job) for job in jobs if isinstance(job, job_class))
        first = next(values)
        return None if any(other != first for other in values) else f"the device's limits leave no choice of {what}"

    return need
