"""The add operation and averages with x_scale and out_scale, against exact fractions and onnxruntime."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from convdv_golden import (
    DType,
    Floats,
    JobError,
    add,
    avg_pool,
    compute,
    float_results,
    job_keys,
    make_job,
    random_inputs,
    read_job,
    save_job,
)

RULES = ["floor", "toward_zero", "half_up", "half_away", "half_even", "double"]
ADD = {"op": "add", "n": 1, "c": 2, "size": [3, 4], "dtype": "int8"}
AVERAGE = ADD | {"op": "pool_fwd", "pool": "avg", "filter": 2, "stride": 1, "requant": "float"}
SCALES = {"x_scale": 0.1, "out_scale": 0.3}


def single(value):
    """Return the nearest float32, exactly."""
    if not (value := Fraction(value)):
        return value
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, -126) - 23)
    return round(value / unit) * unit


def shifted(value, shift, rule):
    if rule == "double":
        return shifted(shifted(value, min(shift, 31), "half_up"), max(shift - 31, 0), "half_away")
    exact = Fraction(value, 2**shift)
    half = Fraction(1, 2)
    away = math.floor(abs(exact) + half) * (1 if exact > 0 else -1)
    plain = {"floor": math.floor(exact), "toward_zero": math.trunc(exact), "half_even": round(exact)}
    return (plain | {"half_up": math.floor(exact + half), "half_away": away})[rule]


def exact_add(job, a, b):
    if job.requant == "float":
        ra = Fraction(job.a_scale)
        rb = Fraction(job.b_scale)
        offset = single(job.out_zero - single(job.a_zero * ra + single(rb * job.b_zero)))
        value = round(single(a * ra + single(b * rb + offset)))
    else:
        sides = (a - job.a_zero, job.a_multiplier, job.a_shift), (b - job.b_zero, job.b_multiplier, job.b_shift)
        scaled = [shifted((code << job.left_shift) * by, shift, job.requant) for code, by, shift in sides]
        total = (sum(min(max(side, -(2**31)), 2**31 - 1) for side in scaled) + 2**31) % 2**32 - 2**31
        value = shifted(total * job.multiplier, job.shift, job.requant) + job.out_zero
    return min(max(value, job.clamp[0], job.out_zero if job.relu else -math.inf), job.clamp[1])


@pytest.mark.parametrize("rule", ["float", *RULES])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint4"])
def test_add_equals_exact_arithmetic(rule, dtype):
    rng = np.random.default_rng(len(rule))
    form = DType(dtype).number_format
    for number in range(12):
        codes = rng.integers(form.low, form.high + 1, 5).tolist()
        keys = dict(zip(("a_zero", "b_zero", "out_zero"), codes, strict=False)) | {"relu": number % 4 == 1}
        keys |= {"clamp": sorted(codes[3:])} if number % 5 == 2 else {}
        if rule == "float":
            scales = [rng.uniform(-1, 1, 2), [0.5, 0.25], [2.0**64, -(2.0**64)], [1e-42, 0.5]][number % 4]
            keys |= dict(zip(("a_scale", "b_scale"), scales, strict=True))
        else:
            wide = rng.integers(-(2**31), 2**31, 3).tolist()
            # Like TFLite's, full of ties, and such that the sides saturate and their sum wraps.
            kinds = [(20, wide, (32, 33, 50)), (0, (1, 3, 1), (1, 2, 1)), (20, wide, (26, 0, 55))]
            left, multipliers, shifts = kinds[number % 3]
            keys |= dict(zip(("a_multiplier", "b_multiplier", "multiplier"), multipliers, strict=True))
            keys |= dict(zip(("a_shift", "b_shift", "shift"), shifts, strict=True)) | {"left_shift": left}
        job = make_job(**ADD | keys | {"dtype": dtype, "requant": rule})
        inputs = random_inputs(job, rng)
        wanted = [exact_add(job, int(a), int(b)) for a, b in zip(inputs["a"].flat, inputs["b"].flat, strict=True)]
        assert compute(job, inputs)["out"].ravel().tolist() == wanted, job


def test_fused_steps_round_once():
    # 3 * a_scale is 2.5 + 2^-23, half way between two float32. In float64, b's share is lost and the tie goes down.
    a = np.full((1, 1, 1, 2), 3, np.int8)
    b = np.array([1, -1], np.int8).reshape(1, 1, 1, 2)
    scale = (2.5 + 2**-23) / 3
    assert Fraction(float(np.float32(scale))) * 3 == Fraction(2.5 + 2**-23)
    assert add(a, b, requant="float", a_scale=scale, b_scale=2.0**-80).ravel().tolist() == [3, 2]


def test_floats_add_in_float32():
    a = np.array([-0.0, 1, 2048, np.inf, 65504, -3], np.float32).reshape(1, 1, 1, -1)
    b = np.array([-0.0, -1, 1, -np.inf, 16, 1], np.float32).reshape(1, 1, 1, -1)
    assert str(add(a, b, dtype="float16").ravel().tolist()) == "[-0.0, 0.0, 2048.0, nan, inf, -2.0]"
    assert str(add(a, b, relu=True).ravel().tolist()) == "[0.0, 0.0, 2049.0, nan, 65520.0, 0.0]"


def test_a_device_that_truncates_or_flushes_does_so_in_an_add():
    job = make_job(**ADD | {"c": 1, "size": [1, 2], "dtype": "float32"})
    inputs = {"a": np.float32([[[[1, 1e-40]]]]), "b": np.float32([[[[-(2.0**-30), 1e-40]]]])}
    assert float_results(job, inputs, Floats(flush=True, truncate=True))["out"].ravel().tolist() == [1 - 2**-24, 0]


@pytest.mark.parametrize(("count_pad", "ceil_mode"), list(itertools.product([False, True], repeat=2)))
def test_dequantised_average_equals_exact_arithmetic(count_pad, ceil_mode):
    x = np.random.default_rng(1).integers(0, 256, (1, 6, 6, 6), np.uint8)
    keys = {"x_scale": 0.0137, "out_scale": 0.0137, "x_zero": 131, "out_zero": 77, "requant": "float"}
    got = avg_pool(x, 3, 2, pad=1, count_pad=count_pad, ceil_mode=ceil_mode, **keys)
    scale = single(0.0137)
    for _, c, p, q in np.ndindex(got.shape):
        taps = [(h, w) for h in range(2 * p - 1, min(2 * p + 2, 7)) for w in range(2 * q - 1, min(2 * q + 2, 7))]
        inside = [(h, w) for h, w in taps if 0 <= h < 6 and 0 <= w < 6]
        total = 0
        for h, w in inside:
            total = single(total + single(scale * (int(x[0, c, h, w]) - 131)))
        mean = single(total / len(taps if count_pad else inside))
        assert got[0, c, p, q] == min(max(round(single(single(mean / scale) + 77)), 0), 255)


def by_onnxruntime(operator, inputs, **attributes):
    runtime = pytest.importorskip("onnxruntime")
    onnx = pytest.importorskip("onnx")
    names = [f"in{place}" for place in range(len(inputs))]
    helper = onnx.helper
    node = helper.make_node(operator, names, ["y"], domain="com.microsoft", **attributes)
    constants = [
        onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in zip(names, inputs, strict=True)
    ]
    kind = helper.np_dtype_to_tensor_dtype(inputs[0].dtype)
    first, result = (helper.make_tensor_value_info(name, kind, None) for name in ("in0", "y"))
    graph = helper.make_graph([node], "test", [first], [result], constants[1:])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return runtime.InferenceSession(model.SerializeToString()).run(None, {"in0": inputs[0]})[0]


@pytest.mark.parametrize("code", [np.int8, np.uint8])
def test_add_equals_onnxruntime_on_every_pair(code):
    rng = np.random.default_rng(2)
    a, b = np.indices((256, 256)).astype(code).reshape(2, 1, 1, 256, 256)
    for _ in range(10):
        sa, sb, sy = rng.uniform(0.01, 0.1, 3).astype(np.float32)
        za, zb, zy = rng.integers(0, 256, 3).astype(code)
        got = add(a, b, requant="float", a_scale=sa / sy, b_scale=sb / sy, a_zero=za, b_zero=zb, out_zero=zy)
        assert np.array_equal(got, by_onnxruntime("QLinearAdd", [a, sa, za, b, sb, zb, sy, zy]))


@pytest.mark.parametrize("code", [np.int8, np.uint8])
@pytest.mark.parametrize(("count_pad", "ceil_mode"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize("size", [(20, 22), (6, 8, 6)])
def test_average_equals_onnxruntime(code, count_pad, ceil_mode, size):
    rng = np.random.default_rng(3)
    dims = len(size)
    x = rng.integers(0, 256, (2, 9, *size)).astype(code)
    zx, zy = rng.integers(0, 256, 2).astype(code)
    for width, sx, sy in [(2, 0.0137, 0.0137), (3, 0.02, 0.013)]:  # equal scales make near ties
        keys = {"x_scale": sx, "out_scale": sy, "x_zero": zx, "out_zero": zy, "requant": "float"}
        got = avg_pool(x, width, 2, pad=1, count_pad=count_pad, ceil_mode=ceil_mode, **keys)
        window = {"kernel_shape": [width] * dims, "strides": [2] * dims, "pads": [1] * 2 * dims}
        window |= {"count_include_pad": int(count_pad), "ceil_mode": int(ceil_mode)}
        wanted = by_onnxruntime("QLinearAveragePool", [x, np.float32(sx), zx, np.float32(sy), zy], **window)
        assert np.array_equal(got, wanted)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (ADD, "requant: an add of int8 needs a rule"),
        (ADD | {"dtype": "float16", "requant": "float"}, "requant: is only for integer types"),
        (ADD | {"dtype": "float16", "a_zero": 1}, "a_zero: is only for integer types"),
        (ADD | {"requant": "float", "left_shift": 1}, "left_shift: is only for the integer rules"),
        (ADD | {"requant": "double", "b_scale": 2}, 'b_scale: is only for requant = "float"'),
        (ADD | {"requant": "double", "left_shift": 21}, "left_shift: must be from 0 to 20"),
        (ADD | {"requant": "float", "a_scale": -1e20}, "a_scale: must be from -2"),
        (ADD | {"requant": "float", "b_zero": 128}, "b_zero: 128 lies outside int8"),
        (ADD | {"requant": "float", "clamp": [1, 0]}, "reversed"),
        (ADD | {"requant": "float", "per_channel": True}, "not for add"),
        (AVERAGE | {"x_scale": 1}, "both or neither"),
        (AVERAGE | SCALES | {"x_scale": 0}, "x_scale: must be from 2"),
        (AVERAGE | SCALES | {"scale": 1}, "scale: cannot stand beside"),
        (AVERAGE | SCALES | {"per_channel": True}, "per_channel: cannot stand beside"),
        (AVERAGE | SCALES | {"overflow": "wrap"}, "cannot stand beside overflow"),
        (AVERAGE | SCALES | {"requant": "double"}, "x_scale: is only for averages"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(JobError, match=message):
        make_job(**keys)


@pytest.mark.parametrize("keys", [ADD | {"requant": "float", "a_scale": 0.3, "out_layout": "nhwc"}, AVERAGE | SCALES])
def test_a_job_file_keeps_the_keys(keys, tmp_path):
    job = make_job(**keys)
    save_job(tmp_path / "job.toml", job, random_inputs(job, np.random.default_rng(0)))
    assert read_job(tmp_path / "job.toml")[0] == job == make_job(**job_keys(job))
