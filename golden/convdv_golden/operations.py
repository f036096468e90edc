"""Each operation as a function on NumPy arrays, for use without a job.

Arrays are in logical order. Keyword arguments mean what the job keys of the same names do, and
are checked in the same way. int8 arrays are taken as int8, and all others as float32, unless `dtype` is given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

from .arrays import checked_inputs
from .errors import JobError
from .formats import Array, DType
from .job import Job, Mode, Op, Vector
from .model import compute
from .ops.conv_sums import conv_sums
from .options import without_additions
from .validate import make_job

PerAxis = int | Sequence[int]


class WindowKeys(TypedDict, total=False):
    dilation: PerAxis
    pad: PerAxis
    pad_end: PerAxis


class ConvKeys(WindowKeys, total=False):
    dtype: DType
    stride: PerAxis
    groups: int
    mode: Mode


class PoolKeys(WindowKeys, total=False):
    dtype: DType


class AverageKeys(PoolKeys, total=False):
    count_pad: bool


class TransposeKeys(TypedDict, total=False):
    vector: Vector
    alpha: float
    beta: float


def conv_fprop(x: Array, w: Array, **keys: Unpack[ConvKeys]) -> Array:
    """The raw int32 or float32 sums y [N, K, ...] of x [N, C, ...] and w [K, C/groups, ...]."""
    inputs = _tensors(x=x, w=w)
    return _sums(_job(Op.CONV_FPROP, x.shape, x, keys, k=len(w), filter=w.shape[2:]), inputs)


def conv_dgrad(dy: Array, w: Array, size: Sequence[int], **keys: Unpack[ConvKeys]) -> Array:
    """The raw sums dx [N, C, *size] of dy [N, K, ...] and w [K, C/groups, ...]."""
    inputs = _tensors(dy=dy, w=w)
    shape = (len(dy), w.shape[1] * keys.get("groups", 1), *size)
    return _sums(_job(Op.CONV_DGRAD, shape, dy, keys, k=len(w), filter=w.shape[2:]), inputs)


def conv_wgrad(dy: Array, x: Array, filter: PerAxis, **keys: Unpack[ConvKeys]) -> Array:
    """The raw sums dw [K, C/groups, *filter] of dy [N, K, ...] and x [N, C, ...]."""
    inputs = _tensors(dy=dy, x=x)
    return _sums(_job(Op.CONV_WGRAD, x.shape, x, keys, k=dy.shape[1], filter=filter), inputs)


def max_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[PoolKeys]) -> tuple[Array, Array]:
    """Each window's maximum, and its int32 index in the input's plane. `dtype` may also be a type of sums."""
    inputs = _tensors(x=x)
    wide = next((it for it in DType.known() if it == keys.get("dtype") and not it.is_operand), None)
    narrow = {**keys, "dtype": DType.INT8} if wide else keys
    job = _job(Op.POOL_FWD, x.shape, x, narrow, pool="max", filter=filter, stride=stride)
    results = compute(replace(job, dtype=wide, out_dtype=wide) if wide else job, inputs)
    return results["out"], results["mask"]


def avg_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[AverageKeys]) -> Array:
    """Each window's average, converted to `dtype`."""
    inputs = _tensors(x=x)
    return compute(_job(Op.POOL_FWD, x.shape, x, keys, pool="avg", filter=filter, stride=stride), inputs)["out"]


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


def _sums(job: Job, inputs: Mapping[str, Array]) -> Array:
    return conv_sums(job, checked_inputs(job, inputs), range(job.operation.split_length(job)))
