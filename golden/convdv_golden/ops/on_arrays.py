"""What the operations' functions on NumPy arrays share. Those are for use without a job.

Arrays are in logical order. Keyword arguments mean what the job keys of the same names do, and
are checked in the same way. Unless `dtype` is given, int8 arrays are taken as int8 and all others as float32; beside a
key that only integer jobs have, an integer array of up to 16 bits is taken as its own type.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from convdv_golden.errors import JobError
from convdv_golden.jobs.job import JobT, Op
from convdv_golden.jobs.keys import KeyValues
from convdv_golden.jobs.making import make_job
from convdv_golden.numbers.formats import WIDEST_NARROW, Array, DType
from convdv_golden.numbers.requant import Overflow, Requant

from .quantised import CHANNEL_PARAMETERS
from .weighted import USUAL_ACC_BITS

PerAxis = int | Sequence[int]

_ONLY_OF_INTEGER_JOBS = {"w_dtype", "x_zero", "w_zero", "acc_bits", "requant", "rounding"}


class WindowKeys(TypedDict, total=False):
    dtype: DType | str
    dilation: PerAxis
    pad: PerAxis | Literal["same"]
    pad_end: PerAxis


class RequantKeys(TypedDict, total=False):
    x_zero: int
    requant: Requant | None
    out_dtype: DType | str
    scale: ArrayLike  # this and the next two are numbers, or have an entry for each channel
    multiplier: ArrayLike
    shift: ArrayLike
    per_channel: bool
    out_zero: int
    overflow: Overflow
    clamp: Sequence[int] | None


class WeightedKeys(RequantKeys, total=False):
    w_dtype: DType | str
    w_zero: int
    acc_bits: int
    bias: Array | None
    relu: bool


def images(**arrays: Array | None) -> dict[str, Array]:
    """Return the arrays that are given, or raise JobError if one is no batch of 2-D or 3-D images."""
    given = {name: values for name, values in arrays.items() if values is not None}
    for name, values in given.items():
        if values.ndim not in (4, 5):
            raise JobError(
                f"array '{name}': must have 4 or 5 axes, not shape {list(values.shape)}; 1-D is [N, C, 1, W]"
            )
    return given


def job_on(job_class: type[JobT], op: Op, shape: Sequence[int], operand: Array, **keys: Any) -> JobT:
    """Return the job whose forward input has `shape`. Unless the keys give `dtype`, it follows from `operand`."""
    n, c, *size = shape
    job = make_job(op=op, n=n, c=c, size=size, **{"dtype": usual_type(operand)} | keys)
    assert isinstance(job, job_class)
    return job


def usual_type(operand: Array) -> DType:
    """Return the `dtype` of a job whose keys say nothing of it."""
    return DType.INT8 if operand.dtype == np.int8 else DType.FLOAT32


def integer_types(**operands: Array) -> dict[str, str]:
    """Return the NumPy type of each array of narrow integers. `operands` go by the key of their type."""
    return {
        key: values.dtype.name
        for key, values in operands.items()
        if values.dtype.kind in "iu" and 8 * values.itemsize <= WIDEST_NARROW
    }


def keys_and_vectors(arguments: KeyValues, channels: int, **operands: Array) -> tuple[dict[str, Any], dict[str, Array]]:
    """Split keyword arguments into a job's keys and its inputs with an entry for each of so many channels."""
    keys = dict(arguments)
    vectors = {}
    # With a given `dtype`, a filter follows that, as in a job.
    if keys.keys() & _ONLY_OF_INTEGER_JOBS and "dtype" not in keys:
        keys = integer_types(**operands) | keys
    if (bias := keys.pop("bias", None)) is not None:
        keys["bias"] = True
        vectors["bias"] = bias
    if keys.get("per_channel") or any(np.ndim(keys.get(name, 0)) for name in CHANNEL_PARAMETERS):
        keys["per_channel"] = True
        defaults = {"scale": 1} if keys.get("requant") == "float" else {"multiplier": 1, "shift": 0}
        for name, default in defaults.items():
            values = keys.pop(name, default)
            vectors[name] = np.asarray(values) if np.ndim(values) else np.full(channels, values)
    return keys, vectors


def weighted_keys(arguments: KeyValues, channels: int, x: Array, w: Array) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return what `keys_and_vectors` does, for the sums of the products of `x` and `w`."""
    keys, vectors = keys_and_vectors(arguments, channels, dtype=x, w_dtype=w)
    if not keys.get("requant") and keys.get("acc_bits", 0) > USUAL_ACC_BITS:  # no job gives such sums as they are
        keys = {"requant": "floor", "out_dtype": "int64"} | keys
    return keys, vectors
