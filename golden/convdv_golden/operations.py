"""Each operation as a function on NumPy arrays, for use without a job.

Arrays are in logical order. Keyword arguments mean what the job keys of the same names do, and
are checked in the same way. Unless `dtype` is given, int8 arrays are taken as int8 and all others as float32; beside a
key that only integer jobs have, an integer array of up to 16 bits is taken as its own type.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .arrays import checked_inputs
from .errors import JobError, located
from .formats import Array, DType
from .job import Job, Mode, Op, Overflow, Requant, Rounding, Vector
from .keys import RESULT_DTYPE
from .model import compute
from .ops.conv_sums import conv_sums
from .ops.quantised import PARAMETERS
from .options import without_additions
from .validate import make_job

PerAxis = int | Sequence[int]
_OF_INTEGERS = {"w_dtype", "x_zero", "w_zero", "acc_bits", "requant", "rounding"}


class WindowKeys(TypedDict, total=False):
    dilation: PerAxis
    pad: PerAxis | Literal["same"]
    pad_end: PerAxis


class ConvKeys(WindowKeys, total=False):
    dtype: DType | str
    stride: PerAxis
    groups: int
    mode: Mode


class RequantKeys(TypedDict, total=False):
    """An array for `scale`, `multiplier` or `shift` has an entry for each channel."""

    x_zero: int
    requant: Requant | None
    out_dtype: DType | str
    scale: ArrayLike
    multiplier: ArrayLike
    shift: ArrayLike
    per_channel: bool
    out_zero: int
    overflow: Overflow
    clamp: Sequence[int] | None


class QuantisedConvKeys(ConvKeys, RequantKeys, total=False):
    w_dtype: DType | str
    w_zero: int
    acc_bits: int
    bias: Array | None
    relu: bool


class PoolKeys(WindowKeys, total=False):
    dtype: DType | str
    ceil_mode: bool


class AverageKeys(PoolKeys, total=False):
    count_pad: bool


class QuantisedAverageKeys(AverageKeys, RequantKeys, total=False):
    rounding: Rounding | None
    x_scale: float | None
    out_scale: float | None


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


class TransposeKeys(TypedDict, total=False):
    vector: Vector
    alpha: float
    beta: float


def conv_fprop(x: Array, w: Array, **keys: Unpack[QuantisedConvKeys]) -> Array:
    """y [N, K, ...] of x [N, C, ...] and w [K, C/groups, ...]: the raw sums, unless the keys ask for more."""
    inputs = _tensors(x=x, w=w)
    return _convolved(Op.CONV_FPROP, x.shape, x, inputs, keys)


def conv_dgrad(dy: Array, w: Array, size: Sequence[int], **keys: Unpack[QuantisedConvKeys]) -> Array:
    """dx [N, C, *size] of dy [N, K, ...] and w [K, C/groups, ...], as for `conv_fprop`."""
    inputs = _tensors(dy=dy, w=w)
    shape = (len(dy), w.shape[1] * keys.get("groups", 1), *size)
    return _convolved(Op.CONV_DGRAD, shape, dy, inputs, keys)


def conv_wgrad(dy: Array, x: Array, filter: PerAxis, **keys: Unpack[ConvKeys]) -> Array:
    """The raw sums dw [K, C/groups, *filter] of dy [N, K, ...] and x [N, C, ...]."""
    inputs = _tensors(dy=dy, x=x)
    return _sums(_job(Op.CONV_WGRAD, x.shape, x, keys, k=dy.shape[1], filter=filter), inputs)


def max_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[PoolKeys]) -> tuple[Array, Array]:
    """Each window's maximum, and its int32 index in the input's plane. `dtype` may also be a type of sums."""
    inputs = _tensors(x=x)
    with located("dtype"):
        dtype = RESULT_DTYPE.read(keys.get("dtype", DType.INT8))
    wide = None if dtype.is_operand else dtype
    narrow = {**keys, "dtype": DType.INT8} if wide else keys
    job = _job(Op.POOL_FWD, x.shape, x, narrow, pool="max", filter=filter, stride=stride)
    results = compute(replace(job, dtype=wide, out_dtype=wide) if wide else job, inputs)
    return results["out"], results["mask"]


def avg_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[QuantisedAverageKeys]) -> Array:
    """Each window's average, converted to `dtype`, or its requantised sum."""
    inputs, (plain, vectors) = _tensors(x=x), _quantised(keys, x.shape[1], dtype=x)
    job = _job(Op.POOL_FWD, x.shape, x, plain, pool="avg", filter=filter, stride=stride)
    return compute(job, inputs | vectors)["out"]


