"""The elementwise sum of two tensors: of floats, or of quantised integers by onnxruntime's rule or TFLite's."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from convdv_golden.blocks import blockwise
from convdv_golden.errors import JobError
from convdv_golden.formats import Array, DType, convert
from convdv_golden.job import Arrays, Job, Op, Operation
from convdv_golden.keys import OPERAND_DTYPE, SEED, Key
from convdv_golden.layouts import TensorSpec
from convdv_golden.requant import check_result_keys, check_within, clamped, requantise, wrapped
from convdv_golden.scaling import float32_of, sum_to_odd
from convdv_golden.schema import read_number, shown

from .quantised import REQUANT_KEYS, ZERO
from .window import LAYOUT, OTHER_LAYOUT

MAX_LEFT_SHIFT = 20
MAX_RATIO = 2.0**64  # so that nothing overflows float32


def _read_ratio(value: Any) -> float:
    if abs(ratio := float32_of(read_number(value))) > MAX_RATIO:
        raise JobError(f"must be from -2^64 to 2^64, not {shown(value)}")
    return ratio


def _whole_range(keys: Mapping[str, Any]) -> tuple[int, int] | None:
    form = keys["dtype"].number_format
    return (form.low, form.high) if keys["requant"] and not keys["dtype"].is_float else None


_OF_FLOAT_RULE = dict.fromkeys(("a_scale", "b_scale"), Key(_read_ratio, 1.0))
_OF_INTEGER_RULES = {
    "left_shift": Key.integer(0, MAX_LEFT_SHIFT, default=0),
    **{side + name: REQUANT_KEYS[name] for side in ("a_", "b_", "") for name in ("multiplier", "shift")},
}
_OF_INTEGERS = {
    "requant": REQUANT_KEYS["requant"],
    **dict.fromkeys(("a_zero", "b_zero"), ZERO),
    **_OF_FLOAT_RULE,
    **_OF_INTEGER_RULES,
    "out_zero": ZERO,
    "clamp": replace(REQUANT_KEYS["clamp"], default=_whole_range),
}
_KEYS = {
    **{name: Operation.keys[name] for name in ("op", "n", "c", "size")},
    "dtype": OPERAND_DTYPE,
    "layout": LAYOUT,
    "out_layout": OTHER_LAYOUT,
    "relu": Key.flag(default=False),
    **_OF_INTEGERS,
    "seed": SEED,
}


class Add(Operation):
    name = Op.ADD
    keys = _KEYS

    def check_given(self, given: Mapping[str, Any]) -> None:
        if not given["dtype"].is_float and not given.get("requant"):
            raise JobError(
                f'requant: an add of {given["dtype"]} needs a rule, such as "float" (onnxruntime) or "double" (TFLite)'
            )

    def idle_keys(self, job: Job) -> Mapping[str, str]:
        if job.dtype.is_float:
            return dict.fromkeys(_OF_INTEGERS, "integer types")
        if job.requant == "float":
            return dict.fromkeys(_OF_INTEGER_RULES, 'the integer rules; requant = "float" takes a_scale and b_scale')
        return dict.fromkeys(_OF_FLOAT_RULE, f'requant = "float"; "{job.requant}" takes multipliers and shifts')

    def check(self, job: Job) -> None:
        if not job.dtype.is_float:
            check_within("a_zero", job.a_zero, job.dtype.int_format)
            check_within("b_zero", job.b_zero, job.dtype.int_format)
            check_result_keys(job.dtype.int_format, job.out_zero, job.clamp, wraps=False)

    def operands(self, job: Job) -> tuple[TensorSpec, ...]:
        return self.input_side(job, "a"), self.input_side(job, "b")

    def sum_length(self, job: Job) -> int:
        return 2

    @np.errstate(all="ignore")
    def compute(self, job: Job, inputs: Arrays) -> dict[str, Array]:
        rule = _of_floats if job.dtype.is_float else _by_float if job.requant == "float" else _by_integers
        return {"out": blockwise(partial(rule, job), inputs["a"], inputs["b"])}


def _of_floats(job: Job, a: Array, b: Array) -> Array:
    sums = np.add(a, b, dtype=np.float32)
    if job.relu:
        sums[sums <= 0] = 0
    return convert(sums, job.dtype)


def _fma(codes: Array | int, scale: float, addend: Array | np.float32) -> Array:
    """With one rounding, to float32. The product of a code and a float32 is exact in float64."""
    return sum_to_odd(np.multiply(codes, scale, dtype=np.float64), addend).astype(np.float32)


def _by_float(job: Job, a: Array, b: Array) -> Array:
    assert job.clamp
    offset = np.float32(job.out_zero) - _fma(job.a_zero, job.a_scale, np.float32(job.b_scale * job.b_zero))
    values = _fma(a, job.a_scale, _fma(b, job.b_scale, offset))
    return clamped(np.maximum(values, job.out_zero) if job.relu else values, job.dtype, job.clamp)


def _by_integers(job: Job, a: Array, b: Array) -> Array:
    rule = job.requant
    assert rule

    def scaled(codes: Array, zero: int, multiplier: int, shift: int) -> Array:
        raised = np.subtract(codes, zero, dtype=np.int64) << job.left_shift
        return requantise(raised, DType.INT32, rule, multiplier=multiplier, shift=shift).astype(np.int64)

    sums = scaled(a, job.a_zero, job.a_multiplier, job.a_shift) + scaled(b, job.b_zero, job.b_multiplier, job.b_shift)
    return requantise(
        wrapped(sums, 32),
        job.dtype,
        rule,
        multiplier=job.multiplier,
        shift=job.shift,
        relu=job.relu,
        out_zero=job.out_zero,
        clamp=job.clamp,
    )
