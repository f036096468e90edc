"""Adds and two-scale averages reach only the devices that list them, with stimulus and bins that find their bugs."""

import numpy as np
import pytest

import devices
from conv_accel_dv.limits import LIMITS as FULL
from convdv import MemoryMappedDevice, Option, RandomJobsTest, Sample, conv_jobs, op_jobs
from convdv.check.mismatch import compare
from convdv.coverage.closure import bins_of, closure_cases
from convdv.coverage.functional import bins_hit
from convdv.device.base import refusal_of
from convdv.device.job_options import additions_of
from convdv.flows.debug.simpler import simpler_cases
from convdv.flows.profile.report_csv import COLUMNS, arguments
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import select
from convdv_golden import Op, compute, edit_job, job_keys, make_job
from devices import cases

BYTES = ["int8", "uint8"]
NARROW = {"op": ["add"], "dtype": ["int8"], "requant": ["half_up"], "shift": range(8), "a_multiplier": range(1, 16)}
NARROW |= {"b_multiplier": range(1, 16), "n": [1], "c": range(1, 9), "size": range(1, 9)}
ADD = {"op": "add", "n": 1, "c": 2, "size": [4, 4], "dtype": "float16"}
AVERAGE = ADD | {"op": "pool_fwd", "pool": "avg", "filter": 2, "stride": 2, "dtype": "int8", "requant": "float"}
QUANTISED_TESTS = {
    name: test for name, test in all_tests().items() if name.startswith(("add", "quantised_", "pool_ceil"))
}
QUANTISED_TESTS.pop("quantised_faults")  # conv_accel's own


def device_with(limits, **members):
    return devices.device_with(limits, MemoryMappedDevice, **members)


FULL_DEVICE = device_with(FULL)


def result(case, **keys):
    return compute(edit_job(case.job, **keys), case.inputs)["out"]


@pytest.fixture(scope="module")
def adds():
    corners = cases("corners_integers", FULL_DEVICE, 150)
    return [*cases("add", FULL_DEVICE, 100), *(case for case in corners if case.job.op == "add")]


def test_the_tests_suit_a_device_that_lists_the_keys_and_no_other():
    assert select(QUANTISED_TESTS, FULL_DEVICE).suited == QUANTISED_TESTS
    assert not select(
        QUANTISED_TESTS, device_with({"op": [op for op in Op if op is not Op.ADD], "dtype": ["int8", "float16"]})
    ).suited
    assert select(QUANTISED_TESTS, device_with(NARROW)).suited.keys() == {"add"}


def test_a_test_that_names_a_key_gets_it():
    class Mine(RandomJobsTest):
        jobs = (conv_jobs(requant="double"), conv_jobs(dtype="uint8"), op_jobs("add", dtype="int8"))

    jobs = [case.job for case in cases(Mine, FULL_DEVICE, 12)]
    assert all(job.requant == "double" or job.dtype == "uint8" or job.op == "add" for job in jobs)


def test_the_quantised_tests_draw_every_kind():
    device = FULL_DEVICE
    pools = [case.job for case in cases("quantised_pool", device, 60)]
    assert any(job.x_scale for job in pools) and any(job.requant and not job.x_scale for job in pools)
    assert any(job.rounding for job in pools) and any(not job.mask for job in pools)
    gradients = [case.job for case in cases("quantised_dgrad", device, 40)]
    assert any(job.bias and job.per_channel and job.dtype != job.w_dtype for job in gradients)
    assert {job.out_dtype for job in gradients if job.requant} == {*BYTES}


@pytest.mark.parametrize("limits", [FULL, NARROW], ids=["full", "narrow"])
def test_adds_neither_saturate_nor_vanish(limits):
    device = device_with(limits)
    drawn = [case for case in cases("add", device, 50) if case.job.requant]
    assert not any(refusal_of(device, case.job) for case in drawn)

    def shows(case, side):
        other = case.inputs | {side: np.random.default_rng(0).permuted(case.inputs[side].ravel())}
        other[side] = other[side].reshape(case.inputs[side].shape)
        return np.mean(compute(case.job, other)["out"] != result(case))

    assert min(np.median([shows(case, side) for case in drawn]) for side in "ab") > 0.4


def test_adds_tell_the_rules_apart(adds):
    rules = [case for case in adds if case.job.requant not in (None, "float")]
    assert sum((result(case, requant="half_up") != result(case, requant="half_even")).any() for case in rules) >= 3

    def unfused(job, a, b):
        ra = np.float32(job.a_scale)
        rb = np.float32(job.b_scale)
        offset = np.float32(job.out_zero) - (job.a_zero * ra + rb * job.b_zero)
        values = np.rint(a.astype(np.float32) * ra + (b.astype(np.float32) * rb + offset))
        return np.clip(np.maximum(values, job.out_zero) if job.relu else values, *job.clamp)

    floats = [case for case in adds if case.job.requant == "float" and abs(case.job.a_scale) < 99]
    assert any((unfused(case.job, **case.inputs) != result(case)).any() for case in floats)


@pytest.mark.slow
def test_closure_reaches_the_bins_of_adds_and_of_two_scales():
    device = FULL_DEVICE
    names = bins_of(device)
    wanted = [name for name in names if name.startswith(("add_", "by_x_scale"))]
    assert {"add_left_shift/add,20", "add_types/add,uint8,relu", "by_x_scale/pool_fwd_avg,equal"} <= {*wanted}
    rare = ["by_scale/pool_fwd_avg,negative", "by_scale/conv_dgrad,positive", "by_rounding/pool_fwd_avg,floor"]
    assert {*rare, "by_requant/pool_fwd_avg,double", "add_shift/add,none"} <= {*names}
    for spec in closure_cases([name for name in wanted if "several_tiles" not in name], 1, device):
        case = spec.load(device)
        assert refusal_of(device, case.job, case.inputs) is None
        assert spec.target in bins_hit(Sample(case.job, compute(case.job, case.inputs), {"fill": 0}), device)


def test_a_wrong_add_is_described_and_minimised(adds):
    def wrong(case):
        return compare(case.job, compute(case.job, case.inputs), {"out": result(case, b_zero=0)})

    case = next(case for case in adds if case.job.b_zero and case.job.requant != "float" and wrong(case))
    assert wrong(case).details[0][1].startswith("y[n=")
    while simpler := next(filter(wrong, simpler_cases(case)), None):
        case = simpler
    assert case.inputs["a"].size <= 2 and len(job_keys(case.job)) <= 10


def test_the_profiler_has_cells_for_an_add():
    cells = arguments(make_job(**ADD | {"dtype": "uint8", "requant": "float"}))
    assert cells.keys() <= {*COLUMNS} and (cells["h"], cells["Activation"]) == (4, "u8:nchw")


def test_an_option_may_have_the_name_of_another_operations_key():
    limits = {"op": ["pool_fwd"], "dtype": ["int8"], "requant": None}
    device = device_with(limits, job_options={"left_shift": Option([3, 5])})
    job = make_job(additions_of(device), **AVERAGE, left_shift=5)
    assert (job.left_shift, hasattr(job.plain, "left_shift"), refusal_of(device, job)) == (5, False, None)
    assert make_job(additions_of(device), **job_keys(job)) == job
    assert {case.job.left_shift for case in cases("pool_avg", device, 12)} == {3, 5}
