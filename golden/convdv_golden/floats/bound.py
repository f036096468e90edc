"""The error bound of such a device when it also adds in another order. It is built as the usual one is."""

import math

import numpy as np

from convdv_golden.bound import OTHER_ROUNDINGS, Interval, finite_size, growth, operand_sizes, width
from convdv_golden.formats import Array, DType, float_info, largest
from convdv_golden.job import Arrays, Job, Op
from convdv_golden.model import error_bound
from convdv_golden.ops.conv_sums import conv_sums, conv_terms
from convdv_golden.ops.pool_sums import pool_sums, pool_terms
from convdv_golden.scaling import along_channels

from .arithmetic import Floats
from .results import as_read


@np.errstate(all="ignore")
def float_bound(job: Job, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
    """Like `error_bound`, around `float_results`."""
    job = job.plain
    inputs = as_read(job, inputs, floats)
    if not (job.dtype.is_float and (job.is_conv or job.is_pool) and job.operation.adds_floats(job)):
        return error_bound(job, inputs, accumulator)
    info, steps = float_info(accumulator), job.sum_length + OTHER_ROUNDINGS
    # Truncation may lose a whole last place, and a flush anything below the smallest normal number.
    terms = conv_terms(job, inputs) if job.is_conv else pool_terms(job, inputs)
    relative = growth(terms, accumulator, floats.truncates("products") or floats.truncates("sums"))
    flushes = floats.flushes("products") + floats.flushes("sums")
    underflow = steps * (float(info.smallest_subnormal) + flushes * float(info.smallest_normal))
    alpha, beta = (float(floats.read(np.array(scale), DType.FLOAT32)) for scale in (job.alpha, job.beta))

    sizes = {**inputs, **operand_sizes(job, inputs)}
    low = high = beta * inputs["prior"].astype(np.float64) if job.beta else np.zeros(job.result.shape)
    added, unbounded = finite_size(low), np.zeros(job.result.shape, bool)
    if job.bias:
        bias = along_channels(inputs["bias"].astype(np.float64), low.ndim)
        low, high, added = low + bias, high + bias, added + finite_size(bias)
    is_serial = job.is_conv and job.split_k_mode == "serial"
    for part in job.parts if is_serial else [range(job.operation.split_length(job))]:
        exact, size = (
            conv_sums(job, it, part, wide=True) if job.is_conv else pool_sums(job, it, np.float64)
            for it in (inputs, sizes)
        )
        total = abs(alpha) * size + added
        error = relative * total + (1 + relative) * max(1, abs(alpha)) * underflow
        unscaled = size * (math.prod(job.filter) if job.op is Op.POOL_FWD else 1) * (1 + relative)
        ends = (floats.read(low, job.out_dtype), floats.read(high, job.out_dtype)) if part.start else (low, high)
        low, high = (
            floats.store(end + alpha * exact + side * error, job.out_dtype).astype(np.float64)
            for end, side in zip(ends, (-1, 1), strict=True)
        )
        unbounded |= (np.maximum(total + error, unscaled) > largest(accumulator)) | np.isinf(high - low)
        added = np.maximum(finite_size(low), finite_size(high))
    return width(job, Interval(low, high, unbounded))
