"""Finds the fewest earlier jobs that a failure needs."""

from collections.abc import Sequence
from pathlib import Path

from convdv.core.cases import Case, CaseSpec
from convdv.core.results import Failure

from .trial import Reproduction, Trial

MOST_EARLIER = 4096  # they are held in memory

_MOST_TRIES = 30  # and not seconds, so that a busy machine finds the same jobs
_GROWTH = 4


def find_history(alone: Trial, before: Sequence[CaseSpec], failure: Failure, scratch: Path) -> Reproduction | None:
    """Return a trial that fails, or None if even the whole run does not do so again.

    It has earlier jobs only if the case passes alone. With those, it fails in the same way and in the same cycle.

    Args:
        alone: The case that failed, with no earlier jobs.
        before: The cases that ran before it, in order.
        failure: How it failed.
        scratch: A folder for the simulator's files.
    """
    results = alone.run(scratch)
    if results[-1].failure:
        return Reproduction(alone.pinned(results), results[-1])
    search = _Search(alone, before, failure, scratch)
    # The cause is most often the job just before, so try the last 1, 4, 16 and so on.
    count = 1
    while not search.attempt(range(len(before) - count, len(before))):
        if count == len(before):
            return None
        count = min(_GROWTH * count, len(before))
    search.thin()
    return search.best


class _Search:
    """Tries choices of earlier jobs, and keeps the last one after which the failure came again."""

    def __init__(self, alone: Trial, before: Sequence[CaseSpec], failure: Failure, scratch: Path) -> None:
        self.best: Reproduction | None = None
        self._best_indices: list[int] = []
        self._alone = alone
        self._before = before
        self._failure = failure
        self._scratch = scratch
        self._loaded: dict[int, Case] = {}

    def attempt(self, indices: Sequence[int]) -> bool:
        """Run the case after the earlier ones with these indices, and return whether it fails as it did."""
        trial = self._alone._replace(earlier=[self._case(index) for index in indices])
        found = trial.reproduce(self._failure.signature, self._scratch)
        if not found or found.failure.cycle != self._failure.cycle:
            return False
        self.best = found
        self._best_indices = list(indices)
        return True

    def thin(self) -> None:
        """Drop ever shorter stretches of the earlier jobs, wherever the failure stays without them."""
        tries = 0
        stretch = len(self._best_indices) // 2
        while stretch:
            start = 0
            while start < len(self._best_indices) and len(self._best_indices) > 1 and tries < _MOST_TRIES:
                tries += 1
                rest = self._best_indices[:start] + self._best_indices[start + stretch :]
                if not (rest and self.attempt(rest)):
                    start += stretch
            stretch //= 2

    def _case(self, index: int) -> Case:
        if index not in self._loaded:
            self._loaded[index] = self._before[index].load(self._alone.sim_config.load_device())
        return self._loaded[index]
