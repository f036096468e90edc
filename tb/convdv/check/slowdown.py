"""Holds a job's cycles to a recorded count."""

from collections.abc import Mapping

from convdv.core.results import Failure

MARGIN = 2.0  # percent


def slowdown(cycles: float, recorded: float, margin: float = MARGIN) -> Failure | None:
    """Return a failure if a job took more than `margin` percent over its recorded cycles."""
    if cycles * 100 <= recorded * (100 + margin):
        return None
    more = f"{cycles / recorded - 1:.1%} more than the recorded {recorded:,.0f}"
    return Failure("slowdown", f"it took {cycles:,.0f} cycles, {more}; the margin is {margin:g}%")


def changed_counts(metrics: Mapping[str, float], recorded: Mapping[str, int]) -> Failure | None:
    """Return a failure if any metric differs from its recorded count."""
    changes = [
        f"{name} is {metrics.get(name, 0):,.0f} and not the recorded {count:,}"
        for name, count in recorded.items()
        if metrics.get(name, 0) != count
    ]
    hint = ("note", "if the change is meant, run the test with --record")
    return Failure("slowdown", "; ".join(changes), (hint,)) if changes else None
