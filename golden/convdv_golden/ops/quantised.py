"""The keys, rules and inputs of the operations that can requantise their integer sums."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, get_args

import numpy as np

from convdv_golden.errors import JobError, shown
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.keys import FlagKey, Key, KeyValues, own_keys
from convdv_golden.jobs.stimulus import SAMPLE_LENGTH
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.numbers.requant import MAX_SHIFT, Overflow, Requant, check_result_keys, requantise
from convdv_golden.tensors.layouts import TensorSpec
from convdv_golden.values import INT32_MAX, INT32_MIN, is_list, read_float32, read_integer

CHANNEL_PARAMETERS = ("scale", "multiplier", "shift")
"""The keys that `per_channel` turns into arrays."""

_MULTIPLIER_BITS = 31
_TYPICAL_SUMS_IN_RANGE = 4  # random scales let the result's range hold about so many typical sums

_read_any_integer = partial(read_integer, -(2**63), 2**64 - 1)  # the job's types narrow it later


def _read_clamp(value: object) -> tuple[int, ...] | None:
    if value is None:
        return None
    if not (is_list(value) and len(value) == 2):
        raise JobError(f"must be [low, high], not {shown(value)}")
    return tuple(map(_read_any_integer, value))


def _whole_range(keys: KeyValues) -> tuple[int, int] | None:
    """Return the default of `clamp`."""
    if not keys["requant"]:
        return None
    number_format = keys.get("out_dtype", keys["dtype"]).number_format
    return number_format.low, number_format.high


RequantKey = Annotated[Requant | None, Key.choice_or_none(get_args(Requant))]
MultiplierKey = Annotated[int, Key.integer(INT32_MIN, INT32_MAX, default=1)]
ShiftKey = Annotated[int, Key.integer(0, MAX_SHIFT, default=0)]
ZeroPointKey = Annotated[int, Key(_read_any_integer, default=0)]
ClampKey = Annotated[tuple[int, int] | None, Key(_read_clamp, default=_whole_range)]


@dataclass(frozen=True, kw_only=True, repr=False)
class RequantisedJob(Job):
    """Holds the keys that turn integer sums into narrow results. With `requant`, `clamp` is never None."""

    requant: RequantKey
    scale: Annotated[float, Key(read_float32, default=1.0)]
    multiplier: MultiplierKey
    shift: ShiftKey
    per_channel: FlagKey
    out_zero: ZeroPointKey
    overflow: Annotated[Overflow, Key.choice(get_args(Overflow), default="saturate")]
    clamp: ClampKey


REQUANT_KEYS = tuple(own_keys(RequantisedJob))


def check_given(given: KeyValues) -> None:
    """Refuse keys that cannot stand beside `requant`, or beside each other."""
    if not given.get("requant"):
        return
    for name in ("alpha", "beta", "rounding"):
        if given.get(name) is not None:
            raise JobError(f"{name}: cannot stand beside requant, which replaces it")
    for name in CHANNEL_PARAMETERS:
        if name in given and given.get("per_channel"):
            raise JobError(f"{name}: cannot be a number beside per_channel, which takes arrays from `tensors`")
    if given.get("clamp") and given.get("overflow") == "wrap":
        raise JobError('clamp: cannot stand beside overflow = "wrap"')


def idle_keys(job: RequantisedJob) -> dict[str, str]:
    """Return the keys that the job's rule does not use, each with the jobs that it is for."""
    if not job.requant:
        return {name: "jobs with requant" for name in REQUANT_KEYS if name != "requant"}
    if job.requant == "float":
        return dict.fromkeys(("multiplier", "shift"), 'the integer rules; requant = "float" takes scale')
    return {"scale": f'requant = "float"; "{job.requant}" takes multiplier and shift'}


def check_result(job: RequantisedJob, out_dtype: DType) -> None:
    """Refuse a result type, zero point or clamp that requantisation cannot give."""
    if not job.requant:
        return
    if out_dtype.is_float:
        raise JobError(f"out_dtype: with requant it must be an integer type, not {out_dtype}")
    check_result_keys(out_dtype.int_format, job.out_zero, job.clamp)


def channel_vector(job: Job, name: str, dtype: DType) -> TensorSpec:
    """Return an input with an entry for each channel of the operation's result."""
    result = job.operation.result(job)
    return TensorSpec(name, (result.channels,), (result.axes[result.channel_axis],), dtype)


def parameters(job: RequantisedJob) -> tuple[TensorSpec, ...]:
    """Return the inputs that `per_channel` asks for."""
    if not job.per_channel:
        return ()
    dtype = DType.FLOAT32 if job.requant == "float" else DType.INT32
    return tuple(channel_vector(job, name, dtype) for name in _factors(job))


def requantised(job: RequantisedJob, sums: Array, inputs: Arrays, out_dtype: DType, relu: bool = False) -> Array:
    """Return the job's result from its sums."""
    assert job.requant
    keys: dict[str, Any] = {name: inputs[name] if job.per_channel else getattr(job, name) for name in _factors(job)}
    if job.overflow != "wrap":
        keys["clamp"] = job.clamp
    return requantise(sums, out_dtype, job.requant, relu=relu, out_zero=job.out_zero, overflow=job.overflow, **keys)


def centred(values: Array, zero: int) -> Array:
    """Return values less their zero point, in a type that holds every difference."""
    return np.subtract(values, zero, dtype=f"i{2 * values.itemsize}") if zero else values


def random_parameters(job: RequantisedJob, operands: Arrays, rng: np.random.Generator) -> Arrays | None:
    """Draw a bias and per-channel factors that leave most results unsaturated, if the job is requantised."""
    if not (job.requant and job.clamp):
        return None
    channels = job.operation.result(job).channels
    typical = _typical_sum(job, operands)
    inputs = {}
    if bias := job.plain.inputs.get("bias"):
        inputs["bias"] = bias.dtype.number_format.round(rng.normal(0, typical / 2 + 1, channels))
    if not job.per_channel:
        return inputs
    low, high = job.clamp
    scales = max(1, high - low) / (_TYPICAL_SUMS_IN_RANGE * typical) * 2 ** rng.uniform(-1.5, 0.5, channels)
    if job.requant == "float":
        return inputs | {"scale": scales.astype(np.float32)}
    _, exponents = np.frexp(scales)
    shifts = np.clip(_MULTIPLIER_BITS - exponents, 0, MAX_SHIFT).astype(np.int32)
    multipliers = np.clip(np.ldexp(scales, shifts), 1, INT32_MAX).astype(np.int32)
    return inputs | {"multiplier": multipliers, "shift": shifts}


def _typical_sum(job: Job, operands: Arrays) -> float:
    """Return the root mean square of a sum of independent terms like the products of these operands."""
    mean = mean_square = 1.0
    for spec, zero_key in zip(job.operands, ("x_zero", "w_zero"), strict=False):
        sample = operands[spec.name].ravel()[:SAMPLE_LENGTH] - float(job.get(zero_key, 0))
        mean *= float(np.mean(sample))
        mean_square *= float(np.mean(sample**2))
    terms = job.sum_length
    typical = math.sqrt(terms * mean_square + terms * (terms - 1) * mean**2)
    if job.get("divide", None):
        typical /= terms
    largest_sum = float(2 ** (job.get("acc_bits", 32) - 1))
    return min(max(1, typical), largest_sum)


def _factors(job: RequantisedJob) -> tuple[str, ...]:
    """Return the names of the factors that the job's rule takes."""
    return ("scale",) if job.requant == "float" else ("multiplier", "shift")
