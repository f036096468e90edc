"""Times the smoke suite on one worker and on two. Only here is the measure the time on the clock."""

from pathlib import Path

from .measure import OWN_TREE, command_in, metered
from .report import at_least, heading, row


def workers(folder: Path, rounds: int) -> None:
    """Print both times. The suite is long enough to run once, whatever `rounds` is."""
    command = [*command_in(OWN_TREE), "regress", "--suite=smoke", "--seed=1", "--out=smoke"]
    heading("convdv regress, the smoke suite")
    costs = {}
    for count in (2, 2, 1):  # the first run builds the simulators
        costs[count] = metered([*command, f"--workers={count}"], folder)
    for count, cost in costs.items():
        row(f"--workers {count}", cost)
    at_least("two workers over one", costs[1].wall / costs[2].wall, 1.8)