def max_pool_backward(
    dy: Array, mask: Array, size: Sequence[int], filter: PerAxis, stride: PerAxis, **keys: Unpack[PoolKeys]
) -> Array:
    """dx [N, C, *size], with each element of dy added where its mask points, converted to `dtype`."""
    job = _job(Op.POOL_BWD, (*dy.shape[:2], *size), dy, keys, pool="max", filter=filter, stride=stride)
    return compute(job, {"dy": dy, "mask": mask})["out"]


def avg_pool_backward(
    dy: Array, size: Sequence[int], filter: PerAxis, stride: PerAxis, **keys: Unpack[AverageKeys]
) -> Array:
    """dx [N, C, *size], with each element of dy shared among its window, converted to `dtype`."""
    job = _job(Op.POOL_BWD, (*dy.shape[:2], *size), dy, keys, pool="avg", filter=filter, stride=stride)
    return compute(job, {"dy": dy})["out"]


def add(a: Array, b: Array, **keys: Unpack[AddKeys]) -> Array:
    """The elementwise sum of two arrays of one shape, in `dtype`. Integers need `requant`."""
    inputs = _tensors(a=a, b=b)
    own = {"dtype": a.dtype.name} if a.dtype.kind in "iu" and a.itemsize <= 2 else {}
    return compute(_job(Op.ADD, a.shape, a, own | dict(keys)), inputs)["out"]


def transpose_forward(x: Array, dtype: DType, prior: Array | None = None, **keys: Unpack[TransposeKeys]) -> Array:
    """Pack x [N, C, H, W] into [N, C/v, H, W, v], or with `vector="n"` into [C, N/v, H, W, v]."""
    inputs = _tensors(x=x, prior=prior)
    return compute(_job(Op.TRANSPOSE, x.shape, x, keys, dtype=dtype), inputs)["out"]


def transpose_backward(
    x: Array, dtype: DType, shape: Sequence[int], prior: Array | None = None, **keys: Unpack[TransposeKeys]
) -> Array:
    """Unpack a 5-D array into `shape`, which is [N, C, H, W]."""
    inputs = _tensors(x=x, prior=prior)
    return compute(_job(Op.TRANSPOSE, shape, x, keys, dtype=dtype, direction="backward"), inputs)["out"]


def _tensors(**arrays: Array | None) -> dict[str, Array]:
    given = {name: values for name, values in arrays.items() if values is not None}
    for name, values in given.items():
        if values.ndim not in (4, 5):
            raise JobError(
                f"array '{name}': must have 4 or 5 axes, not shape {list(values.shape)}; 1-D is [N, C, 1, W]"
            )
    return given


def _job(op: Op, shape: Sequence[int], operand: Array, keys: Mapping[str, object], **more: Any) -> Job:
    """The job whose forward input has `shape`."""
    dtype = DType.INT8 if operand.dtype == np.int8 else DType.FLOAT32
    with without_additions():
        return make_job(op=op, n=shape[0], c=shape[1], size=tuple(shape[2:]), **{"dtype": dtype, **keys, **more})


def _quantised(keys: Mapping[str, Any], channels: int, **operands: Array) -> tuple[dict[str, Any], dict[str, Array]]:
    """A job's keys, and its vectors. `operands` go by the key of their type."""
    plain, vectors = dict(keys), {}
    if keys.keys() & _OF_INTEGERS:
        # A filter follows a given `dtype`, as in a job.
        own = {name: it.dtype.name for name, it in operands.items() if it.dtype.kind in "iu" and it.itemsize <= 2}
        plain = plain if "dtype" in keys else own | plain
    if (bias := plain.pop("bias", None)) is not None:
        plain["bias"], vectors["bias"] = True, bias
    if keys.get("per_channel") or any(np.ndim(keys.get(name, 0)) for name in PARAMETERS):
        plain["per_channel"] = True
        for name, default in (
            {"scale": 1} if keys.get("requant") == "float" else {"multiplier": 1, "shift": 0}
        ).items():
            values = plain.pop(name, default)
            vectors[name] = np.asarray(values) if np.ndim(values) else np.full(channels, values)
    return plain, vectors


def _convolved(op: Op, shape: Sequence[int], image: Array, inputs: dict[str, Array], keys: Mapping[str, Any]) -> Array:
    w = inputs["w"]
    plain, vectors = _quantised(keys, len(w) if op is Op.CONV_FPROP else shape[1], dtype=image, w_dtype=w)
    if not plain.get("requant") and plain.get("acc_bits", 0) > 32:  # no job gives such sums as they are
        plain = {"requant": "floor", "out_dtype": "int64"} | plain
    job = _job(op, shape, image, plain, k=len(w), filter=w.shape[2:])
    is_raw = not (job.requant or job.bias or job.relu) and job.out_dtype is job.dtype.sum_type
    return _sums(job, inputs) if is_raw else compute(job, inputs | vectors)["out"]


def _sums(job: Job, inputs: Mapping[str, Array]) -> Array:
    return conv_sums(job, checked_inputs(job, inputs), range(job.operation.split_length(job)))
