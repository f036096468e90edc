"""Devices that flush subnormals or truncate, against a model in exact fractions."""

import math
from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import pytest

import convdv_golden as golden
from conv_accel_dv.limits import LIMITS
from convdv import Floats, StreamingDevice, conv_jobs, pool_jobs, transpose_jobs
from convdv.check.mismatch import compare, tolerance
from convdv.core.cases import Case
from convdv.device.reference import expected_results
from convdv.stimulus.generator import draw_job

TYPES = ["float32", "bfloat16", "float16", "e4m3", "e5m2"]


def device(**members):
    return type("Mine", (StreamingDevice,), members)("default", Path())


def chopped(exact):
    """Round to float32 toward zero, without subnormals."""
    if abs(exact) < Fraction(2) ** -126:
        return Fraction(0)
    unit = Fraction(2) ** (exact.numerator.bit_length() - exact.denominator.bit_length() - 24)
    while abs(exact) >= unit * 2**24:
        unit *= 2
    return math.trunc(exact / unit) * unit


def chopping_device(inputs, channels):
    x, w = (np.vectorize(lambda value: chopped(Fraction(float(value))), [object])(inputs[name]) for name in "xw")
    y = np.zeros((1, len(w), *x.shape[2:]), np.float32)
    for _, k, p, q in np.ndindex(y.shape):
        total = Fraction(0)
        for c in channels:
            total = chopped(total + chopped(x[0, c, p, q] * w[k, c, 0, 0]))
        y[0, k, p, q] = float(total)
    return {"out": y}


def failure(device, case, outputs):
    return compare(case.job, expected_results(device, case.job, case.inputs), outputs, tolerance(device, case))


def case_of(style):
    job = golden.make_job(op="conv_fprop", n=1, c=12, k=3, size=[3, 3], filter=1, dtype="float32")
    return Case("a", job, golden.random_inputs(job, np.random.default_rng(1), style))


@pytest.mark.parametrize("style", ["normal", "cancel", "subnormal"])
def test_a_device_that_truncates_passes_only_if_it_says_so(style):
    case = case_of(style)
    floats = Floats(flush=True, truncate=True)
    outputs = chopping_device(case.inputs, range(12))
    assert failure(device(), case, outputs)
    assert failure(device(floats=Floats(truncate=True) if style == "subnormal" else Floats(flush=True)), case, outputs)
    assert not failure(device(floats=floats), case, outputs)
    reordered = chopping_device(case.inputs, range(11, -1, -1))
    assert failure(device(floats=floats), case, reordered) or not reordered["out"].any()  # all may be flushed
    assert not failure(device(floats=floats, accumulator="float32"), case, reordered)


@pytest.mark.parametrize("accumulator", [None, "float32"])
def test_saying_so_hides_no_dropped_term(accumulator):
    case = case_of("normal")
    mine = device(floats=Floats(flush=True, truncate=True), accumulator=accumulator)
    for dropped in range(12):
        found = failure(mine, case, chopping_device(case.inputs, [c for c in range(12) if c != dropped]))
        assert found.summary.startswith("27 of 27")


@pytest.mark.parametrize(
    "jobs",
    [
        conv_jobs(
            op=["conv_fprop", "conv_dgrad", "conv_wgrad"], dtype=TYPES, groups=[1, 2], split_k=[1, 2], dims=[2, 3]
        ),
        pool_jobs(op=["pool_fwd", "pool_bwd"], dtype=TYPES),
        transpose_jobs(dtype=TYPES[1:]),
    ],
)
def test_with_nothing_declared_it_is_the_golden_model(jobs):
    rng = np.random.default_rng(0)
    any_device = device(limits=LIMITS)
    for seed, style in enumerate(golden.DATA_STYLES * 4):
        job = draw_job(jobs, Random(seed), any_device)
        inputs = golden.random_inputs(job, rng, style)
        assert not compare(job, golden.compute(job, inputs), golden.float_results(job, inputs, Floats())), job
        usual = golden.error_bound(job, inputs)
        bound = golden.float_bound(job, inputs, Floats(), golden.DType.FLOAT32)
        assert np.isclose(usual, bound, rtol=0.1, atol=0).mean() > 0.9, job


def test_single_operations():
    chop = Floats(truncate=True)
    top = np.finfo(np.float32).max
    half = golden.DType.FLOAT16
    assert chop.add(1, -(2.0**-100)) == 1 - 2.0**-24
    assert (chop.add(top, top), chop.multiply(np.inf, 2)) == (top, np.inf)
    assert chop.store(np.array([1e6, -1.0009]), half).tolist() == [65504, -1]
    just_below = 2.0**-14 * (1 - np.array([2.0**-13, 2.0**-11]))
    kept = {
        tiny: (Floats(flush=True, tiny=tiny).store(just_below, half) > 0).tolist()
        for tiny in ("before", "after", "stored")
    }
    assert kept == {"before": [False, False], "after": [True, False], "stored": [True, True]}
    assert np.signbit(Floats(flush="inputs").read(np.float32([-(2.0**-15)]), half)).all()
    with pytest.raises(golden.JobError, match="truncate must be"):
        Floats(truncate=["inputs"])
