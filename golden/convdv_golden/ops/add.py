"""The elementwise sum of two tensors: of floats, or of quantised integers by onnxruntime's rule or TFLite's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypedDict, Unpack

import numpy as np

from convdv_golden.errors import JobError, shown
from convdv_golden.jobs.job import ImageJob, Op, Operation
from convdv_golden.jobs.keys import (
    ExtentKey,
    FlagKey,
    Key,
    KeyValues,
    LayoutKey,
    OperandTypeKey,
    OtherLayoutKey,
    SizeKey,
    keys_of,
)
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.floats import Floats, sum_to_odd
from convdv_golden.numbers.formats import Array, Arrays, DType, convert
from convdv_golden.numbers.requant import Requant, check_result_keys, check_within, clamped, requantise, wrapped
from convdv_golden.tensors.layouts import TensorSpec
from convdv_golden.values import read_float32

from .on_arrays import images, integer_types, job_on
from .quantised import ClampKey, MultiplierKey, RequantKey, ShiftKey, ZeroPointKey

MAX_LEFT_SHIFT = 20
MAX_RATIO = 2.0**64  # so that nothing overflows float32

_OF_FLOAT_RULE = ("a_scale", "b_scale")
_OF_INTEGER_RULES = ("left_shift", "a_multiplier", "a_shift", "b_multiplier", "b_shift", "multiplier", "shift")
_OF_INTEGERS = ("requant", "a_zero", "b_zero", *_OF_FLOAT_RULE, *_OF_INTEGER_RULES, "out_zero", "clamp")


def _read_ratio(value: object) -> float:
    ratio = read_float32(value)
    if abs(ratio) > MAX_RATIO:
        raise JobError(f"must be from -2^64 to 2^64, not {shown(value)}")
    return ratio


_RatioKey = Annotated[float, Key(_read_ratio, default=1.0)]


@dataclass(frozen=True, kw_only=True, repr=False)
class AddJob(ImageJob):
    """Holds a job of `add`. Each attribute is the job key of its name, and the result has the type `dtype`."""

    n: ExtentKey
    c: ExtentKey
    size: SizeKey
    dtype: OperandTypeKey
    layout: LayoutKey
    out_layout: OtherLayoutKey
    relu: FlagKey
    # Only for integers
    requant: RequantKey
    a_zero: ZeroPointKey
    b_zero: ZeroPointKey
    a_scale: _RatioKey
    b_scale: _RatioKey
    left_shift: Annotated[int, Key.integer(0, MAX_LEFT_SHIFT, default=0)]
    a_multiplier: MultiplierKey
    a_shift: ShiftKey
    b_multiplier: MultiplierKey
    b_shift: ShiftKey
    multiplier: MultiplierKey
    shift: ShiftKey
    out_zero: ZeroPointKey
    clamp: ClampKey


class Add(Operation[AddJob]):
    """Adds the tensors `a` and `b`."""

    name = Op.ADD
    job_class = AddJob
    keys = keys_of(AddJob)

    def check_given(self, given: KeyValues) -> None:
        if not given["dtype"].is_float and not given.get("requant"):
            raise JobError(
                f'requant: an add of {given["dtype"]} needs a rule, such as "float" (onnxruntime) or "double" (TFLite)'
            )

    def idle_keys(self, job: AddJob) -> Mapping[str, str]:
        if job.dtype.is_float:
            return dict.fromkeys(_OF_INTEGERS, "integer types")
        if job.requant == "float":
            return dict.fromkeys(_OF_INTEGER_RULES, 'the integer rules; requant = "float" takes a_scale and b_scale')
        return dict.fromkeys(_OF_FLOAT_RULE, f'requant = "float"; "{job.requant}" takes multipliers and shifts')

    def check(self, job: AddJob) -> None:
        if not job.dtype.is_float:
            check_within("a_zero", job.a_zero, job.dtype.int_format)
            check_within("b_zero", job.b_zero, job.dtype.int_format)
            check_result_keys(job.dtype.int_format, job.out_zero, job.clamp)

    def operands(self, job: AddJob) -> tuple[TensorSpec, ...]:
        return self.input_side(job, "a"), self.input_side(job, "b")

    def sum_length(self, job: AddJob) -> int:
        return 2

    @np.errstate(all="ignore")
    def compute(self, job: AddJob, inputs: Arrays) -> Arrays:
        if job.dtype.is_float:
            rule = _of_floats
        elif job.requant == "float":
            rule = _by_float_rule
        else:
            rule = _by_integer_rule
        return {"out": blockwise(partial(rule, job), inputs["a"], inputs["b"])}

    def float_results(self, job: AddJob, inputs: Arrays, floats: Floats) -> Arrays:
        sums = floats.add(inputs["a"], inputs["b"])
        if job.relu:
            sums[sums <= 0] = 0
        return {"out": floats.store(sums, job.dtype)}


def _of_floats(job: AddJob, a: Array, b: Array) -> Array:
    sums = np.add(a, b, dtype=np.float32)
    if job.relu:
        sums[sums <= 0] = 0
    return convert(sums, job.dtype)


def _by_float_rule(job: AddJob, a: Array, b: Array) -> Array:
    """Add quantised integers as onnxruntime does."""
    assert job.clamp
    offset = np.float32(job.out_zero) - _fma(job.a_zero, job.a_scale, np.float32(job.b_scale * job.b_zero))
    values = _fma(a, job.a_scale, _fma(b, job.b_scale, offset))
    if job.relu:
        values = np.maximum(values, job.out_zero)
    return clamped(values, job.dtype, job.clamp)


def _fma(codes: Array | int, scale: float, addend: Array | np.float32) -> Array:
    """Return codes * scale + addend with one rounding, to float32. The product is exact in float64."""
    factors = np.asarray(codes).astype(np.float32)  # which rounds a code of over 24 bits
    return sum_to_odd(np.multiply(factors, scale, dtype=np.float64), addend).astype(np.float32)


def _by_integer_rule(job: AddJob, a: Array, b: Array) -> Array:
    """Add quantised integers as TFLite does: bring both to a common scale, add them in int32, and requantise."""
    rule = job.requant
    assert rule

    def rescaled(codes: Array, zero: int, multiplier: int, shift: int) -> Array:
        raised = np.subtract(codes, zero, dtype=np.int64) << job.left_shift
        return requantise(raised, DType.INT32, rule, multiplier=multiplier, shift=shift).astype(np.int64)

    a_rescaled = rescaled(a, job.a_zero, job.a_multiplier, job.a_shift)
    b_rescaled = rescaled(b, job.b_zero, job.b_multiplier, job.b_shift)
    return requantise(
        wrapped(a_rescaled + b_rescaled, bits=32),
        job.dtype,
        rule,
        multiplier=job.multiplier,
        shift=job.shift,
        relu=job.relu,
        out_zero=job.out_zero,
        clamp=job.clamp,
    )


class AddKeys(TypedDict, total=False):
    dtype: DType | str
    relu: bool
    requant: Requant | None
    a_zero: int
    b_zero: int
    a_scale: float
    b_scale: float
    left_shift: int
    a_multiplier: int
    a_shift: int
    b_multiplier: int
    b_shift: int
    multiplier: int
    shift: int
    out_zero: int
    clamp: Sequence[int] | None


def add(a: Array, b: Array, **keys: Unpack[AddKeys]) -> Array:
    """Add two arrays element by element, without a job.

    Args:
        a: An array [N, C, ...]. Integers of up to 16 bits are taken as their NumPy type, and need `requant`.
        b: An array of the same shape.
        **keys: Keys of an `add` job.

    Returns:
        The sum, in `dtype`.
    """
    inputs = images(a=a, b=b)
    job = job_on(AddJob, Op.ADD, a.shape, a, **integer_types(dtype=a) | dict(keys))
    return compute(job, inputs)["out"]
