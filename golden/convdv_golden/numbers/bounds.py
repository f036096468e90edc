"""How far apart two correct results can be when their sums were added in different orders.

After n roundings of relative size u, a sum in any order is within ((1 + u)^n - 1) * sum |terms| of the
exact one. ReLU and conversion never reverse an order, so the ends of that interval, passed through
them, enclose every correct result. The bound is the distance between those ends.
Adding a zero rounds nothing, so n counts only the other terms.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .blocks import BLOCK_ELEMENTS, boxes
from .formats import FLOAT64_DIGITS, Array, DType, float_info, largest

# Besides the additions of a sum: the product, alpha or the reciprocal, two more additions, and two to
# spare for this module's own float64 arithmetic and its rounding to float32.
OTHER_ROUNDINGS = 6
_LARGEST_LOG_GROWTH = 400  # far above the point where every sum counts as overflowing, and finite in float64


class Interval(NamedTuple):
    """Encloses every correct result from `low` to `high`, except where some order may overflow."""

    low: Array
    high: Array
    unbounded: Array

    def width(self, relu: bool = False) -> Array:
        """Return the distance between the ends, after a ReLU if there is one."""
        low = np.maximum(self.low, 0) if relu else self.low
        high = np.maximum(self.high, 0) if relu else self.high
        # Ends that are the same infinity, or NaN, allow only that value.
        return np.where(self.unbounded, np.inf, np.where(high > low, high - low, 0))


def relative_error(terms: Array, accumulator: DType, truncates: bool = False) -> Array:
    """Return (1 + u)^n - 1 for sums of so many terms. Truncation may lose a whole last place, and rounding half."""
    unit = float(float_info(accumulator).eps) / (1 if truncates else 2)
    log_growth = (terms + np.float64(OTHER_ROUNDINGS)) * np.log1p(unit)
    return np.asarray(np.expm1(np.minimum(_LARGEST_LOG_GROWTH, log_growth)))


def finite_magnitude(values: Array) -> Array:
    """Return magnitudes, with 0 for infinities and NaNs, which give the same result in any order."""
    return np.where(np.isfinite(values), np.abs(values), 0)


def common_unit(values: ArrayLike) -> float:
    """Return the largest power of two that divides every finite value. It is infinite if all are zero."""
    array = np.atleast_1d(values)
    unit = math.inf
    for box in boxes(array.shape, BLOCK_ELEMENTS):
        magnitudes = finite_magnitude(array[box]).astype(np.float64)
        fraction, exponent = np.frexp(magnitudes[magnitudes > 0])
        digits = np.ldexp(fraction, FLOAT64_DIGITS).astype(np.int64)
        lowest_bit = (digits & -digits).astype(np.float64)
        unit = min(unit, float(np.ldexp(lowest_bit, exponent - FLOAT64_DIGITS).min(initial=math.inf)))
    return unit


def countable_units(accumulator: DType) -> float:
    """Return the number up to which a float type holds every whole number."""
    return float(2 ** (float_info(accumulator).nmant + 1))


def adds_exactly(magnitude: Array, unit: float | Array, accumulator: DType) -> Array:
    """Return where no order can round a sum of multiples of `unit`, whose magnitudes add up to `magnitude`.

    Subnormals do not count as exact, since a device may flush them.
    """
    is_normal = unit >= float(float_info(accumulator).smallest_normal)
    limit = np.minimum(unit * countable_units(accumulator), largest(accumulator))
    return np.asarray((magnitude == 0) | (is_normal & (magnitude <= limit)))
