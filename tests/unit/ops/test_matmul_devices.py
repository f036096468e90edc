"""A user's matrix engine gets tests, data, bins, minimising and causes, as a convolver does."""

from collections import defaultdict

import numpy as np
import pytest

import devices
from convdv import MemoryMappedDevice, Sample
from convdv.check.mismatch import compare
from convdv.coverage.closure import bins_of
from convdv.coverage.functional import bins_hit
from convdv.device.base import refusal_of
from convdv.flows.debug.causes import hypothesis
from convdv.flows.debug.causes.values import explain
from convdv.flows.debug.simpler import simpler_cases
from convdv.stimulus.size_tour import declared_steps
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import select
from convdv_golden import compute, edit_job, job_keys, make_job, random_inputs
from devices import cases

PLAIN = {"op": ["matmul"], "dtype": ["int8"], "m": range(1, 33), "n": range(1, 17), "k": range(1, 65)}
FLAGS = dict.fromkeys(("shared_w", "x_transposed", "w_transposed", "bias", "relu"))
FULL = PLAIN | FLAGS | {"batch": range(1, 5)}
QUANTISED = FULL | {"requant": ["half_up"], "per_channel": None, "multiplier": None, "shift": None, "x_zero": None}
CONV = {"op": ["conv_fprop"], "dtype": ["int8"], "filter": [1], **dict.fromkeys(("n", "k"), range(1, 17))}


def device_with(limits, **members):
    return devices.device_with(limits, MemoryMappedDevice, **members)


@pytest.mark.parametrize("limits", [PLAIN, PLAIN | {"m": [4], "n": [4], "k": [4], "dtype": ["float16"]}])
def test_the_mixed_tests_suit_a_matrix_engine_and_keep_to_its_limits(limits):
    device = device_with(limits)
    suited = select(all_tests(), device).suited
    assert {"matmul", "every_size", "back_pressure"} <= suited.keys()
    assert not {"quantised_matmul", "conv_fprop"} & suited.keys()
    for name in ("matmul", "every_size", "back_pressure"):
        assert not any(refusal_of(device, case.job, case.inputs) for case in cases(name, device, 12))


def test_a_limit_on_images_does_not_hold_for_a_product_beside_them():
    device = device_with(CONV | {"op": ["conv_fprop", "matmul"], "dims": [2], "pad": ["same"]})
    assert {case.job.op for case in cases("back_pressure", device, 30)} == {"conv_fprop", "matmul"}
    assert {step.ops for step in declared_steps(device) if step.slot.key == "n"} == {("conv_fprop",), ("matmul",)}


def test_random_jobs_hit_the_bins_of_products():
    device = device_with(QUANTISED)
    hit = set()
    for name, count in (("matmul", 150), ("every_pair", 40)):
        for case in cases(name, device, count):
            sample = Sample(case.job, compute(case.job, case.inputs), defaultdict(int))
            hit |= bins_hit(sample, device)
    wanted = {name for name in bins_of(device) if name.startswith(("matmul_", "requant_", "pairs/"))}
    assert len(wanted) > 100
    assert len(wanted - hit) <= 0.03 * len(wanted), wanted - hit


def test_scales_suit_each_column_and_edge_data_tells_two_roundings_apart():
    device = device_with(QUANTISED)
    outputs = [compute(case.job, case.inputs)["out"] for case in cases("quantised_matmul", device, 40)]
    assert np.mean([np.isin(out, (-128, 127)).mean() for out in outputs]) < 0.4
    told_apart = [
        (compute(case.job, case.inputs)["out"] != compute(edit_job(case.job, requant="half_away"), case.inputs)["out"])
        for case in cases("corners_matmul", device, 30)
    ]
    assert np.mean([wrong.any() for wrong in told_apart]) > 0.5


def test_exact_data_hides_the_order_of_a_float_sum():
    device = device_with(FULL | {"dtype": ["float16"], "out_dtype": ["float16"]}, accumulator="float16")
    rounded = [compute(case.job, case.inputs)["out"] for case in cases("matmul", device, 20)]
    assert sum(np.array_equal(out, np.rint(out)) for out in rounded) >= 8


def test_a_failure_is_minimised_to_the_sizes_and_options_that_it_needs():
    def fails(job):
        return job.k > 8 and job.batch > 1 and job.w_transposed

    case = next(case for case in cases("matmul", device_with(QUANTISED), 40) if fails(case.job))
    while simpler := next((other for other in simpler_cases(case) if fails(other.job)), None):
        case = simpler
    keys = job_keys(case.job)
    keys.pop("shared_w", None)  # which makes the inputs smaller
    assert keys == {"op": "matmul", "m": 1, "n": 1, "k": 9, "batch": 2, "w_transposed": True, "dtype": "int8"}


def test_a_mismatch_names_the_row_and_the_column():
    job = make_job(op="matmul", batch=2, m=12, n=16, k=4, dtype="int8")
    expected = compute(job, random_inputs(job, np.random.default_rng(0)))
    wrong = expected["out"].copy()
    wrong[..., 3::4] += 5
    failure = compare(job, expected, {"out": wrong})
    assert "with n % 4 == 3" in failure.summary
    assert dict(failure.details)["first"].startswith("y[b=0, m=0, n=3]")


@pytest.mark.parametrize(
    ("kind", "words", "faulty"),
    [
        ("filter_order", "w_transposed is ignored", lambda x, w: x @ w.swapaxes(1, 2).reshape(w.shape)),
        ("terms", "x is always read as transposed", lambda x, w: x.reshape(2, -1, x.shape[1]).swapaxes(1, 2) @ w),
        ("terms", "the last k are missing", lambda x, w: x[..., :-1] @ w[:, :-1]),
        ("terms", "whole group of 4 are missing", lambda x, w: x[..., : len(w[0]) & ~3] @ w[:, : len(w[0]) & ~3]),
        ("terms", "w is always taken from b = 0", lambda x, w: x @ w[0]),
        ("moved", "rows and columns are exchanged", lambda x, w: (x @ w).swapaxes(1, 2).reshape(2, x.shape[1], -1)),
        ("sign", "w is read as unsigned", lambda x, w: x @ (w & 255)),
        ("overflow", "wraps at 14 bits", lambda x, w: hypothesis.wrapped(x @ w, 14)),
    ],
)
def test_a_fault_gets_its_cause(kind, words, faulty):
    samples = []
    for m, n, k in ((3, 5, 7), (4, 6, 14), (5, 2, 11)):
        job = make_job(op="matmul", batch=2, m=m, n=n, k=k, dtype="int8", w_transposed=True)
        inputs = random_inputs(job, np.random.default_rng(k))
        actual = faulty(inputs["x"].astype(np.int32), inputs["w"].astype(np.int32)).astype(np.int32)
        samples.append(
            hypothesis.Sample(device_with(FULL), job, inputs, "out", compute(job, inputs)["out"], actual, None)
        )
    cause = explain(samples)
    assert cause.kind == kind
    assert words in cause.text
