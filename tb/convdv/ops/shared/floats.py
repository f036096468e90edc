"""Float sums on the result type's rounding ties and at its limit."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from convdv.core.chance import one_of
from convdv.stimulus.corner_values import corner_floats, float_format
from convdv.stimulus.draws import Array, Inputs, cheapest, filled, mixed, signs, stock_size, weighted
from convdv_golden import DType, Job, convert

from .counterparts import counterparts, finite
from .exponents import result_exponents

FloatAim = Literal["corner values", "kindred terms", "steered sums"]
"""Corner values are for multipliers, kindred terms for adders, and steered sums for the result's rounding."""

SUM_FRACTION_BITS = 23
PAIR_TRIES = 8
_CORNERS_SHARE = 0.6  # the share of the pairs, which begin with a corner value in place of a steered one
_LEAST_WEIGHT_SCALE = 2.0**-6
_PLACES_BEYOND = [0.5, 0.5, 0.5, 0.5, 0.5, 0, 1]  # mostly a tie, and else one of its two neighbours


def float_pairs(dtype: DType, weights: Sequence[float], count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return pairs whose weighted sum is on an edge of the type or as near as it comes, among other pairs."""
    exponents = np.broadcast_to(result_exponents(dtype, (count,), rng), (PAIR_TRIES, count))
    targets = float_edges(dtype, dtype, exponents, rng)
    terms = terms_for(targets, np.array(weights, np.float64), dtype)
    errors = np.abs((terms * np.array(weights)).sum(axis=-1) - targets)
    corners = corner_floats(dtype, (count,), rng)
    related = finite(counterparts(corners * np.float64(weights[0]), dtype, rng) / (weights[1] or 1), dtype)
    is_corner = rng.random(count) < _CORNERS_SHARE
    first = np.where(is_corner, corners, cheapest(terms[..., 0], errors))
    second = mixed([related, related, corner_floats(dtype, (count,), rng)], rng)
    return first, np.where(is_corner, second, cheapest(terms[..., 1], errors))


def float_aim(rng: np.random.Generator) -> FloatAim:
    """Draw what the floats of a job with sums are for."""
    aims: Sequence[FloatAim] = get_args(FloatAim)
    return one_of(aims, rng)


def ordinary_floats(job: Job, rng: np.random.Generator, weights: str | None = None) -> Inputs:
    """Return normal values. Those of the input named `weights` are smaller, to keep the sums near 1."""
    inputs = {}
    for name, spec in job.inputs.items():
        scale = max(job.sum_length**-0.5, _LEAST_WEIGHT_SCALE) if name == weights else 1
        stock = convert(rng.normal(0, scale, stock_size(spec.shape)), spec.dtype)
        inputs[name] = filled(stock, spec.shape, rng)
    return inputs


def float_edges(result: DType, operand: DType, exponents: Array, rng: np.random.Generator) -> Array:
    """Return float64 values of those exponents on a tie of the result's type, or one lone bit beside it."""
    form = float_format(result)
    shape = exponents.shape
    fraction_bits = form.info.nmant
    # The values are counted in the result's last places.
    place = np.ldexp(1.0, np.maximum(exponents, form.info.minexp) - fraction_bits)
    first = np.where(exponents < form.info.minexp, 0, 1 << fraction_bits)
    last = np.minimum(first + (1 << fraction_bits) - 1, np.floor(form.high / place))
    anywhere = first + np.floor(rng.random(shape) * (last + 1 - first))
    # Above the last value of an exponent, rounding carries, and at the greatest exponent it overflows.
    wholes = weighted([(4, anywhere), (3, last), (1, first)], rng)
    if result is DType.FLOAT32:  # the lone bit must fit in the term that holds the half
        deepest = max(1, int(float_format(operand).info.nmant))
    else:
        deepest = max(1, SUM_FRACTION_BITS - fraction_bits)
    lone_bit = np.ldexp(1.0, -mixed([np.full(shape, deepest), rng.integers(1, deepest + 1, shape)], rng))
    beyond = rng.choice(_PLACES_BEYOND, shape)
    return np.asarray(signs(shape, rng) * (wholes + beyond + lone_bit * rng.integers(-1, 2, shape)) * place)


def terms_for(targets: Array, weights: Array, dtype: DType) -> Array:
    """Return finite values, along a new last axis, whose weighted sum comes as near to each target as they can."""
    form = float_format(dtype)
    terms = []
    for weight in np.moveaxis(weights, -1, 0):
        wanted = np.where(weight == 0, 0, targets / weight)
        terms.append(convert(np.clip(wanted, form.low, form.high), dtype))
        targets = targets - terms[-1].astype(np.float64) * weight
    return np.stack(terms, axis=-1)
