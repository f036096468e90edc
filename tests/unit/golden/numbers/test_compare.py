"""Comparing results, and the bound of a sum in another order."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given

import convdv_golden as golden
from convdv_golden import DType, compute, error_bound, error_norms, make_job, outside_bound
from convdv_golden.ops.pool.sums import pool_sums
from unit.golden.strategies import FLOATS, conv_jobs, inputs_of, pool_jobs, seeded, styles

CONV = {"op": "conv_fprop", "n": 1, "c": 32, "k": 8, "size": [6, 6], "filter": 3, "dtype": "float16"}


def floats(*values):
    return np.array(values, np.float32)


def test_mismatches_are_bit_for_bit_but_for_nan():
    expected = floats(0.0, np.nan, np.nan, np.inf, 1)
    actual = floats(-0.0, -np.nan, 1, np.inf, 1)
    assert golden.mismatches(expected, actual).tolist() == [True, False, True, False, False]


def test_ulp_distance():
    expected = floats(1, 0.0, -(2**-24), 65504, np.nan, np.nan)
    actual = floats(2, -0.0, 2**-24, np.inf, np.nan, 1)
    assert golden.ulp_distance(expected, actual, DType.FLOAT16).tolist() == [1024, 0, 2, 1, 0, np.inf]
    assert golden.ulp_distance(np.int8([-128]), np.int8([127]), DType.INT8).tolist() == [255]


def test_error_norms():
    norms = error_norms(floats(6, -8, 0, np.nan), floats(9, -8, 4, np.nan))
    assert dataclasses.astuple(norms) == (14, 21, 5, 0.5, 4, 0.5, 0.5)
    assert error_norms(floats(1), floats(np.nan)).normf_rel == math.inf
    assert error_norms(floats(0), floats(0)).normf_rel == 0


def test_outside_bound():
    expected = floats(1, 1, 0.0, np.nan, np.nan, np.inf, 1)
    actual = floats(1.5, 2, -0.0, np.nan, 1, 1, np.nan)
    bound = np.array([0.5, 0.5, 0, 0, 9, 9, np.inf])
    assert outside_bound(expected, actual, bound).tolist() == [False, True, False, False, True, True, False]


@seeded(100)
@given(conv_jobs(dtypes=FLOATS[::-1], ops=["conv_fprop", "conv_dgrad"]), styles)
def test_a_reordered_convolution_stays_inside_the_bound(job, style):
    inputs = inputs_of(job, style)
    # The other mode with a flipped filter adds the same terms, last tap first.
    mirror = golden.edit_job(job, mode="conv" if job.mode == "cross" else "cross")
    reordered = compute(mirror, inputs | {"w": np.flip(inputs["w"], range(2, inputs["w"].ndim))})["out"]
    assert not outside_bound(compute(job, inputs)["out"], reordered, error_bound(job, inputs)).any()


@seeded(60)
@given(pool_jobs().filter(lambda job: "mask" not in job.results), styles)
@np.errstate(all="ignore")
def test_pooling_in_float64_stays_inside_the_bound(job, style):
    inputs = inputs_of(job, style)
    wide = {name: values if name == "mask" else values.astype(np.float64) for name, values in inputs.items()}
    precise = golden.convert(pool_sums(job, wide), job.dtype)
    assert not outside_bound(compute(job, inputs)["out"], precise, error_bound(job, inputs)).any()


@pytest.mark.parametrize("out_dtype", ["float32", "float16", "bfloat16"])
def test_blas_order_passes_and_a_dropped_tap_fails(out_dtype):
    job = make_job(**CONV, out_dtype=out_dtype)
    inputs = inputs_of(job)
    expected = compute(job, inputs)["out"]
    bound = error_bound(job, inputs)
    patches = np.lib.stride_tricks.sliding_window_view(inputs["x"], (3, 3), (2, 3))
    reordered = np.einsum("ncpqrs,kcrs->nkpq", patches, inputs["w"], optimize=True)
    assert not outside_bound(expected, golden.convert(reordered, job.out_dtype), bound).any()
    inputs["w"][:, 0, 0, 0] = 0
    assert outside_bound(expected, compute(job, inputs)["out"], bound).mean() > 0.6


def test_a_narrow_accumulator_needs_its_own_bound():
    job = make_job(**CONV | {"filter": 1})
    inputs = inputs_of(job)
    sums = np.zeros(job.result.shape, np.float16)
    for c in range(job.c):
        sums += (inputs["x"][:, c] * inputs["w"][:, c]).astype(np.float16)
    expected = compute(job, inputs)["out"]
    assert outside_bound(expected, sums, error_bound(job, inputs)).any()
    assert not outside_bound(expected, sums, error_bound(job, inputs, DType.FLOAT16)).any()


def test_exact_operations_have_no_slack():
    pool = {"op": "pool_fwd", "pool": "max", "n": 1, "c": 2, "size": [4, 4], "filter": 2, "stride": 1, "dtype": "fp32"}
    for job in (make_job(**CONV | {"dtype": "int8"}), make_job(**pool)):
        assert np.array_equal(error_bound(job, inputs_of(job)), np.zeros(job.result.shape))
