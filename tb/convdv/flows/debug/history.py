"""Finds the fewest earlier jobs that a failure needs."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from convdv.core.cases import CaseSpec
from convdv.core.results import Failure

from .trial import Trial

MOST_EARLIER = 4096  # they are held in memory

_MOST_TRIES = 30  # and not seconds, so that a busy machine finds the same jobs


def with_history(
    alone: Trial, before: Sequence[CaseSpec], failure: Failure, work: Path
) -> tuple[Trial, Failure] | None:
    """A trial that fails as `failure` did, in the same cycle, and its failure; None if even the whole run does not."""
    device, confirmed = alone.sim_config.load_device(), {}
    load = cache(lambda index: before[index].load(device))

    def repeats(indices: tuple[int, ...]) -> bool:
        trial = alone._replace(earlier=[load(index) for index in indices])
        results = trial.run(work)
        again = results[-1].failure if trial.failed(results) else None
        if again and (again.signature, again.cycle) == (failure.signature, failure.cycle):
            confirmed[indices] = trial.pinned(results), again
        return indices in confirmed

    # The cause is most often the job just before, so try the last 0, 1, 4, 16 and so on.
    everything, count = tuple(range(len(before))), 0
    while not repeats(indices := everything[len(everything) - count :]):
        if count == len(everything):
            return None
        count = min(max(1, 4 * count), len(everything))
    return confirmed[_thinned(indices, repeats)]


def _thinned(indices: tuple[int, ...], repeats: Callable[[tuple[int, ...]], bool]) -> tuple[int, ...]:
    """Drop ever shorter stretches, for as long as the failure stays."""
    stretch, tries = len(indices) // 2, 0
    while stretch:
        start = 0
        while start < len(indices) > 1 and tries < _MOST_TRIES:
            tries += 1
            if (rest := indices[:start] + indices[start + stretch :]) and repeats(rest):
                indices = rest
            else:
                start += stretch
        stretch //= 2
    return indices
