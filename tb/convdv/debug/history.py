"""Finds the fewest earlier jobs that a failure needs."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from ..cases import Recipe
from ..results import Failure
from .trial import Trial

MOST_EARLIER = 4096  # they are held in memory

_SECONDS = 60


def with_history(alone: Trial, before: Sequence[Recipe], failure: Failure, work: Path) -> tuple[Trial, Failure] | None:
    """A trial that fails as `failure` did, in the same cycle, and its failure; None if even the whole run does not."""
    device, confirmed = alone.bench.load_device(), {}
    load = cache(lambda place: before[place].load(device))

    def repeats(places: tuple[int, ...]) -> bool:
        trial = alone._replace(earlier=[load(place) for place in places])
        results = trial.run(work)
        again = results[-1].failure if trial.failed(results) else None
        if again and (again.signature, again.cycle) == (failure.signature, failure.cycle):
            confirmed[places] = trial.pinned(results), again
        return places in confirmed

    # The cause is most often the job just before, so try the last 0, 1, 4, 16 and so on.
    everything, count = tuple(range(len(before))), 0
    while not repeats(places := everything[len(everything) - count :]):
        if count == len(everything):
            return None
        count = min(max(1, 4 * count), len(everything))
    return confirmed[_thinned(places, repeats, time.monotonic() + _SECONDS)]


def _thinned(places: tuple[int, ...], repeats: Callable[[tuple[int, ...]], bool], deadline: float) -> tuple[int, ...]:
    """Drop ever shorter stretches, for as long as the failure stays."""
    stretch = len(places) // 2
    while stretch:
        start = 0
        while start < len(places) > 1 and time.monotonic() < deadline:
            if (rest := places[:start] + places[start + stretch :]) and repeats(rest):
                places = rest
            else:
                start += stretch
        stretch //= 2
    return places
