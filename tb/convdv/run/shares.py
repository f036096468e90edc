"""Shares a test's cases among simulators, and puts their results back in order."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import pairwise

from convdv.config.channel import SimRequest
from convdv.core.results import Result

from .executor import Batch

Found = tuple[Batch, int, Result]  # a result and its place in the batch

_LONGEST = 500  # cases: a failure waits for the shares before it, and results wait in memory
_MOST_ROUNDS = 64


class Shares:
    """Each share but the first starts with the last case of the one before, so that every case follows its usual one.

    A share ends only after a multiple of `linked` cases.
    """

    def __init__(self, request: SimRequest, workers: int, linked: int) -> None:
        count, most = len(request.cases), request.most_failures
        groups, rounds = -(-count // linked), min(-(-count // (workers * _LONGEST)), _MOST_ROUNDS)
        shares = max(1, min(workers * rounds, groups)) if workers > 1 else 1
        edges = [min(count, groups * number // shares * linked) for number in range(shares + 1)]
        self.batches, self._most_failures = [Batch("", request._replace(rerun=None))], most
        self._spans = [range(max(0, first - 1), end) for first, end in pairwise(edges)]
        if shares > 1:
            request = request._replace(most_failures=most and most + 1)  # the repeated case may be one of them
            self.batches = [
                Batch(f"sim/{number}", request._replace(cases=request.cases[span.start : span.stop]))
                for number, span in enumerate(self._spans, start=1)
            ]

    def in_order(self, found: Iterator[Found]) -> Generator[tuple[int, Found], None, None]:
        """Each result with its case's place in the test, up to the last failure that one simulator would allow."""
        waiting, failures = {batch.name: deque[Found]() for batch in self.batches}, 0

        def take(batch: Batch) -> Found | None:
            while not waiting[batch.name]:
                if not (more := next(found, None)):
                    return None
                waiting[more[0].name].append(more)
            return waiting[batch.name].popleft()

        def repeated(batch: Batch) -> Found | None:
            while (first := take(batch)) and first[2].is_step:
                pass
            return first

        for batch, span, following in zip(self.batches, self._spans, [*self.batches[1:], None], strict=True):
            while one := take(batch):
                position, is_last = span[one[1]], one[1] == len(span) - 1 and not one[2].is_step
                has_failed = bool(one[2].failure)
                # The repeat starts from power-up. If only that fails, it is still a fault of the device's.
                if is_last and following and not has_failed and (again := repeated(following)) and again[2].failure:
                    one = again
                yield position, one
                failures += bool(one[2].failure)
                if failures == self._most_failures:
                    return
                if is_last:
                    if following and has_failed:
                        repeated(following)
                    break
        for _ in found:  # lets the simulators end by themselves
            pass
