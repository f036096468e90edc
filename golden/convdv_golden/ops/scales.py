"""The keys `alpha` and `beta`, which scale a result and what its memory held before."""

from typing import Annotated

import numpy as np

from convdv_golden.errors import located
from convdv_golden.jobs.keys import Key, KeyValues
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, DType
from convdv_golden.values import INT32_MAX, INT32_MIN, read_float32, read_integer

AlphaKey = Annotated[float, Key.number(default=1)]
BetaKey = Annotated[float, Key.number(default=0)]


def resolved_scales(keys: KeyValues, out_dtype: DType) -> dict[str, float]:
    """Return `alpha` and `beta` in the type of the epilogue."""
    alpha = _read_scale("alpha", keys["alpha"], out_dtype)
    beta = _read_scale("beta", keys["beta"], out_dtype)
    return {"alpha": alpha, "beta": beta + 0}  # which turns -0 into 0


def _read_scale(name: str, value: float, out_dtype: DType) -> float:
    if not out_dtype.epilogue_type.is_float:
        with located(f"{name} (an int32, since out_dtype is)"):
            return read_integer(INT32_MIN, INT32_MAX, value)
    with located(name):
        return read_float32(value)


def blend_with(floats: Floats, values: Array, alpha: float, beta: float, prior: Array | None) -> Array:
    """Return `alpha * values + beta * prior` in a device's own arithmetic. A scale of 1 takes no multiplier."""

    def scaled(scale: float, array: Array) -> Array:
        return array if scale == 1 else floats.multiply(floats.read(np.array(scale), DType.FLOAT32), array)

    return floats.add(scaled(alpha, values), 0 if prior is None else scaled(beta, prior))
