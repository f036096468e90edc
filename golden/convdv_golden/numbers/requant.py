"""Requantisation: from integer sums to narrow results, exactly."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from convdv_golden.errors import JobError, located
from convdv_golden.values import INT32_MAX, INT32_MIN, read_name

from .blocks import along_channels, blockwise
from .formats import Array, DType, IntFormat, read_type

Rounding = Literal["floor", "toward_zero", "half_up", "half_away", "half_even"]
Requant = Literal["float", Rounding, "double"]
Overflow = Literal["saturate", "wrap"]

MAX_SHIFT = 62
_MOST_IN_INT64 = 1 << 62  # past this, int64 gives way to Python's integers
_WIDEST_IN_INT64 = 60  # bits of a result, which leave room for its zero point and for wrapping
_FIRST_SHIFT = 31  # the first shift of the rule `double`
_HUGE = 2.0**100  # stands for infinity, which clamps and wraps as every float32 near it does
_INTEGER_PARAMETERS = {"multiplier": (INT32_MIN, INT32_MAX), "shift": (0, MAX_SHIFT)}


@np.errstate(all="ignore")
def requantise(
    sums: ArrayLike,
    out_dtype: DType | str,
    requant: Requant,
    *,
    scale: ArrayLike = 1,
    multiplier: ArrayLike = 1,
    shift: ArrayLike = 0,
    relu: bool = False,
    out_zero: int = 0,
    overflow: Overflow = "saturate",
    clamp: Sequence[int] | None = None,
) -> Array:
    """Scale and round integer sums, clamp at zero with `relu`, add `out_zero`, and clamp or wrap to `out_dtype`.

    Args:
        sums: Integers, with channels along axis 1.
        out_dtype: The integer type of the result.
        requant: The rule, as the job key of this name gives it.
        scale: The factor of the rule "float": a number, or a vector with an entry for each channel.
        multiplier: The factor of the other rules, likewise.
        shift: The power of two that the other rules divide by, likewise.
        relu: Whether negative values become 0, before `out_zero` is added.
        out_zero: The result's zero point.
        overflow: Whether the result saturates or wraps.
        clamp: The lowest and highest result, if not those of its type.

    Returns:
        The result as a device stores it.
    """
    with located("requant"):
        rule: Requant = read_name(get_args(Requant), requant)
    with located("overflow"):
        wraps = read_name(get_args(Overflow), overflow) == "wrap"
    with located("out_dtype"):
        out_format = read_type(out_dtype).number_format
    totals = np.asarray(sums)
    if totals.dtype.kind not in "iu" or not isinstance(out_format, IntFormat):
        raise JobError(f"requantise takes integers and gives integers, not {totals.dtype} and {out_format.name}")
    check_result_keys(out_format, out_zero, clamp, wraps)
    low, high = (out_format.low, out_format.high) if clamp is None else map(int, clamp)
    given = {"scale": np.asarray(scale, np.float32)} if rule == "float" else {"multiplier": multiplier, "shift": shift}
    parameters = [_broadcastable(name, np.asarray(values), totals.shape) for name, values in given.items()]

    def finish(block: Array, *factors: Array) -> Array:
        values = _by_float(block, *factors) if rule == "float" else _by_integers(block, rule, *factors)
        if out_format.bits > _WIDEST_IN_INT64:
            values = values.astype(object)
        if relu:
            values = np.maximum(values, 0)
        values = values + int(out_zero)
        values = (values - low) % (1 << out_format.bits) + low if wraps else np.clip(values, low, high)
        return np.asarray(values.astype(out_format.holder))

    return blockwise(finish, np.atleast_1d(totals), *parameters).reshape(totals.shape)


def largest_magnitude(values: Array) -> int:
    """Return the largest magnitude among whole numbers, or 0 if there are none."""
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


def wrapped(sums: Array, bits: int) -> Array:
    """Return what a signed accumulator of so many bits holds: int32, or int64 past 32 bits."""
    held: Array = sums.astype(np.int32 if bits <= 32 else np.int64, copy=False)
    spare_bits = 8 * held.itemsize - bits
    return (held << spare_bits) >> spare_bits if spare_bits else held


def divided(values: Array, divisor: Array, rule: Rounding) -> Array:
    """Return the exact quotient by a positive divisor, rounded by the rule."""
    floor = values // divisor
    if rule == "floor":
        return np.asarray(floor)
    twice_rest = 2 * (values - floor * divisor)
    is_tie = twice_rest == divisor
    if rule == "toward_zero":
        rises = (twice_rest > 0) & (values < 0)
    elif rule == "half_up":
        rises = twice_rest >= divisor
    elif rule == "half_away":
        rises = (twice_rest > divisor) | (is_tie & (values > 0))
    else:
        rises = (twice_rest > divisor) | (is_tie & (floor & 1 == 1))
    return np.asarray(floor + rises)


def clamped(values: Array, dtype: DType, clamp: Sequence[int]) -> Array:
    """Round floats that hold the zero point already to nearest even, and clamp them."""
    whole = _nearest(values)
    if dtype.size == np.dtype(np.int64).itemsize:  # the ends of uint64 do not fit int64
        whole = whole.astype(object)
    low, high = clamp
    return np.asarray(np.clip(whole, low, high).astype(dtype.holder))


def check_parameter(name: str, values: Array) -> None:
    """Refuse a `scale`, `multiplier` or `shift` that no job could have."""
    if name == "scale":
        finite = np.isfinite(values)
        if not finite.all():
            raise JobError(f"must be finite in float32, not {values[~finite][0]}")
        return
    low, high = _INTEGER_PARAMETERS[name]
    wrong = (values < low) | (values > high)
    if values.dtype.kind not in "iu":
        wrong |= values % 1 != 0
    if wrong.any():
        raise JobError(f"must be a whole number from {low:,} to {high:,}, not {values[wrong][0]}")


def check_result_keys(out_format: IntFormat, out_zero: int, clamp: Sequence[int] | None, wraps: bool = False) -> None:
    """Refuse an `out_zero` or a `clamp` that does not suit the result's format."""
    check_within("out_zero", out_zero, out_format)
    if clamp is None:
        return
    if wraps:
        raise JobError('clamp: cannot stand beside overflow = "wrap"')
    for end in clamp:
        check_within("clamp", end, out_format)
    if clamp[0] > clamp[1]:
        raise JobError(f"clamp: must be [low, high], and {list(clamp)} is reversed")


