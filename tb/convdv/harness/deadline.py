"""How long a job may take before it counts as hung."""

from typing import NamedTuple, Self

from convdv.core.timing import BusTiming
from convdv.device.base import Estimate

_SLACK_CYCLES = 5000
_LONG_WAITS = 8  # the longest waits that a job with only a few transfers may meet


class Deadline(NamedTuple):
    """Two limits in cycles. A job that passes either one has hung."""

    budget: int  # for the whole job
    idle_limit: int  # between two transfers

    @classmethod
    def of(cls, estimate: Estimate, timing: BusTiming) -> Self:
        """Return the deadline of a job with this estimate, under this timing."""
        without_stalls = estimate.margin * estimate.cycles + _SLACK_CYCLES
        budget = without_stalls * timing.slowdown + _LONG_WAITS * timing.longest_wait
        # Stalls do not stretch the device's own work, all of which may pass without a transfer.
        return cls(int(budget), int(without_stalls + timing.longest_wait))
