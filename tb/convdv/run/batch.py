"""Batches: the units of work that the scheduler gives to simulators."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.core.results import Result

_CYCLES_PER_BATCH = 300_000  # about as long as two simulators take to start


class Batch(NamedTuple):
    """Holds cases that run back to back in one simulator."""

    name: str  # the name of its folder for logs and waves, below the output folder
    request: SimRequest
    cycles: float = 0  # estimated, if that is known without making the cases


class BatchResult(NamedTuple):
    """Holds a result, and says which case of which batch it belongs to."""

    batch: Batch
    place: int  # the index of the case in `batch.request.cases`
    result: Result


class BatchEnd(NamedTuple):
    """Follows the last result of a batch."""

    batch: Batch


def grouped_by_cycles(cycles: Sequence[float]) -> Iterator[range]:
    """Cut a list of jobs, given by their estimated cycles, into stretches that are each worth a simulator's start."""
    first = 0
    total = 0.0
    for end, job_cycles in enumerate(cycles, start=1):
        total += job_cycles
        if total >= _CYCLES_PER_BATCH or end == len(cycles):
            yield range(first, end)
            first = end
            total = 0.0