def check_within(name: str, value: int, int_format: IntFormat) -> None:
    """Refuse a value of the key `name` that the format cannot hold."""
    if not int_format.low <= value <= int_format.high:
        raise JobError(
            f"{name}: {value} lies outside {int_format.name}, which holds {int_format.low:,} to {int_format.high:,}"
        )


def _broadcastable(name: str, values: Array, shape: tuple[int, ...]) -> Array:
    """Check a parameter, and shape it so that it broadcasts along axis 1 of sums of this shape."""
    with located(name):
        check_parameter(name, values.reshape(-1))
        if values.ndim and (len(shape) < 2 or values.shape != shape[1:2]):
            raise JobError(f"has shape {list(values.shape)}, which is not that of axis 1 of sums {list(shape)}")
    return along_channels(values if name == "scale" else values.astype(np.int64), len(shape))


def _by_float(sums: Array, scale: Array) -> Array:
    return _nearest(sums.astype(np.float32) * scale)


def _nearest(values: Array) -> Array:
    """Round floats to nearest even: to int64, or to Python's integers if one is too large for that."""
    whole = np.clip(np.rint(values), -_HUGE, _HUGE)
    if largest_magnitude(whole) <= _MOST_IN_INT64:
        return np.asarray(whole.astype(np.int64))
    return np.asarray(np.frompyfunc(int, 1, 1)(whole))


def _by_integers(sums: Array, rule: Requant, multiplier: Array, shift: Array) -> Array:
    assert rule != "float"
    largest_product = largest_magnitude(sums) * max(1, largest_magnitude(multiplier))
    integer = np.int64 if largest_product <= _MOST_IN_INT64 else object
    products = sums.astype(integer) * multiplier.astype(integer)

    def shifted(values: Array, places: Array, rounding: Rounding) -> Array:
        return divided(values, (1 << places).astype(integer), rounding)

    if rule == "double":
        first_shift = np.minimum(shift, _FIRST_SHIFT)
        return shifted(shifted(products, first_shift, "half_up"), shift - first_shift, "half_away")
    return shifted(products, shift, rule)
