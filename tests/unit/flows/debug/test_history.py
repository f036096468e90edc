"""The search for the earlier jobs that a failure needs, with a rule in place of a simulator."""

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.results import Failure, Result
from convdv.flows.debug.history import find_history
from convdv.flows.debug.trial import Trial
from convdv_golden import make_job

JOB = make_job(op="transpose", n=1, c=1, size=[1, 1], dtype="int8")
FAILURE = Failure("mismatch", "1 differs", cycle=7)


@pytest.fixture
def search(tmp_path, monkeypatch):
    """Return a function that searches 40 jobs, on a device that fails only after all those that it names."""

    def find(culprits, failure=FAILURE):
        def run(trial, scratch):
            names = [case.name for case in trial.earlier]
            return [*map(Result, names), Result("last", failure if set(culprits) <= set(names) else None)]

        monkeypatch.setattr(Trial, "run", run)
        before = [Case(f"job{number}", JOB, {}) for number in range(40)]
        found = find_history(Trial(SimConfig(), (), Case("last", JOB, {})), before, FAILURE, tmp_path)
        return found and [case.name for case in found.trial.earlier]

    return find


@pytest.mark.parametrize("culprits", [[], ["job39"], ["job0"], ["job3", "job30"]])
def test_only_the_jobs_that_a_failure_needs_are_kept(search, culprits):
    assert search(culprits) == culprits


def test_a_failure_that_does_not_come_again_or_comes_in_another_cycle_has_no_history(search):
    assert search(["absent"]) is None
    assert search(["job39"], Failure("mismatch", "1 differs", cycle=8)) is None


def test_no_earlier_job_is_claimed_if_the_job_fails_alone_in_any_way(search):
    assert search([], Failure("hang", "no beat", cycle=8)) == []
