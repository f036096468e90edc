"""Requantisation: from integer sums to narrow results, exactly."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from .blocks import blockwise
from .errors import JobError, located
from .formats import Array, DType, IntFormat
from .job import Overflow, Requant, Rounding
from .keys import RESULT_DTYPE, Key
from .scaling import along_channels

MAX_SHIFT = 62
_ROOM = 1 << 62  # past this, int64 gives way to Python's integers
_FIRST_SHIFT = 31  # of the rule `double`
_WHOLE_PARAMETERS = {"multiplier": (-(2**31), 2**31 - 1), "shift": (0, MAX_SHIFT)}


def magnitude(values: Array) -> int:
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


def wrapped(sums: Array, bits: int) -> Array:
    """What a signed accumulator of so many bits holds: int32, or int64 past 32 bits."""
    held: Array = sums.astype(np.int32 if bits <= 32 else np.int64, copy=False)
    spare = 8 * held.itemsize - bits
    return held << spare >> spare if spare else held


def divided(values: Array, divisor: Array, rule: Rounding) -> Array:
    """The exact quotient by a positive divisor, rounded."""
    below = values // divisor
    if rule == "floor":
        return np.asarray(below)
    twice_rest = 2 * (values - below * divisor)
    if rule == "toward_zero":
        return np.asarray(below + ((twice_rest > 0) & (values < 0)))
    tie_rises = True if rule == "half_up" else values > 0 if rule == "half_away" else below & 1 == 1
    return np.asarray(below + ((twice_rest > divisor) | ((twice_rest == divisor) & tie_rises)))


def check_parameter(name: str, values: Array) -> None:
    """Refuse a `scale`, `multiplier` or `shift` that no job could have."""
    if name == "scale":
        if not (finite := np.isfinite(values)).all():
            raise JobError(f"must be finite in float32, not {values[~finite][0]}")
        return
    low, high = _WHOLE_PARAMETERS[name]
    if (wrong := (values < low) | (values > high) | (values % 1 != 0)).any():
        raise JobError(f"must be a whole number from {low:,} to {high:,}, not {values[wrong][0]}")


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

    `scale`, `multiplier` and `shift` are numbers, or vectors along axis 1.
    """
    with located("requant"):
        rule = Key.choice(get_args(Requant)).read(requant)
    with located("overflow"):
        wraps = Key.choice(get_args(Overflow)).read(overflow) == "wrap"
    with located("out_dtype"):
        form = RESULT_DTYPE.read(out_dtype).number_format
    totals = np.asarray(sums)
    if totals.dtype.kind not in "iu" or not isinstance(form, IntFormat):
        raise JobError(f"requantise takes integers and gives integers, not {totals.dtype} and {form.name}")
    check_result_keys(form, out_zero, clamp, wraps)
    low, high = map(int, clamp) if clamp is not None else (form.low, form.high)
    given = {"scale": np.asarray(scale, np.float32)} if rule == "float" else {"multiplier": multiplier, "shift": shift}
    parameters = [_parameter(name, np.asarray(values), totals.shape) for name, values in given.items()]
    is_wide = form.bits > 60

    def finish(block: Array, *parameters: Array) -> Array:
        values = _by_float(block, *parameters) if rule == "float" else _by_integers(block, rule, *parameters)
        values = values.astype(object) if is_wide else values
        values = (np.maximum(values, 0) if relu else values) + int(out_zero)
        values = (values - form.low) % (1 << form.bits) + form.low if wraps else np.clip(values, low, high)
        return np.asarray(values.astype(form.holder))

    return blockwise(finish, np.atleast_1d(totals), *parameters).reshape(totals.shape)


def check_result_keys(form: IntFormat, out_zero: int, clamp: Sequence[int] | None, wraps: bool) -> None:
    check_within("out_zero", out_zero, form)
    if clamp is None:
        return
    if wraps:
        raise JobError('clamp: cannot stand beside overflow = "wrap"')
    for end in clamp:
        check_within("clamp", end, form)
    if clamp[0] > clamp[1]:
        raise JobError(f"clamp: must be [low, high], and {list(clamp)} is reversed")


def check_within(name: str, value: int, form: IntFormat) -> None:
    if not form.low <= value <= form.high:
        raise JobError(f"{name}: {value} lies outside {form.name}, which holds {form.low:,} to {form.high:,}")


def _parameter(name: str, values: Array, shape: tuple[int, ...]) -> Array:
    with located(name):
        check_parameter(name, values.reshape(-1))
        if values.ndim and (len(shape) < 2 or values.shape != shape[1:2]):
            raise JobError(f"has shape {list(values.shape)}, which is not that of axis 1 of sums {list(shape)}")
    return along_channels(values if name == "scale" else values.astype(np.int64), len(shape))


def clamped(values: Array, dtype: DType, clamp: Sequence[int]) -> Array:
    """Floats that hold the zero point already, rounded to nearest even and clamped."""
    whole, (low, high) = _nearest(values), clamp
    return np.asarray(np.clip(whole.astype(object) if dtype.size == 8 else whole, low, high).astype(dtype.holder))


def _by_float(sums: Array, scale: Array) -> Array:
    return _nearest(sums.astype(np.float32) * scale)


def _nearest(values: Array) -> Array:
    # An infinity clamps and wraps as every float32 near it does.
    whole = np.clip(np.rint(values), -(2.0**100), 2.0**100)
    return np.asarray(whole.astype(np.int64) if magnitude(whole) <= _ROOM else np.frompyfunc(int, 1, 1)(whole))


def _by_integers(sums: Array, rule: Requant, multiplier: Array, shift: Array) -> Array:
    kind = np.int64 if magnitude(sums) * max(1, magnitude(multiplier)) <= _ROOM else object
    products = sums.astype(kind) * multiplier.astype(kind)
    if rule == "double":
        first = np.minimum(shift, _FIRST_SHIFT)
        products, shift, rule = divided(products, (1 << first).astype(kind), "half_up"), shift - first, "half_away"
    assert rule != "float"
    return divided(products, (1 << shift).astype(kind), rule)
