"""A device that takes few jobs gets every test that suits it, and one that takes none is told so before a run."""

import pytest

from convdv import RandomJobsTest, SetupError, conv_jobs
from convdv.device.base import refusal_of
from devices import cases, device_with, nightly, slow, smoke_cases

CONV = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": range(1, 65), "k": range(1, 9), "filter": [3]}
CONV |= {"size": range(3, 2001)}
REFUSALS = {
    "one width": lambda job: job.size[1] == 320,
    "a width that it does not name": lambda job: job.size[1] * 7 == 8641 - 3,
    "squares": lambda job: job.size[0] == job.size[1],
    "one shape": lambda job: (job.c, job.k, *job.size) == (3, 6, 28, 20),
    "whole vectors": lambda job: job.c % 12 == 0 and job.size[1] % 10 == 0,
    "as many filters as channels": lambda job: job.c == job.k > 2,
    "a small buffer": lambda job: job.c * job.size[1] <= 100,
}


def narrow(takes, limits=CONV):
    def refusal(self, job):
        return None if takes(job) else "no such job"

    refusal.__wrapped__ = takes  # as if the rule stood in `refusal` itself
    return device_with(limits, refusal=refusal)


@pytest.mark.parametrize(
    "rule",
    [
        "as many filters as channels",
        *map(slow, ("one width", "squares", "a small buffer")),
        *map(nightly, ("a width that it does not name", "one shape", "whole vectors")),
    ],
)
def test_a_narrow_refusal_is_searched(rule):
    takes = REFUSALS[rule]
    device = narrow(takes)
    jobs = [case.job for test in ("conv_fprop", "every_size") for case in cases(test, device, 30)]
    assert all(map(takes, jobs))
    assert len({(job.c, job.k, job.size) for job in jobs}) >= (1 if rule == "one shape" else 12)


@pytest.mark.parametrize(("width", "widest"), [(23, 40), nightly(1234, 2000)])
def test_rules_with_their_own_messages_are_passed_one_by_one(width, widest):
    channels = 37

    def refusal(self, job):
        if job.size[1] != width:
            return "wrong width"
        return "wrong channels" if job.c != channels else None

    device = device_with(CONV | {"size": range(3, widest + 1)}, refusal=refusal)
    assert {(case.job.c, case.job.size[1]) for case in cases("conv_fprop", device, 5)} == {(channels, width)}


@pytest.mark.parametrize(("widths", "widest"), [({19, 33, 64}, 80), nightly({100, 333, 640}, 2000)])
def test_each_of_a_few_widths_comes(widths, widest):
    device = narrow(lambda job: job.size[1] in widths, CONV | {"size": range(3, widest + 1)})
    assert {case.job.size[1] for case in cases("conv_fprop", device, 60)} == widths


@pytest.mark.parametrize("count", [slow(6, id="first jobs"), nightly(None, id="all jobs")])
@pytest.mark.parametrize(
    ("limits", "suited"),
    [
        ({"c": [512], "k": [512], "groups": [512], "size": [4]}, {"conv_depthwise", "conv_grouped"}),
        ({"c": [3], "k": [16], "size": [32], "pad": ["same"], "stride": [2]}, set()),
        ({"size": (range(3, 481), [320])}, {"every_size"}),
        ({"size": ([1], range(9, 500)), "filter": ([1], [3, 9])}, {"every_size"}),
        ({"dims": [3], "size": range(3, 9)}, {"conv3d"}),
    ],
)
def test_narrow_limits_get_every_test_that_suits_them(limits, suited, count):
    device = device_with(CONV | {"c": range(1, 5)} | limits)
    smoke = smoke_cases(device, count=count)
    assert smoke.keys() >= {"conv_fprop", "back_pressure", "corners_integers", *suited}
    assert not any(refusal_of(device, case.job) for run in smoke.values() for case in run)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        (CONV | {"size": [2]}, "no window within the limits fits"),
        (CONV | {"c": [5], "groups": [2]}, "no number of groups divides"),
        (CONV | {"op": ["conv_wgrad"]}, "op: the test wants conv_fprop"),
        (None, "declares none"),
    ],
)
def test_limits_without_a_job_are_an_error_that_names_the_cause(limits, cause):
    with pytest.raises(SetupError, match=cause):
        cases("conv_fprop", device_with(limits), 1)


@pytest.mark.slow
def test_a_refusal_without_a_job_is_an_error_that_quotes_it():
    with pytest.raises(SetupError, match="refused because no such job"):
        cases("conv_fprop", narrow(lambda job: False, CONV | {"size": range(3, 9)}), 1)


def test_a_test_can_constrain_each_axis():
    class Wide(RandomJobsTest):
        jobs = conv_jobs(size=([3, 4], range(100, 200)), c=[2, 2, 2, 70])

    jobs = [case.job for case in cases(Wide, device_with(CONV), 20)]
    assert {(job.c, job.size[0]) for job in jobs} == {(2, 3), (2, 4)}
    assert all(100 <= job.size[1] < 200 for job in jobs)
