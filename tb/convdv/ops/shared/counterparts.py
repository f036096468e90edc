"""Floats that are made for each other, since an adder's rare paths depend on how its two operands are related."""

import numpy as np

from convdv.stimulus.corner_values import corner_floats, corner_significands, float_format
from convdv.stimulus.draws import Array, ArrayShape, mixed, signs, weighted
from convdv_golden import DType, convert

_ADDER = DType.FLOAT32  # the type in which the sums are made
_GUARD_BITS = 3  # so far below the last place of a sum, an addend still does more than set the sticky bit


def counterparts(values: Array, dtype: DType, rng: np.random.Generator) -> Array:
    """Return for each value an addend that cancels it to some depth, lies some bits below it, or makes a tie of it.

    The addends are float64, and are meant to be rounded to `dtype`. A zero, an infinity or a NaN gets a corner value.
    """
    is_ordinary = np.isfinite(values) & (values != 0)
    sizes = np.where(is_ordinary, np.abs(values), 1).astype(np.float64)
    kinds = [(3, _nearly_equal(sizes, dtype, rng)), (2, _smaller(sizes, dtype, rng)), (3, _tying(sizes, rng))]
    return np.where(is_ordinary, signs(sizes.shape, rng) * weighted(kinds, rng), corner_floats(dtype, sizes.shape, rng))


def kindred_floats(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return one value from 1 to 2, of either sign, among its counterparts. Any two then likely suit each other."""
    stems = np.full(shape, corner_significands(dtype, (), rng))
    return weighted([(1, stems * signs(shape, rng)), (3, counterparts(stems, dtype, rng))], rng)


def finite(values: Array, dtype: DType) -> Array:
    """Return the nearest values of a type, without overflow."""
    form = float_format(dtype)
    return convert(np.where(np.isinf(values), values, np.clip(values, form.low, form.high)), dtype)


def _last_places(sizes: Array, dtype: DType) -> Array:
    info = float_format(dtype).info
    _, exponents = np.frexp(sizes)
    return np.asarray(np.ldexp(1.0, np.maximum(exponents - 1, info.minexp) - info.nmant))


def _low_bits(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return whole numbers of any length that a fraction has room for: zero, a lone bit, or any bits."""
    lone_bit = 1 << rng.integers(float_format(dtype).info.nmant + 1, size=shape)
    return weighted([(1, np.zeros(shape)), (3, lone_bit), (3, rng.integers(lone_bit, 2 * lone_bit))], rng)


def _nearly_equal(sizes: Array, dtype: DType, rng: np.random.Generator) -> Array:
    return np.asarray(sizes + signs(sizes.shape, rng) * _low_bits(dtype, sizes.shape, rng) * _last_places(sizes, dtype))


def _smaller(sizes: Array, dtype: DType, rng: np.random.Generator) -> Array:
    _, exponents = np.frexp(sizes)
    gaps = rng.integers(1, float_format(_ADDER).info.nmant + _GUARD_BITS + 2, sizes.shape)
    return np.asarray(np.ldexp(corner_significands(dtype, sizes.shape, rng), exponents - 1 - gaps))


def _tying(sizes: Array, rng: np.random.Generator) -> Array:
    """Return half a last place, or a lone bit more or less, after whole places that may fill the fraction with ones."""
    shape = sizes.shape
    places = _last_places(sizes, _ADDER)
    _, exponents = np.frexp(sizes)
    to_all_ones = np.floor((np.ldexp(1.0, exponents) - sizes) / places) - 1
    wholes = mixed([np.zeros(shape), np.zeros(shape), _low_bits(_ADDER, shape, rng), to_all_ones], rng)
    lone_bit = np.ldexp(0.5, -rng.integers(1, float_format(_ADDER).info.nmant + 2, shape))
    return np.asarray((wholes + 0.5 + lone_bit * rng.choice([-1, 0, 1, 1], shape)) * places)
