"""`convdv sim --workers` gives what one simulator gives."""

import pytest

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.results import Failure, Result
from convdv.run.batch import BatchResult
from convdv.run.partitions import Partitions


def merged(count, workers, linked, fails):
    """Return the partitions of numbered cases, and their merged results. Later partitions end first.

    `fails(case, place)` says whether a case fails at that place in its simulator.
    """
    partitions = Partitions(SimRequest(SimConfig(), range(count), most_failures=3), workers, linked)
    found = []
    for batch in reversed(partitions.batches):
        for place, case in enumerate(batch.request.cases):
            kind = fails(case, place)
            failure = Failure("hang" if kind == "hang" else "mismatch", "") if kind else None
            found.append(BatchResult(batch, place, Result(str(case), is_step=True)))
            found.append(BatchResult(batch, place, Result(str(case), failure)))
    return partitions, [(position, one.result) for position, one in partitions.in_order(iter(found))]


@pytest.mark.parametrize(("count", "workers", "linked"), [(0, 2, 2), (1, 4, 2), (7, 3, 2), (23, 4, 5), (2500, 2, 1)])
@pytest.mark.parametrize("failing", [(), (1, 2), (1, 3, 4, 6)])
def test_partitions_give_each_result_once_and_in_order(count, workers, linked, failing):
    partitions, results = merged(count, workers, linked, lambda case, _: case in failing)
    _, of_one_simulator = merged(count, 1, linked, lambda case, _: case in failing)
    assert results == of_one_simulator
    assert len(partitions.batches) >= min(workers, count // linked)
    assert all(batch.request.cases[1] % linked == 0 for batch in partitions.batches[1:])


def test_a_case_that_fails_only_as_a_partitions_first_is_a_failure():
    _, results = merged(4, 2, 2, lambda case, place: (case, place) == (1, 0))
    verdicts = [(position, result.status) for position, result in results if not result.is_step]
    assert verdicts == list(enumerate(["passed", "failed", "passed", "passed"]))


@pytest.mark.parametrize("workers", [1, 2])
def test_one_kind_of_failure_does_not_hide_the_next(workers):
    _, results = merged(40, workers, 2, lambda case, _: "hang" if case == 5 else "mismatch")
    kinds = [result.failure.kind for _, result in results if not result.is_step]
    assert kinds == [*["mismatch"] * 5, "hang"]
    _, results = merged(40, workers, 2, lambda case, _: "mismatch")
    assert sum(not result.is_step for _, result in results) == 9
