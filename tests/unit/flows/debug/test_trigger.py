"""Triggers, from verdicts that a rule gives in place of a device."""

import pytest

from convdv.core.cases import Case
from convdv.core.results import Failure, Result
from convdv.flows.debug.neighbours import DATA, Evidence, Observation
from convdv.flows.debug.trigger import trigger
from convdv_golden import edit_job, make_job

JOB = make_job(op="conv_fprop", n=1, c=5, k=3, size=[4, 4], filter=3, dtype="int8", relu=True)
CHANGES = [(key, getattr(JOB, key) + step) for key in "ck" for step in (-1, 1, 2, 7)] + [("relu", False)]


def seen(job, fails, varied):
    return Observation(Case("job", job, {}), Result("job", Failure("mismatch", "wrong") if fails else None), varied)


def evidence(fails, *more):
    jobs = [(key, edit_job(JOB, **{key: value})) for key, value in CHANGES]
    return Evidence(None, [seen(JOB, True, None), *(seen(job, fails(job), key) for key, job in jobs), *more])


@pytest.mark.parametrize(
    ("fails", "words"),
    [
        (lambda job: job.c >= 5, "only with c >= 5; 8 of 9 jobs around it fail"),
        (lambda job: job.c >= 5 and job.relu, "only with c >= 5 and relu = true; 7 of 9 jobs around it fail"),
        (lambda job: job.k % 2 == 1, "only with k % 2 = 1; 6 of 9 jobs around it fail"),
        (lambda job: True, "all 9 jobs around it fail too"),
    ],
)
def test_the_keys_that_matter_are_named(fails, words):
    assert trigger(evidence(fails)) == words


def test_a_bound_is_not_claimed_if_a_job_beyond_it_fails():
    smaller = seen(edit_job(JOB, c=2, k=9), True, "k")
    assert "c >=" not in trigger(evidence(lambda job: job.c >= 5, smaller))


def test_a_job_that_passes_with_other_data_says_so():
    assert trigger(evidence(lambda job: True, seen(JOB, False, DATA))).startswith("only with some data;")


def test_nothing_is_said_without_other_jobs():
    assert trigger(Evidence(None, [seen(JOB, True, None)])) is None
