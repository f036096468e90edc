"""The style `edges` tells subtly wrong arithmetic from the golden model's, within a device's limits.

Each model here is written from the manual. Without a fault it must agree with the golden model.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.device.base import Device, refusal_of
from convdv.stimulus.data import EDGES, STYLES, with_data
from convdv_golden import (
    Additions,
    DType,
    Job,
    JobError,
    Op,
    Operation,
    Option,
    Tensor,
    compute,
    convert,
    known_keys,
    make_job,
    names,
    register_operation,
)

Array = NDArray[Any]
Keys = dict[str, Any]
Model = Callable[[Job, Arrays, str], Array]

JOBS = 40  # at most; most faults show in the first three
ANYTHING: Keys = {
    **dict.fromkeys(known_keys().keys() - {"seed", "compare"}),
    "dims": None,
    "op": list(Op),
    "dtype": [*(dtype for dtype in DType if dtype.is_operand), "uint1", "uint4", "uint8", "int16"],
}
IMAGE: Keys = {"n": 2, "c": 8, "size": [6, 6], "dtype": "int8"}
FPROP: Keys = IMAGE | {"op": "conv_fprop", "k": 8, "filter": 3, "pad": 1}
DGRAD: Keys = FPROP | {"op": "conv_dgrad", "stride": 2, "groups": 2, "mode": "conv", "c": 4, "k": 16}
WGRAD: Keys = FPROP | {"op": "conv_wgrad", "filter": 2, "stride": 2, "groups": 2}
PER_CHANNEL: Keys = FPROP | {"per_channel": True, "bias": True}
AVERAGE: Keys = IMAGE | {"op": "pool_fwd", "pool": "avg", "size": [10, 12], "filter": [5, 6], "stride": [5, 6]}
MAXIMUM: Keys = IMAGE | {"op": "pool_fwd", "pool": "max", "filter": 2, "stride": 2}
ADD: Keys = IMAGE | {"op": "add", "c": 4}
TRANSPOSE: Keys = IMAGE | {"op": "transpose"}


def device_with(**limits: Any) -> Device:
    device: Device = type("Limited", (Device,), {"limits": ANYTHING | limits})("default", Path())
    return device


def edge_jobs(
    keys: Keys, count: int = JOBS, fixed: tuple[str, ...] = (), additions: Additions | None = None, **limits: Any
) -> Iterator[tuple[Job, Arrays]]:
    device = device_with(**limits)
    for seed in range(count):
        job, inputs = with_data(make_job(additions, **keys), np.random.default_rng(seed), EDGES, device, fixed)
        assert refusal_of(device, job, inputs) is None
        yield job, inputs


def wrap(values: Array, bits: int) -> Array:
    return np.asarray((values + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1))


def divide(values: Array, divisor: Any, rule: str, fault: str = "") -> Array:
    """Divide Python's integers. A fault changes the outcome only on the rule's step, or right beside it."""
    whole = values // divisor
    rest = values % divisor
    if rule in ("floor", "toward_zero"):
        rises = (rest > 0) & (values < 0) & (rule == "toward_zero")
        return np.asarray(whole + rises + (fault == "negative tie") * ((rest == 0) & (values < 0)))
    past = 2 * rest - divisor
    rises = {"half_up": past == past, "half_away": values > 0, "half_even": whole % 2 == 1}[rule]
    rises = rises ^ (fault == "positive tie") & (values > 0) ^ (fault == "negative tie") & (values < 0)
    if fault == "sticky bit":
        past = np.where((past > 0) & (past * 4096 < divisor), 0, past)
    if fault == "last unit":
        past = np.where(past == 2, 0, past)
    return np.asarray(whole + ((past > 0) | (past == 0) & rises))


def nearest(values: Array, fault: str) -> Array:
    """Round floats to Python's integers, to nearest even."""
    exact = np.asarray(np.frompyfunc(int, 1, 1)(np.ldexp(values.astype(np.float64), 80)))
    return divide(exact, 1 << 80, "half_even", fault)


def scale(values: Array, multiplier: Any, shift: Any, rule: str, fault: str) -> Array:
    products = values * multiplier
    if rule != "double":
        return divide(products, 2**shift, rule, fault)
    first = np.minimum(np.array(shift, object), 0 if fault == "one rounding" else 31)
    products = divide(products, 2**first, "half_away" if fault == "first tie" else "half_up")
    return divide(products, 2 ** (shift - first), "half_away", fault)


