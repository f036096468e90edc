"""How far apart two correct results can be when their sums were added in different orders.

After n roundings of relative size u, a sum in any order is within ((1 + u)^n - 1) * sum |terms| of the
exact one. ReLU and conversion never reverse an order, so the ends of that interval, passed through
them, enclose every correct result. The bound is the distance between those ends.
Adding a zero rounds nothing, so n counts only the other terms.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .blocks import blockwise
from .formats import Array, DType, convert, float_info, largest
from .job import Job

# Besides the additions of a sum: the product, alpha or the reciprocal, two more additions, and two to
# spare for this module's own float64 arithmetic and its rounding to float32.
OTHER_ROUNDINGS = 6


class Interval(NamedTuple):
    """Every correct result lies from `low` to `high`, except where some order may overflow."""

    low: Array
    high: Array
    unbounded: Array


def operand_sizes(job: Job, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """In float32, which holds the magnitude of every operand."""
    return {
        spec.name: blockwise(lambda block: finite_size(block.astype(np.float32, copy=False)), inputs[spec.name])
        for spec in job.operands
    }


def operand_marks(job: Job, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Return 1 for each operand element that is not zero. A job's sums of these count its terms."""
    return {spec.name: (inputs[spec.name] != 0).astype(np.float32) for spec in job.operands}


def width(job: Job, interval: Interval) -> Array:
    low, high = (np.maximum(end, 0) if job.relu else end for end in (interval.low, interval.high))
    # Ends that are the same infinity, or NaN, leave no freedom.
    return np.where(interval.unbounded, np.inf, np.where(high > low, high - low, 0))


def stored(job: Job, low: Array, high: Array, size: Array, relative: Array, accumulator: DType) -> Interval:
    """Widen exact limits by the `relative` error of terms whose magnitudes add up to `size`, and convert them."""
    # A product that underflows loses up to one subnormal step, however small it is.
    underflow = (job.sum_length + OTHER_ROUNDINGS) * float(float_info(accumulator).smallest_subnormal)
    error = relative * size + (1 + relative) * max(1, abs(job.alpha)) * underflow
    low, high = (convert(end, job.out_dtype).astype(np.float64) for end in (low - error, high + error))
    return Interval(low, high, size + error > largest(accumulator))


def growth(terms: Array, accumulator: DType, truncates: bool = False) -> Array:
    """(1 + u)^n - 1, capped far above the point where every sum counts as overflowing."""
    unit = float(float_info(accumulator).eps) / (1 if truncates else 2)
    return np.asarray(np.expm1(np.minimum(400, (terms + np.float64(OTHER_ROUNDINGS)) * np.log1p(unit))))


def finite_size(values: Array) -> Array:
    """Magnitudes without infinities and NaNs, which give the same result in any order."""
    return np.where(np.isfinite(values), np.abs(values), 0)
