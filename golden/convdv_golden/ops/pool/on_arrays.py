"""Pooling of NumPy arrays, without a job."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from convdv_golden.errors import located
from convdv_golden.jobs.job import Op
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.formats import Array, DType, read_type
from convdv_golden.numbers.requant import Rounding
from convdv_golden.ops.on_arrays import PerAxis, RequantKeys, WindowKeys, images, job_on, keys_and_vectors

from .job import PoolJob


class PoolKeys(WindowKeys, total=False):
    ceil_mode: bool


class AverageKeys(PoolKeys, total=False):
    count_pad: bool


class QuantisedAverageKeys(AverageKeys, RequantKeys, total=False):
    rounding: Rounding | None
    divide: Rounding | None
    x_scale: float | None
    out_scale: float | None


def max_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[PoolKeys]) -> tuple[Array, Array]:
    """Take the maximum of each window.

    Args:
        x: The images [N, C, ...]. An int8 array is taken as int8 and any other as float32, unless `dtype` is given.
        filter: The size of a window.
        stride: The step from one window to the next.
        **keys: Keys of a `pool_fwd` job. `dtype` may also be a type of sums, such as int32.

    Returns:
        The maxima, and the int32 index of each in the input's plane.
    """
    inputs = images(x=x)
    with located("dtype"):
        dtype = read_type(keys.get("dtype", DType.INT8))
    if not dtype.is_narrow:  # no job takes such a type, so int8 stands in while the other keys are checked
        keys["dtype"] = DType.INT8
    job = job_on(PoolJob, Op.POOL_FWD, x.shape, x, pool="max", filter=filter, stride=stride, **keys)
    if not dtype.is_narrow:
        job = replace(job, dtype=dtype, out_dtype=dtype)
    results = compute(job, inputs)
    return results["out"], results["mask"]


def avg_pool(x: Array, filter: PerAxis, stride: PerAxis, **keys: Unpack[QuantisedAverageKeys]) -> Array:
    """Return each window's average, converted to `dtype`, or its requantised sum.

    The arguments are as for `max_pool`, and the keys of quantised averages serve too.
    """
    inputs = images(x=x)
    job_keys, vectors = keys_and_vectors(keys, x.shape[1], dtype=x)
    job = job_on(PoolJob, Op.POOL_FWD, x.shape, x, pool="avg", filter=filter, stride=stride, **job_keys)
    return compute(job, inputs | vectors)["out"]


def max_pool_backward(
    dy: Array, mask: Array, size: Sequence[int], filter: PerAxis, stride: PerAxis, **keys: Unpack[PoolKeys]
) -> Array:
    """Add each element of a gradient where its mask points.

    Args:
        dy: The gradient of the output [N, C, ...], of floats.
        mask: The indices that `max_pool` gave.
        size: The spatial size of the forward input.
        filter: The size of a window.
        stride: The step from one window to the next.
        **keys: Keys of a `pool_bwd` job.

    Returns:
        dx [N, C, *size], converted to `dtype`.
    """
    job = job_on(PoolJob, Op.POOL_BWD, (*dy.shape[:2], *size), dy, pool="max", filter=filter, stride=stride, **keys)
    return compute(job, {"dy": dy, "mask": mask})["out"]


def avg_pool_backward(
    dy: Array, size: Sequence[int], filter: PerAxis, stride: PerAxis, **keys: Unpack[AverageKeys]
) -> Array:
    """Return dx [N, C, *size], with each element of dy shared among its window, converted to `dtype`.

    The arguments are as for `max_pool_backward`.
    """
    job = job_on(PoolJob, Op.POOL_BWD, (*dy.shape[:2], *size), dy, pool="avg", filter=filter, stride=stride, **keys)
    return compute(job, {"dy": dy})["out"]