def finish(job: Job, values: Array, fault: str) -> Array:
    form = job.result.dtype.int_format
    low, high = job.get("clamp", None) or (form.low, form.high)
    if fault.endswith(" bits"):
        values = wrap(values, int(fault.split()[0]))
    if job.get("relu", False):
        values = np.where(values < -(fault == "relu passes -1"), 0, values)
    values = values + job.get("out_zero", 0)
    if job.get("overflow", None) == "wrap":
        return np.where(values == high + 1, high if fault == "high end" else low, wrap(values, form.bits))
    passes = (fault == "high end") & (values == high + 1) | (fault == "low end") & (values == low - 1)
    return np.where(passes, values, np.minimum(np.maximum(values, low), high))


def by_channel(job: Job, inputs: Arrays, name: str) -> Any:
    return inputs[name].astype(object).reshape(-1, 1, 1) if name in inputs else getattr(job, name)


def requantise(job: Job, inputs: Arrays, sums: Array, fault: str) -> Array:
    if job.requant != "float":
        multiplier, shift = (by_channel(job, inputs, name) for name in ("multiplier", "shift"))
        return finish(job, scale(sums, multiplier, shift, str(job.requant), fault), fault)
    factor = np.array(by_channel(job, inputs, "scale"), np.float32)
    return finish(job, nearest(to_float32(sums, fault) * factor, fault), fault)


def to_float32(sums: Array, fault: str) -> Array:
    exact = sums.astype(np.float64)
    return np.asarray(exact * (1 + 2.0**-45 * (fault == "conversion tie")), np.float32)


def integer_conv(job: Job, inputs: Arrays, fault: str) -> Array:
    raw = replace(job, out_dtype=DType.INT32, requant=None, per_channel=False, bias=False, relu=False, acc_bits=32)
    sums = compute(replace(raw, alpha=1, beta=0), inputs)["out"].astype(object)
    bias = by_channel(job, inputs, "bias")
    sums = sums + (bias if job.requant else 0)
    end = 1 << job.acc_bits - 1
    stuck = (fault == "sum stops at its top") & (sums == end) | (fault == "sum stops at its bottom") & (sums == ~end)
    sums = np.where(stuck, np.where(sums > 0, end - 1, -end), wrap(sums, job.acc_bits))
    if job.requant:
        return requantise(job, inputs, sums, fault)
    prior = inputs.get("prior", np.zeros(1))
    if job.out_dtype is DType.INT32:
        values = sums * int(job.alpha) + int(job.beta) * prior.astype(int).astype(object) + bias
        return finish(job, np.where((values == end) & (fault == "result stops"), end - 1, wrap(values, 32)), fault)
    values = to_float32(sums, fault) * np.float32(job.alpha) + np.float32(job.beta) * prior.astype(np.float32)
    values += np.array(bias, np.float32)
    return values if job.out_dtype.is_float else finish(job, nearest(values, fault), fault)


def taps(job: Job, x: Array) -> Array:
    """Return [taps, N, C, P, Q] for windows that tile the input."""
    (p, q) = job.out_size
    (r, s) = job.filter
    return x.reshape(job.n, job.c, p, r, q, s).transpose(3, 5, 0, 1, 2, 4).reshape(r * s, job.n, job.c, p, q)


def integer_average(job: Job, inputs: Arrays, fault: str) -> Array:
    terms = taps(job, inputs["x"]).astype(object) - job.x_zero
    count = math.prod(job.filter)
    sums = terms.sum(axis=0)
    if fault.startswith("all "):
        form = job.dtype.int_format
        sums = np.where(sums == count * (form.low if fault == "all lowest" else form.high), 0, sums)
    if job.x_scale and job.out_scale:
        total = np.cumsum(terms.astype(np.float32) * np.float32(job.x_scale), axis=0)[-1]
        if fault == "one product":
            total = sums.astype(np.float32) * np.float32(job.x_scale)
        return finish(job, nearest(total / np.float32(count) / np.float32(job.out_scale), fault), fault)
    if job.requant:
        return requantise(job, inputs, sums, fault)
    if job.rounding:
        return divide(sums, count, job.rounding, fault)
    return nearest(sums.astype(np.float32) * (np.float32(1) / np.float32(count)), fault)


