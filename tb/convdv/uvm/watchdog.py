"""How long a job may take before it counts as hung."""

from ..cases import Case
from ..devices import Device

_MARGIN = 6
_SLACK_CYCLES = 5000


def cycle_budget(device: Device, case: Case) -> int:
    timing = case.conditions.timing
    return int((_MARGIN * device.estimate(case.job).cycles + _SLACK_CYCLES) * timing.slowdown + 8 * timing.longest_wait)


def idle_limit(device: Device, case: Case) -> int:
    """Stalls do not stretch the device's own work, all of which may pass without a bus handshake."""
    return int(_MARGIN * device.estimate(case.job).cycles + _SLACK_CYCLES + case.conditions.timing.longest_wait)
