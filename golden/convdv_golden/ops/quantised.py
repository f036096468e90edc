"""The keys, rules and inputs that quantised convolutions and averages share."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, get_args

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.formats import Array, DType
from convdv_golden.job import Arrays, Job, Overflow, Requant
from convdv_golden.keys import Key, is_list
from convdv_golden.layouts import TensorSpec
from convdv_golden.requant import MAX_SHIFT, check_result_keys, check_within, requantise
from convdv_golden.scaling import float32_of
from convdv_golden.schema import read_integer, read_number, shown

PARAMETERS = ("scale", "multiplier", "shift")
_read_whole = partial(read_integer, -(2**63), 2**64 - 1)


def _read_clamp(value: Any) -> tuple[int, ...] | None:
    if value is not None and not (is_list(value) and len(value) == 2):
        raise JobError(f"must be [low, high], not {shown(value)}")
    return None if value is None else tuple(map(_read_whole, value))


def _whole_range(keys: Mapping[str, Any]) -> tuple[int, int] | None:
    form = keys["out_dtype"].number_format
    return (form.low, form.high) if keys["requant"] else None


ZERO = Key(_read_whole, 0)
REQUANT_KEYS = {
    "requant": Key.choice_or_none(get_args(Requant)),
    "scale": Key(lambda value: float32_of(read_number(value)), 1.0),
    "multiplier": Key.integer(-(2**31), 2**31 - 1, default=1),
    "shift": Key.integer(0, MAX_SHIFT, default=0),
    "per_channel": Key.flag(default=False),
    "out_zero": ZERO,
    "overflow": Key.choice(get_args(Overflow), default="saturate"),
    "clamp": Key(_read_clamp, _whole_range),
}


def check_given(given: Mapping[str, Any]) -> None:
    if not given.get("requant"):
        return
    for name in ("alpha", "beta", "rounding"):
        if given.get(name) is not None:
            raise JobError(f"{name}: cannot stand beside requant, which replaces it")
    for name in PARAMETERS:
        if name in given and given.get("per_channel"):
            raise JobError(f"{name}: cannot be a number beside per_channel, which takes arrays from `tensors`")
    if given.get("clamp") and given.get("overflow") == "wrap":
        raise JobError('clamp: cannot stand beside overflow = "wrap"')


def idle_keys(job: Job) -> dict[str, str]:
    if not job.requant:
        return {name: "jobs with requant" for name in REQUANT_KEYS if name != "requant"}
    if job.requant == "float":
        return dict.fromkeys(("multiplier", "shift"), 'the integer rules; requant = "float" takes scale')
    return {"scale": f'requant = "float"; "{job.requant}" takes multiplier and shift'}


def check(job: Job) -> None:
    if job.dtype.is_float:
        return
    check_within("x_zero", job.x_zero, job.dtype.int_format)
    check_within("w_zero", job.w_zero, job.w_dtype.int_format)
    if job.requant:
        if job.out_dtype.is_float:
            raise JobError(f"out_dtype: with requant it must be an integer type, not {job.out_dtype}")
        check_result_keys(job.out_dtype.int_format, job.out_zero, job.clamp, wraps=False)


def channel_vector(job: Job, name: str, dtype: DType) -> TensorSpec:
    """An entry for each channel of the result."""
    result = job.operation.result(job)
    return TensorSpec(name, result.shape[1:2], result.axes[1:2], dtype)


def parameters(job: Job) -> tuple[TensorSpec, ...]:
    dtype = DType.FLOAT32 if job.requant == "float" else DType.INT32
    return tuple(channel_vector(job, name, dtype) for name in _used(job)) if job.per_channel else ()


def requantised(job: Job, sums: Array, inputs: Arrays) -> Array:
    assert job.requant
    keys: dict[str, Any] = {name: inputs[name] if job.per_channel else getattr(job, name) for name in _used(job)}
    keys |= {"overflow": "wrap"} if job.overflow == "wrap" else {"clamp": job.clamp}
    return requantise(sums, job.out_dtype, job.requant, relu=job.relu, out_zero=job.out_zero, **keys)


def centred(values: Array, zero: int) -> Array:
    """Less the zero point, in a type that holds every difference."""
    return np.subtract(values, zero, dtype=f"i{2 * values.itemsize}") if zero else values


def _used(job: Job) -> Iterable[str]:
    return ("scale",) if job.requant == "float" else ("multiplier", "shift")
