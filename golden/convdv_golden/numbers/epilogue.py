"""The epilogue: from raw sums to stored results."""

import numpy as np

from .blocks import along_channels, blockwise
from .formats import Array, DType, convert


@np.errstate(all="ignore")
def blend(values: Array, alpha: float, beta: float, prior: Array | None, working: DType) -> Array:
    """Return `alpha * values + beta * prior` in int32 or float32, rounding after each operation."""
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

    Args:
        sums: The raw sums, with channels along axis 1.
        out_dtype: The type of the result.
        alpha: The scale of the sums.
        beta: The scale of `prior`.
        prior: What the result held before. It is needed unless `beta` is 0.
        bias: A vector with an entry for each channel.
        relu: Whether values of at most 0 become +0.

    Returns:
        The result as a device stores it.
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
