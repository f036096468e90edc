"""How long a job may take before it counts as hung."""

from convdv.core.cases import Case
from convdv.device.base import Device

_SLACK_CYCLES = 5000


def cycle_budget(device: Device, case: Case) -> int:
    timing = case.conditions.timing
    return int(_without_stalls(device, case) * timing.slowdown + 8 * timing.longest_wait)


def idle_limit(device: Device, case: Case) -> int:
    """Stalls do not stretch the device's own work, all of which may pass without a bus handshake."""
    return int(_without_stalls(device, case) + case.conditions.timing.longest_wait)


def _without_stalls(device: Device, case: Case) -> float:
    estimate = device.estimate(case.job)
    return estimate.margin * estimate.cycles + _SLACK_CYCLES
