"""`convdv sim --workers` gives what one simulator gives."""

import pytest

from commands import entries
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.results import Failure, Result
from convdv.run.shares import Shares

# The device goes wrong in a job that follows one with ReLU.
STALE = """
    def __getattribute__(self, name):
        own = super().__getattribute__(name)

        async def run(job, inputs, pauses):
            out, was_relu = (await own(job, inputs, pauses))["out"], vars(self).get("was_relu")
            self.was_relu = job.relu
            return {"out": out + bool(was_relu)}

        return run if name == "run" else own
"""


def test_failures_that_need_the_job_before_are_the_same(run, mine, tmp_path):
    mine(STALE)
    outcomes = [run("sim", "conv_fprop", "--count=8", "--seed=2", f"--workers={it}", f"--out={it}") for it in (1, 4)]
    alone, shared = (entries(tmp_path / it) for it in "14")
    assert alone == shared
    assert any(job["status"] == "failed" for job in alone[2::2]), "no failure lies at the start of a share"
    for job in (it["job"] for it in shared[2::2] if it["status"] == "failed"):
        assert run("run", f"4/failures/{job}/job.toml").status == 1, outcomes


def merged(count, workers, linked, fails):
    """`fails(case, place)` says whether a case fails at that place in its simulator. Later shares end first."""
    shares = Shares(SimRequest(SimConfig(), range(count), most_failures=3), workers, linked)
    found = [
        (
            batch,
            place,
            Result(str(case), Failure("check", "") if fails(case, place) and not step else None, is_step=step),
        )
        for batch in reversed(shares.batches)
        for place, case in enumerate(batch.request.cases)
        for step in (True, False)
    ]
    return shares, [(position, result) for position, (_, _, result) in shares.in_order(iter(found))]


@pytest.mark.parametrize(("count", "workers", "linked"), [(0, 2, 2), (1, 4, 2), (7, 3, 2), (23, 4, 5), (2500, 2, 1)])
@pytest.mark.parametrize("failing", [(), (1, 2), (1, 3, 4, 6)])
def test_shares_give_each_result_once_and_in_order(count, workers, linked, failing):
    shares, results = merged(count, workers, linked, lambda case, _: case in failing)
    assert results == merged(count, 1, linked, lambda case, _: case in failing)[1]
    assert len(shares.batches) >= min(workers, count // linked)
    assert all(batch.request.cases[1] % linked == 0 for batch in shares.batches[1:])


def test_a_case_that_fails_only_as_a_shares_first_is_a_failure():
    _, results = merged(4, 2, 2, lambda case, place: (case, place) == (1, 0))
    assert [(position, it.status) for position, it in results if not it.is_step] == list(
        enumerate(["passed", "failed", "passed", "passed"])
    )
