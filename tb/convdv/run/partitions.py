"""Divides a test's cases among simulators, and puts their results back in order."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from convdv.config.channel import SimRequest
from convdv.core.results import FailureQuota

from .batch import Batch, BatchResult

_MOST_CASES = 500  # in a partition: a failure waits for the partitions before it, and results wait in memory
_MOST_PARTITIONS_PER_WORKER = 64


class Partitions:
    """Cuts a request into batches for `workers` simulators, and merges their results as if one had run them all.

    Each partition but the first starts with the last case of the one before, so that every case follows its usual
    predecessor. `linked` cases in a row build on each other, so a partition ends only after a multiple of that.
    """

    def __init__(self, request: SimRequest, workers: int, linked: int) -> None:
        self._most_failures = request.most_failures
        self._spans = _spans(len(request.cases), workers, linked)
        if len(self._spans) == 1:
            self.batches = [Batch("", request._replace(rerun=None))]
            return
        if request.most_failures:  # a partition also counts its repeated case, and kinds that an earlier one has had
            request = request._replace(most_failures=2 * request.most_failures)
        self.batches = [
            Batch(f"sim/{number}", request._replace(cases=request.cases[span.start : span.stop]))
            for number, span in enumerate(self._spans, start=1)
        ]

    def in_order(self, results: Iterator[BatchResult]) -> Iterator[tuple[int, BatchResult]]:
        """Yield each result with its case's position in the test, up to the last failure that the request allows."""
        queues = _Queues(self.batches, results)
        quota = FailureQuota(self._most_failures)
        for index in range(len(self.batches)):
            for position, found in self._results_of(index, queues):
                yield position, found
                if found.result.failure:
                    quota.add(found.result.failure)
                if quota.is_spent:
                    return
        for _ in results:  # lets the simulators end by themselves
            pass

    def _results_of(self, index: int, queues: "_Queues") -> Iterator[tuple[int, BatchResult]]:
        """Yield one partition's results, and take the repeat of its last case from the next partition."""
        span = self._spans[index]
        following = self.batches[index + 1] if index + 1 < len(self.batches) else None
        while found := queues.take(self.batches[index]):
            position = span[found.place]
            if position != span[-1] or found.result.is_step:
                yield position, found
                continue
            if found.result.failure:  # it is reported at once, without a wait for the repeat
                yield position, found
                if following:
                    queues.take_verdict(following)
            else:
                # The repeat starts from power-up. If only that fails, it is still a fault of the device's.
                repeat = queues.take_verdict(following) if following else None
                yield position, repeat if repeat and repeat.result.failure else found
            return


class _Queues:
    """Sorts the results that arrive into a queue for each batch."""

    def __init__(self, batches: Sequence[Batch], results: Iterator[BatchResult]) -> None:
        self._results = results
        self._queues = {batch.name: deque[BatchResult]() for batch in batches}

    def take(self, batch: Batch) -> BatchResult | None:
        """Wait for the batch's next result. Return None if all batches end without one."""
        queue = self._queues[batch.name]
        while not queue:
            found = next(self._results, None)
            if found is None:
                return None
            self._queues[found.batch.name].append(found)
        return queue.popleft()

    def take_verdict(self, batch: Batch) -> BatchResult | None:
        """Wait for the result that ends the batch's next case, and drop the steps before it."""
        found = self.take(batch)
        while found and found.result.is_step:
            found = self.take(batch)
        return found


def _spans(cases: int, workers: int, linked: int) -> list[range]:
    """Return the positions of each partition's cases, with the one that it repeats."""
    groups = math.ceil(cases / linked)
    per_worker = min(math.ceil(cases / (workers * _MOST_CASES)), _MOST_PARTITIONS_PER_WORKER)
    count = max(1, min(workers * per_worker, groups)) if workers > 1 else 1
    edges = [min(cases, groups * number // count * linked) for number in range(count + 1)]
    return [range(max(0, first - 1), end) for first, end in pairwise(edges)]
