"""The exponents that floats are given. An adder needs all of them, and a result's rounding mostly the usual ones."""

import numpy as np

from convdv.stimulus.corner_values import float_format
from convdv.stimulus.draws import Array, ArrayShape, weighted
from convdv_golden import DType

_MIDDLING_EXPONENTS = (-2, 9)


def sum_exponents(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return exponents for sums of a type: any, those near 1, the two ends, and each that only a subnormal has."""
    info = float_format(dtype).info
    kinds = [
        (2, rng.integers(info.minexp, info.maxexp, shape)),
        (2, rng.integers(-2, 3, shape)),
        (1, np.full(shape, info.maxexp - 1)),
        (1, np.full(shape, info.minexp)),
        (2, info.minexp - rng.integers(info.nmant + 1, size=shape)),
    ]
    return weighted(kinds, rng)


def result_exponents(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return exponents of results: mostly middling ones, else the greatest, and those of subnormals."""
    info = float_format(dtype).info
    middling = np.minimum(rng.integers(*_MIDDLING_EXPONENTS, shape), info.maxexp - 2)
    greatest = np.full(shape, info.maxexp - 1)
    lowest = info.minexp - rng.integers(2, size=shape)
    return weighted([(6, middling), (2, greatest), (1, lowest)], rng)
