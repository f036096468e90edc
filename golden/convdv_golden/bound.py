"""How far apart two correct results can be when their sums were added in different orders.

After n roundings of relative size u, a sum in any order is within ((1 + u)^n - 1) * sum |terms| of the
exact one. ReLU and conversion never reverse an order, so the ends of that interval, passed through
them, enclose every correct result. The bound is the distance between those ends.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import checked_inputs
from .blocks import blockwise
from .conv import conv_sums
from .errors import JobError
from .formats import Array, DType, convert, float_info, largest
from .job import Job, Op, split_axis_length, sum_length
from .pieces import in_pieces
from .pooling import pool_sums
from .scaling import along_channels

# Besides the additions of a sum: the product, alpha or the reciprocal, two more additions, and two to
# spare for this module's own float64 arithmetic and its rounding to float32.
_OTHER_ROUNDINGS = 6
_PIECE_ELEMENTS = 1 << 17


class _Interval(NamedTuple):
    """Every correct result lies from `low` to `high`, except where some order may overflow."""

    low: Array
    high: Array
    unbounded: Array


@np.errstate(all="ignore")
def error_bound(job: Job, inputs: Mapping[str, Array], accumulator: DType = DType.FLOAT32) -> NDArray[np.float64]:
    """For each element of `out`, the most that a sum in another order, kept in `accumulator`, can differ.

    It is 0 where nothing is added in floats, and infinite where some order may overflow.
    """
    inputs = checked_inputs(job, inputs)
    if job.op is Op.TRANSPOSE or "mask" in job.results or (job.is_conv and not job.dtype.is_float):
        return np.zeros(job.result.shape)
    if not accumulator.is_float:
        raise JobError(f"accumulator: this job adds floats, so it must be a float type, not {accumulator}")
    if not job.is_conv:
        return _pool_bound(job, inputs, accumulator)

    def of_piece(piece: Job, inputs: Mapping[str, Array]) -> Array:
        return _width(job, _conv_interval(job, piece, inputs, accumulator))

    return in_pieces(of_piece, job, inputs, _PIECE_ELEMENTS)


def _pool_bound(job: Job, inputs: Mapping[str, Array], accumulator: DType) -> Array:
    def of_block(exact: Array, size: Array) -> Array:
        interval = _stored(job, exact, exact, size, accumulator)
        if job.op is Op.POOL_FWD:  # the sum may overflow before it is divided
            undivided = size * math.prod(job.filter) * (1 + _growth(job, accumulator))
            interval = interval._replace(unbounded=interval.unbounded | (undivided > largest(accumulator)))
        return _width(job, interval)

    size = pool_sums(job, {**inputs, **_operand_sizes(job, inputs)}, np.float64)
    return blockwise(of_block, pool_sums(job, inputs, np.float64), size, out=size)


def _operand_sizes(job: Job, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """In float32, which holds the magnitude of every operand, -128 included."""
    return {
        spec.name: blockwise(lambda block: _finite_size(block.astype(np.float32, copy=False)), inputs[spec.name])
        for spec in job.operands
    }


def _width(job: Job, interval: _Interval) -> Array:
    low, high = (np.maximum(end, 0) if job.relu else end for end in (interval.low, interval.high))
    # Ends that are the same infinity, or NaN, leave no freedom.
    return np.where(interval.unbounded, np.inf, np.where(high > low, high - low, 0))


def _conv_interval(job: Job, piece: Job, inputs: Mapping[str, Array], accumulator: DType) -> _Interval:
    """Follow the interval of a piece of the job through each epilogue: one in all, or one for each serial part."""
    shape, sizes = piece.result.shape, _operand_sizes(piece, inputs)
    low = high = job.beta * inputs["prior"].astype(np.float64) if "prior" in inputs else np.zeros(shape)
    added = _finite_size(low)
    if job.bias:
        bias = along_channels(inputs["bias"].astype(np.float64), len(shape))
        low = high = low + bias
        added = added + _finite_size(bias)
    unbounded = np.zeros(shape, bool)
    for part in job.parts if job.split_k_mode == "serial" else [range(split_axis_length(job))]:
        scaled, size = job.alpha * conv_sums(piece, inputs, part, wide=True), conv_sums(piece, sizes, part, wide=True)
        low, high, overflows = _stored(job, low + scaled, high + scaled, abs(job.alpha) * size + added, accumulator)
        unbounded |= overflows | (size * (1 + _growth(job, accumulator)) > largest(accumulator))
        unbounded |= np.isinf(high - low)
        added = np.maximum(_finite_size(low), _finite_size(high))
    return _Interval(low, high, unbounded)


def _stored(job: Job, low: Array, high: Array, size: Array, accumulator: DType) -> _Interval:
    """Widen exact limits by the error of terms whose magnitudes add up to `size`, and convert them."""
    growth = _growth(job, accumulator)
    # A product that underflows loses up to one subnormal step, however small it is.
    underflow = (sum_length(job) + _OTHER_ROUNDINGS) * float(float_info(accumulator).smallest_subnormal)
    error = growth * size + (1 + growth) * max(1, abs(job.alpha)) * underflow
    low, high = (convert(end, job.out_dtype).astype(np.float64) for end in (low - error, high + error))
    return _Interval(low, high, size + error > largest(accumulator))


def _growth(job: Job, accumulator: DType) -> float:
    """(1 + u)^n - 1, capped far above the point where every sum counts as overflowing."""
    unit = float(float_info(accumulator).eps) / 2
    return math.expm1(min(400, (sum_length(job) + _OTHER_ROUNDINGS) * math.log1p(unit)))


def _finite_size(values: Array) -> Array:
    """Magnitudes without infinities and NaNs, which give the same result in any order."""
    return np.where(np.isfinite(values), np.abs(values), 0)
