"""Quantised jobs, held to Python's exact integers and fractions."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import convdv_golden as golden
from convdv_golden import DType, JobError, compute, job_keys, make_job, random_inputs, requantise

HALF = Fraction(1, 2)
ROUNDINGS = {
    "floor": math.floor,
    "toward_zero": math.trunc,
    "half_up": lambda v: math.floor(v + HALF),
    "half_away": lambda v: math.floor(abs(v) + HALF) * (1 if v > 0 else -1),
    "half_even": round,
}
CONV = {"op": "conv_fprop", "n": 1, "c": 2, "k": 3, "size": [4, 5], "filter": 2, "dtype": "uint8"}
POOL = {"op": "pool_fwd", "pool": "avg", "n": 1, "c": 1, "size": [1, 5], "filter": [1, 2], "stride": 2, "dtype": "int8"}


def exact(total, rule, multiplier, shift):
    value = Fraction(total * multiplier, 2**shift)
    if rule != "double":
        return ROUNDINGS[rule](value)
    if shift <= 31:
        return ROUNDINGS["half_up"](value)
    return ROUNDINGS["half_away"](Fraction(ROUNDINGS["half_up"](value * 2 ** (shift - 31)), 2 ** (shift - 31)))


def wrap(value, form):
    return (value - form.low) % 2**form.bits + form.low


def awkward(rng, bits):
    """Return ends, powers of two and their neighbours, which make ties, and anything."""
    top = 2 ** (bits - 1)
    near = rng.choice([-3, -1, 1, 3]) * 2 ** rng.randrange(bits) + rng.choice([0, 0, 0, -1, 1])
    return max(-top, min(top - 1, rng.choice([-top, top, near, near, near, rng.randrange(-top, top)])))


@pytest.mark.parametrize("rule", [*ROUNDINGS, "double", "float"])
def test_each_rule_rounds_as_exact_fractions_do(rule):
    rng = random.Random(rule)
    for _ in range(150):
        form = DType(rng.choice(["uint1", "int4", "uint8", "int24", "int32", "int61", "int64", "uint64"])).int_format
        bits = rng.choice([8, 32, 33, 64])
        relu = rng.random() < 0.2
        wraps = rng.random() < 0.5
        sums = [awkward(rng, bits) for _ in range(20)]
        zero = rng.choice([0, form.low, form.high])
        if rule == "float":
            keys = {"scale": [np.float32(awkward(rng, 24) * 2.0 ** rng.randint(-60, 10)) for _ in sums]}
            values = [
                round(float(np.int64(total).astype("f4") * by)) for total, by in zip(sums, keys["scale"], strict=True)
            ]
        else:
            keys = {"multiplier": [awkward(rng, 32) for _ in sums], "shift": [rng.randint(0, 62) for _ in sums]}
            values = [exact(total, rule, *rest) for total, *rest in zip(sums, *keys.values(), strict=True)]
        values = [(max(value, 0) if relu else value) + zero for value in values]
        wanted = [wrap(value, form) if wraps else min(max(value, form.low), form.high) for value in values]
        keys |= {"relu": relu, "out_zero": zero, "overflow": "wrap" if wraps else "saturate"}
        assert requantise(np.array([sums], np.int64), form.name, rule, **keys)[0].tolist() == wanted


@pytest.mark.parametrize(("dtype", "w_dtype", "acc_bits"), [("uint8", "int8", 17), ("uint16", "int16", 48)])
@pytest.mark.parametrize("c", [3, 400])  # a loop, and BLAS
def test_sums_leave_out_padding_and_wrap(dtype, w_dtype, acc_bits, c):
    keys = {"dtype": dtype, "w_dtype": w_dtype, "x_zero": 255, "w_zero": -128, "acc_bits": acc_bits, "pad": 1}
    job = make_job(**CONV | keys, requant="floor", out_dtype="int64", bias=True, seed=1)
    job = make_job(**job_keys(job) | {"c": c})
    inputs = random_inputs(job, np.random.default_rng(0), "extreme")
    x = np.pad(inputs["x"].astype(int) - 255, [(0, 0), (0, 0), (1, 1), (1, 1)])
    w = inputs["w"].astype(int) + 128
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (2, 3))
    sums = np.einsum("ncpqrs,kcrs->nkpq", windows, w) + inputs["bias"][:, None, None]
    results, figures = golden.measure(job, inputs)
    assert np.array_equal(results["out"], wrap(sums, DType(f"int{acc_bits}").int_format))
    assert figures == {"sum_bits": int(max(sums.max(), ~sums.min())).bit_length() + 1}
    on_arrays = golden.conv_fprop(
        inputs["x"], inputs["w"], **keys, bias=inputs["bias"], requant="floor", out_dtype="int64"
    )
    assert np.array_equal(on_arrays, results["out"])


def test_ceil_mode_agrees_with_windows_counted_one_by_one():
    for size, taps, stride, pad, end, count_pad in itertools.product(
        (4, 5, 7), (2, 3), (1, 2, 3), (0, 1), (-1, 0, 1), (False, True)
    ):
        x = np.arange(1, size + 1, dtype=np.int8) * 17
        starts = range(-pad, -pad + (math.ceil((size + pad + end - taps) / stride) + 1) * stride, stride)
        last = size + min(end, 0)
        windows = [range(start, min(start + taps, size + end)) for start in starts if start < last]
        inside = [[at for at in window if 0 <= at < last] for window in windows]
        counts = [len(taps) for taps in (windows if count_pad else inside)]
        shape = ([1, taps], stride)
        keys = {"pad": [0, pad], "pad_end": [0, end], "ceil_mode": True}
        means = golden.avg_pool(x.reshape(1, 1, 1, -1), *shape, **keys, count_pad=count_pad, rounding="half_even")
        assert means.ravel().tolist() == [
            round(Fraction(int(x[taps].sum()), n)) for taps, n in zip(inside, counts, strict=True)
        ]
        assert golden.max_pool(x.reshape(1, 1, 1, -1), *shape, **keys)[1].ravel().tolist() == [
            taps[-1] for taps in inside
        ]
        dy = np.array(counts, np.float32).reshape(1, 1, 1, -1)
        dx = golden.avg_pool_backward(dy, [1, size], *shape, **keys, count_pad=count_pad)
        assert dx.ravel().tolist() == [sum(at in taps for taps in inside) for at in range(size)]


def test_same_padding_puts_the_odd_one_last():
    job = make_job(**CONV | {"filter": [4, 3], "stride": [1, 2], "pad": "SAME"})
    assert (job.pad, job.pad_end, job.out_size) == ((1, 1), (2, 1), (4, 3))


def test_a_job_without_a_mask_and_a_gradient_with_a_bias():
    job = make_job(**POOL | {"pool": "max", "mask": False})
    assert list(compute(job, random_inputs(job, np.random.default_rng(0)))) == ["out"]
    dy = np.ones((1, 3, 1, 1), np.float32)
    w = np.ones((3, 2, 1, 1), np.float32)
    assert golden.conv_dgrad(dy, w, [1, 1], bias=np.array([0.5, -4])).ravel().tolist() == [3.5, -1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (CONV | {"x_zero": -1}, "x_zero: -1 lies outside uint8"),
        (CONV | {"w_dtype": "int4", "w_zero": 8}, "w_zero: 8 lies outside int4"),
        (CONV | {"requant": "floor", "out_zero": 256}, "out_zero: 256"),
        (CONV | {"requant": "floor", "clamp": [0, 256]}, "clamp: 256"),
        (CONV | {"requant": "floor", "clamp": [2, 1]}, "reversed"),
        (CONV | {"requant": "floor", "clamp": [0, 255], "overflow": "wrap"}, "clamp: cannot stand"),
        (CONV | {"requant": "floor", "per_channel": True, "shift": 0}, "shift: cannot be a number"),
        (CONV | {"requant": "floor", "alpha": 1}, "alpha: cannot stand"),
        (CONV | {"requant": "floor", "scale": 2}, "scale: is only for"),
        (CONV | {"requant": "floor", "split_k": 2}, "serial"),
        (CONV | {"requant": "floor", "out_dtype": "int33", "layout": "nchw_vect_c"}, "8-byte"),
        (CONV | {"requant": "floor", "dtype": "float16"}, "requant: is only for integer"),
        (CONV | {"shift": 2}, "shift: is only for jobs with requant"),
        (CONV | {"acc_bits": 33}, "needs requant"),
        (CONV | {"dtype": "int33"}, "dtype: must be"),
        (CONV | {"op": "conv_wgrad"}, "dtype: must be"),
        (CONV | {"pad": "same", "pad_end": 0}, "beside pad_end"),
        (POOL | {"pad": "same", "ceil_mode": True}, "beside ceil_mode"),
        (POOL | {"requant": "floor", "rounding": "floor"}, "rounding: cannot stand"),
        (POOL | {"pool": "max", "requant": "floor"}, "requant: is only for averages"),
        (POOL | {"x_zero": 1}, "x_zero: is only for"),
    ],
)
def test_keys_that_disagree_are_refused(keys, message):
    with pytest.raises(JobError, match=message):
        make_job(**keys)


def test_each_channels_parameters_are_checked():
    job = make_job(**CONV, requant="double", per_channel=True)
    with pytest.raises(JobError, match="array 'shift': must be a whole number from 0 to 62, not 63"):
        compute(job, random_inputs(job, np.random.default_rng(0)) | {"shift": np.array([0, 63, 1])})


def test_an_average_that_divides_before_it_requantises():
    keys = {"pad": [0, 1], "count_pad": False, "requant": "floor", "divide": "half_away", "x_zero": 10, "out_zero": -3}
    x = np.int8([[[[11, 12, 5, 10]]]])
    assert golden.avg_pool(x, [1, 3], stride=1, **keys).ravel().tolist() == [-1, -4, -4, -6]


def test_a_negative_pad_puts_the_bias_alone_in_front_of_a_transposed_convolution():
    dy, w = np.int8([[[[1, 2]]]]), np.int8([[[[10, 100]]]])
    dx = golden.conv_dgrad(dy, w, [1, 4], pad=[0, -1], pad_end=0, bias=np.int32([7]))
    assert dx.ravel().tolist() == [7, 17, 127, 207]
    with pytest.raises(golden.JobError, match="only conv_dgrad"):
        golden.conv_fprop(dy, w, pad=[0, -1], pad_end=[0, 1])
