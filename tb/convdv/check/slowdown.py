"""Holds a job's cycles to a recorded count."""

from ..core.results import Failure

MARGIN = 2.0  # percent


def slowdown(cycles: float, recorded: float, margin: float = MARGIN) -> Failure | None:
    if cycles * 100 <= recorded * (100 + margin):
        return None
    more = f"{cycles / recorded - 1:.1%} more than the recorded {recorded:,.0f}"
    return Failure("slowdown", f"it took {cycles:,.0f} cycles, {more}; the margin is {margin:g}%")
