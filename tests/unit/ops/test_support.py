"""A new operation needs only a subclass of `OperationSupport`, and one without any gets the defaults."""

from random import Random

import numpy as np
import pytest

from convdv import Coverpoint, Cross, RandomJobsTest, Sample, op_jobs
from convdv.coverage.closure import bins_of, closure_cases
from convdv.coverage.common_bins import TYPE, by_key, of_job
from convdv.coverage.functional import bins_hit
from convdv.device.base import refusal_of
from convdv.flows.debug.simpler import simpler_cases
from convdv.stimulus import operation
from convdv.stimulus.generator import draw_job
from convdv.stimulus.operation import OperationSupport, register_support, support_of
from convdv.stimulus.space import EXTENT
from convdv.stimulus.wishes import pick_count
from convdv_golden import Job, Key, Op, Operation, compute, names, register_operation
from devices import cases, device_with

MOST_TIMES = 40
LIMITS = {"op": ["repeat"], "dtype": ["int8"], "n": [1], "c": range(1, 9), "size": range(1, 9), "times": None}
TIMES = Coverpoint(
    "times",
    {
        "many": of_job(Job, lambda job: job.get("times", 0) > 30, times=35),
        "once": of_job(Job, lambda job: job.get("times", 0) == 1, times=1),
    },
)


class Repeats(RandomJobsTest):
    jobs = op_jobs("repeat")


@pytest.fixture
def repeat(monkeypatch):
    """Register, for one test, an operation that multiplies a tensor by `times`."""
    monkeypatch.setattr(names, "_DEFINITIONS", {enum: dict(known) for enum, known in names._DEFINITIONS.items()})

    @register_operation
    class Repeat(Operation):
        name = "repeat"
        keys = Operation.keys | {"times": Key.integer(1, MOST_TIMES), "left_shift": Key.integer(21, 23, default=21)}

        def compute(self, job, inputs):
            return {"out": (inputs["x"].astype(int) * job.times).astype(np.int8)}

    return Op("repeat")


@pytest.fixture
def supported(repeat):
    @register_support
    class RepeatSupport(OperationSupport):
        ops = (repeat,)
        counts = ("n", "c", "times")

        def size_ranges(self, op):
            return {"n": EXTENT, "c": EXTENT, "size": EXTENT, "times": range(1, MOST_TIMES + 1)}

        def wishes(self, space, form, rng):
            return {slot: pick_count(space, slot, MOST_TIMES, rng) for slot in space.free_slots}

        def data(self, job, style, free, rng):
            return job, {"x": np.full(job.inputs["x"].shape, 3, np.int8)}

        def crosses(self, limits):
            return [Cross("repeats", Coverpoint("repeat", by_key("op", [repeat])), TYPE, TIMES)]

    yield
    del operation._REGISTERED[repeat]


def test_each_built_in_operation_has_a_support_of_its_own():
    assert all(op in support_of(op).ops for op in Op)


def test_an_operation_without_a_support_gets_the_defaults(repeat):
    device = device_with(LIMITS)
    drawn = cases(Repeats, device, 20)
    assert not any(refusal_of(device, case.job, case.inputs) for case in drawn)
    assert len({case.job.times for case in drawn}) > 1
    largest = max(drawn, key=lambda case: case.inputs["x"].size)
    assert simpler_cases(largest)[0].inputs["x"].size == 1


def test_its_key_keeps_its_own_meaning_under_a_built_in_name(repeat):
    device = device_with(LIMITS | {"left_shift": None})
    job = draw_job(op_jobs("repeat", left_shift=22), Random(0), device)
    assert job.left_shift == 22
    assert refusal_of(device, job) is None


def test_a_support_gives_the_sizes_and_the_data(supported):
    device = device_with(LIMITS)
    toured = cases("every_size", device)
    assert {1, 15, 16, 17, 31, 32, 33, MOST_TIMES} <= {case.job.times for case in toured}
    assert all((case.inputs["x"] == 3).all() for case in toured)
    assert f"sizes/repeat,times,{MOST_TIMES}" in bins_of(device)


def test_a_support_gives_bins_that_closure_reaches(supported):
    device = device_with(LIMITS)
    wanted = [name for name in bins_of(device) if name.startswith("repeats/")]
    assert wanted == ["repeats/repeat,int8,many", "repeats/repeat,int8,once"]
    for spec in closure_cases(wanted, 1, device):
        case = spec.load(device)
        assert spec.target in bins_hit(Sample(case.job, compute(case.job, case.inputs), {"fill": 0}), device)


def test_a_support_gives_shrink_steps(supported):
    case = max(cases(Repeats, device_with(LIMITS), 10), key=lambda case: (case.inputs["x"].size > 1, case.job.times))
    assert case.job.times > 1
    assert any(simpler.job.times == 1 for simpler in simpler_cases(case))
