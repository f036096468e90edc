"""The epilogue: from raw sums to stored results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .blocks import blockwise
from .errors import JobError, located
from .formats import Array, DType, convert
from .keys import Key
from .schema import read_integer, shown

SCALE_KEYS = {"alpha": Key.number(default=1), "beta": Key.number(default=0)}


def resolved_scales(keys: Mapping[str, Any], out_dtype: DType) -> dict[str, float]:
    """`alpha` and `beta` in the type of the epilogue. A beta of -0 is a beta of 0."""
    return {"alpha": _scale("alpha", keys["alpha"], out_dtype), "beta": _scale("beta", keys["beta"], out_dtype) + 0}


def _scale(name: str, value: float, out_dtype: DType) -> float:
    if not out_dtype.epilogue_type.is_float:
        with located(f"{name} (an int32, since out_dtype is)"):
            return read_integer(-(2**31), 2**31 - 1, value)
    with located(name):
        return float32_of(value)


def float32_of(value: float) -> float:
    # From here up, a number rounds to float32's infinity.
    if abs(value) >= 2**128 - 2**103:
        raise JobError(f"must be finite in float32, and {shown(value)} is not")
    with np.errstate(all="ignore"):
        return float(np.float32(value))


@np.errstate(all="ignore")
def blend(values: Array, alpha: float, beta: float, prior: Array | None, working: DType) -> Array:
    """`alpha * values + beta * prior` in int32 or float32, rounding after each operation."""
    number = working.holder.type
    blended = values.astype(number)
    blended *= number(alpha)
    if beta == 0:
        blended += number(0)  # turns -0 into +0, as the absent prior does
    elif prior is None:
        raise ValueError("prior is needed when beta is not 0")
    else:
        blended += number(beta) * prior.astype(number, copy=False)
    return blended


@np.errstate(all="ignore")
def epilogue(
    sums: Array,
    out_dtype: DType,
    *,
    alpha: float = 1,
    beta: float = 0,
    prior: Array | None = None,
    bias: Array | None = None,
    relu: bool = False,
) -> Array:
    """Scale, blend with `prior`, add a bias along axis 1, clamp at zero, and convert to `out_dtype`.

    For an int32 result all of it wraps in int32; otherwise it is float32.
    """
    working = DType(out_dtype).epilogue_type

    def finish(sums: Array, prior: Array | None, bias: Array | None) -> Array:
        values = blend(sums, alpha, beta, prior, working)
        if bias is not None:
            values += bias.astype(values.dtype)
        if relu:
            values[values <= 0] = 0
        return values if out_dtype == working else convert(values, out_dtype)

    return blockwise(finish, sums, prior, None if bias is None else along_channels(bias, sums.ndim))


@np.errstate(all="ignore")
def sum_to_odd(a: ArrayLike, b: ArrayLike) -> Array:
    """a + b in float64. An inexact sum gets an odd last bit, so that rounding it again is like rounding once."""
    left, right = np.asarray(a, np.float64), np.asarray(b, np.float64)
    total = np.asarray(left + right)
    share = total - left
    lost = (left - (total - share)) + (right - share)
    moves = np.isfinite(total) & (lost != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, lost)), total)


def along_channels(bias: Array, ndim: int) -> Array:
    """A vector shaped to broadcast along axis 1."""
    return bias.reshape(-1, *[1] * (ndim - 2))