def maximum(job: Job, inputs: Arrays, fault: str) -> Array:
    """Return the mask."""
    values = taps(job, inputs["x"]).astype(np.float64)
    places = taps(job, np.broadcast_to(np.arange(math.prod(job.size)).reshape(job.size), inputs["x"].shape))
    if fault == "lowest bit":
        values = values // 2
    if fault == "-0 below +0":
        values = np.where((values == 0) & np.signbit(values), -1e-300, values)
    top = values[0]
    mask = places[0]
    for value, place in zip(values[1:], places[1:], strict=True):
        wins = (value >= top if fault == "last wins" else value > top) | np.isnan(value)
        wins &= ~((fault == "0 equals -1") & (top == -1) & (value == 0))
        top = np.where(wins, value, top)
        mask = np.where(wins, place, mask)
    lowest = -np.inf if job.dtype.is_float else job.dtype.int_format.low
    return np.where((fault == "lowest never wins") & (top == lowest), -1, mask)


def integer_add(job: Job, inputs: Arrays, fault: str) -> Array:
    if job.requant == "float":  # the tests' zero points are 0, and these sums are exact before they are rounded
        b = inputs["b"].astype(np.float32) * np.float32(job.b_scale)
        a = inputs["a"].astype(np.longdouble) * job.a_scale
        return finish(
            job, nearest(((a.astype(np.float32) if fault == "unfused" else a) + b).astype("f4"), fault), fault
        )
    sums = np.zeros(job.result.shape, object)
    end = 1 << 31
    for side in "ab":
        zero, multiplier, shift = (getattr(job, f"{side}_{key}") for key in ("zero", "multiplier", "shift"))
        own = fault.removeprefix(f"{side}: ") if fault.startswith(f"{side}: ") else ""
        values = scale((inputs[side].astype(object) - zero) << job.left_shift, multiplier, shift, str(job.requant), own)
        low = -end + (own == "low end")
        high = end - 1 + (own == "high end")
        sums += wrap(values, 32) if own == "wraps" else np.minimum(np.maximum(values, low), high)
    sums = np.where((sums == end) & (fault == "sum stops at its top"), end - 1, wrap(sums, 32))
    return requantise(job, {}, sums, fault)


def integer_transpose(job: Job, inputs: Arrays, fault: str) -> Array:
    packed = compute(replace(job, alpha=1, beta=0), inputs)["out"]
    values = np.float32(job.alpha) * packed + np.float32(job.beta) * inputs.get("prior", np.float32(0))
    if fault == "whole numbers fall":
        values = np.nextafter(values, np.float32(0))
    return finish(job, np.trunc(values).astype(int), fault)


def float_result(job: Job, inputs: Arrays, fault: str) -> Array:
    """Convert the golden model's float32 result."""
    types = [field.name for field in fields(job) if field.name.endswith("dtype")]
    values = compute(replace(job, **dict.fromkeys(types, DType.FLOAT32)), inputs)["out"]
    form = job.result.dtype.number_format
    bits = values.view(np.uint32)
    changed = {"tie away": bits | 1, "last bit lost": bits >> 1 << 1, "one below rises": bits + (bits & 1)}
    values = np.where(np.isfinite(values), changed.get(fault, bits).view(np.float32), values)
    if fault == "overflows early":
        return np.where(np.abs(values) > form.high, values * np.inf, convert(values, job.result.dtype))
    return convert(values, job.result.dtype)


TIES = ["positive tie", "negative tie"]
ENDS = ["high end", "low end"]
WRAPS = ["sum stops at its top", "sum stops at its bottom"]
NARROW = ["9 bits", "16 bits", "24 bits", "32 bits"]
OF_OPERANDS = [f"{side}: {fault}" for side in "ab" for fault in ("wraps", *ENDS, *TIES)]
OF_FLOATS = ["tie away", "last bit lost", "one below rises", "overflows early"]
CASES: dict[str, tuple[Keys, Model, list[str]]] = {
    "half_even": (FPROP | {"requant": "half_even"}, integer_conv, [*TIES, *ENDS, "last unit", "sticky bit", *NARROW]),
    "unsigned": (FPROP | {"requant": "half_up", "dtype": "uint8", "w_zero": 120, "out_zero": 128}, integer_conv, TIES),
    "depthwise": (FPROP | {"requant": "half_away", "groups": 8}, integer_conv, [*TIES, *ENDS]),
    "toward_zero": (FPROP | {"requant": "toward_zero"}, integer_conv, ["negative tie", *ENDS]),
    "relu": (FPROP | {"requant": "floor", "relu": True, "out_zero": -100}, integer_conv, ["relu passes -1"]),
    "wrap": (FPROP | {"requant": "half_up", "overflow": "wrap"}, integer_conv, [*TIES, "high end"]),
    "short sum": (FPROP | {"requant": "half_up", "acc_bits": 18}, integer_conv, WRAPS),
    "double": (
        PER_CHANNEL | {"requant": "double"},
        integer_conv,
        [*TIES, *ENDS, *NARROW, *WRAPS, "one rounding", "first tie"],
    ),
    "float": (
        PER_CHANNEL | {"requant": "float"},
        integer_conv,
        [*TIES, *ENDS, *NARROW, "conversion tie", "sticky bit"],
    ),
    "dgrad": (DGRAD | {"requant": "half_away", "bias": True}, integer_conv, [*TIES, *ENDS]),
    "wgrad": (WGRAD | {"out_dtype": "int8", "alpha": 2**-10}, integer_conv, [*TIES, *ENDS]),
    "to int8": (
        FPROP | {"out_dtype": "int8", "alpha": 2**-9, "beta": 0.5, "bias": True},
        integer_conv,
        [*TIES, *ENDS, "sticky bit"],
    ),
    "to int32": (FPROP | {"bias": True, "relu": True}, integer_conv, ["result stops", "relu passes -1"]),
    "to float32": (FPROP | {"out_dtype": "float32", "c": 160, "k": 2}, integer_conv, ["conversion tie"]),
    "reciprocal": (AVERAGE, integer_average, [*TIES, "all lowest", "all highest"]),
    "rounding": (AVERAGE | {"rounding": "half_even"}, integer_average, [*TIES, "last unit"]),
    "scaled average": (AVERAGE | {"requant": "half_away", "x_zero": 5}, integer_average, [*TIES, *ENDS]),
    "two scales": (
        AVERAGE | {"requant": "float", "x_scale": 0.1, "out_scale": 0.3},
        integer_average,
        [*TIES, *ENDS, "one product"],
    ),
    "maximum": (MAXIMUM, maximum, ["last wins", "lowest bit", "0 equals -1", "lowest never wins"]),
    "float maximum": (MAXIMUM | {"dtype": "float16"}, maximum, ["last wins", "-0 below +0", "lowest never wins"]),
    "add": (
        ADD | {"requant": "half_even", "a_zero": 3, "b_zero": -20},
        integer_add,
        [*OF_OPERANDS, *TIES, *ENDS, "last unit", "sticky bit", "sum stops at its top", "9 bits"],
    ),
    "wide add": (ADD | {"requant": "double", "dtype": "int16"}, integer_add, ["a: wraps", *TIES, *ENDS]),
    "float rule add": (ADD | {"requant": "float"}, integer_add, [*TIES, *ENDS, "sticky bit", "unfused"]),
    "transpose": (TRANSPOSE | {"alpha": 0.75, "beta": 0.4}, integer_transpose, [*ENDS, "whole numbers fall"]),
    "float16": (FPROP | {"dtype": "float16", "out_dtype": "float16", "bias": True}, float_result, OF_FLOATS),
    "e4m3": (FPROP | {"dtype": "e4m3", "out_dtype": "float16"}, float_result, OF_FLOATS),
    "float dgrad": (DGRAD | {"dtype": "bfloat16", "out_dtype": "bfloat16"}, float_result, OF_FLOATS),
    "float wgrad": (WGRAD | {"dtype": "float32", "out_dtype": "float16", "alpha": 0.3}, float_result, OF_FLOATS),
    "float average": (AVERAGE | {"dtype": "bfloat16"}, float_result, OF_FLOATS[:3]),
    "float add": (ADD | {"dtype": "float16"}, float_result, ["tie away", "overflows early"]),
    "backward max": (MAXIMUM | {"op": "pool_bwd", "dtype": "float16", "stride": 1}, float_result, OF_FLOATS),
}


@np.errstate(all="ignore")
def differs(model: Model, job: Job, inputs: Arrays, fault: str, expected: Array) -> bool:
    return not np.array_equal(model(job, inputs, fault).astype(np.float64), expected, equal_nan=True)


@pytest.mark.parametrize("name", CASES)
def test_a_few_jobs_show_each_fault(name: str) -> None:
    keys, model, unseen = CASES[name]
    for job, inputs in edge_jobs(keys):
        expected = compute(job, inputs)["mask" if model is maximum else "out"]
        assert not differs(model, job, inputs, "", expected)
        if not (unseen := [fault for fault in unseen if not differs(model, job, inputs, fault, expected)]):
            return
    pytest.fail(f"no job showed {unseen}")


@pytest.mark.parametrize("name", [name for name, (_, model, _) in CASES.items() if model is not maximum])
def test_most_results_of_most_jobs_are_unsaturated(name: str) -> None:
    shares = []
    for job, inputs in edge_jobs(CASES[name][0], 9):
        out = compute(job, inputs)["out"]
        form = job.result.dtype.number_format
        shares.append(np.mean((form.low < out) & (out < form.high)))
    assert np.median(shares) > 0.65


@pytest.mark.parametrize(
    "limits",
    [
        {"multiplier": range(1, 256), "shift": range(16)},
        {"multiplier": [1], "shift": [7, 9]},
        {"multiplier": [12345], "shift": [24]},
    ],
)
@pytest.mark.parametrize("keys", [FPROP, PER_CHANNEL], ids=["by tensor", "by channel"])
def test_narrow_limits_hold_and_the_clamps_are_still_reached(keys: Keys, limits: Keys) -> None:
    first = {} if "per_channel" in keys else {name: values[-1] for name, values in limits.items()}
    jobs = list(edge_jobs(keys | first | {"requant": "half_up"}, 8, **limits))
    assert any(differs(integer_conv, job, inputs, "high end", compute(job, inputs)["out"]) for job, inputs in jobs)


@pytest.mark.parametrize("keys", [FPROP, AVERAGE, ADD])
def test_fixed_keys_stay(keys: Keys) -> None:
    keys = keys | {"requant": "half_up", "multiplier": 77, "shift": 13}
    for job, _ in edge_jobs(keys, 6, fixed=("multiplier", "shift", "left_shift")):
        assert (job.multiplier, job.shift, job.get("left_shift", 0)) == (77, 13, 0)


@pytest.mark.parametrize(
    "keys",
    [
        FPROP | {"n": 1, "c": 1, "k": 1, "size": [1, 1], "filter": 1, "pad": 0, "requant": "float"},
        FPROP | {"size": [1, 1], "filter": 1, "stride": 2, "requant": "floor"},  # every window is padding
        PER_CHANNEL | {"dtype": "uint1", "size": [3, 4, 5], "requant": "double"},
        PER_CHANNEL | {"dtype": "int16", "acc_bits": 64, "out_dtype": "uint64", "requant": "half_up"},
        FPROP | {"alpha": 0, "beta": 3, "split_k": 2},
        AVERAGE | {"dtype": "uint4", "pad": 2, "pad_end": -1, "ceil_mode": True, "rounding": "floor"},
        TRANSPOSE | {"dtype": "e5m2", "n": 3, "vector": "n", "direction": "backward", "beta": 2},
    ],
)
def test_odd_jobs_get_valid_data_that_depends_on_the_seed_alone(keys: Keys) -> None:
    for (job, inputs), (again, same) in zip(edge_jobs(keys, 4), edge_jobs(keys, 4), strict=True):
        compute(job, inputs)
        assert job == again
        assert all(inputs[name].tobytes() == same[name].tobytes() for name in job.inputs)


def test_a_device_keeps_its_own_options_and_arrays() -> None:
    table = Tensor([4], "int8", random=lambda job, rng: np.arange(4, dtype=np.int8))
    additions = Additions("own", {"lanes": Option([3, 5])}, {"table": table})
    for job, inputs in edge_jobs(ADD | {"requant": "double", "lanes": 5}, 4, additions=additions):
        assert job.lanes == 5
        assert inputs["table"].tolist() == [0, 1, 2, 3]


def test_every_style_gives_data_and_another_name_is_refused() -> None:
    job = make_job(**PER_CHANNEL, requant="double")
    rng = np.random.default_rng(0)
    for style in STYLES:
        compute(*with_data(job, rng, style, device_with()))
    with pytest.raises(JobError, match="did you mean 'edges'"):
        with_data(job, rng, "edge", device_with())


def test_a_registered_operation_gets_corner_values(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(names, "_DEFINITIONS", {enum: dict(known) for enum, known in names._DEFINITIONS.items()})

    @register_operation
    class Copy(Operation):
        name = "copy"

        def compute(self, job: Job, inputs: Arrays) -> Arrays:
            return {"out": inputs["x"]}

    wanted: dict[str, set[float]] = {"int8": {-128, -1, 0, 127}, "float16": {0, 2**-24, np.inf}}
    for dtype, corners in wanted.items():
        jobs = edge_jobs(IMAGE | {"op": "copy", "dtype": dtype}, 4, op=["copy"], dtype=[dtype])
        assert corners <= {value for job, inputs in jobs for value in compute(job, inputs)["out"].ravel().tolist()}
