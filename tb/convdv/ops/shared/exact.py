"""Whole numbers whose sums are exact in any order, for devices that add floats in an order of their own."""

import math

import numpy as np

from convdv.stimulus.corner_values import float_format
from convdv.stimulus.draws import Array, Inputs
from convdv_golden import DType, Job, TensorSpec, convert, exact_sums, random_inputs

_ONE_SIGN_SHARE = 0.25  # the share of jobs, whose sums then grow as far as the accumulator allows
_WIDE_SHARE = 0.3  # the share of jobs, which fill the accumulator even if the result's type has fewer bits
# The fewest bits that the others fill, where the accumulator has them; fewer would leave long sums nearly empty.
_LEAST_BITS = 8
_HEADROOM = 4  # the factor by which sums stay smaller where more is done to them
_THINNINGS = 8
_KEPT_SHARE = 0.7  # the share of the terms, in each thinning
_ENOUGH_EXACT = 0.9  # a share of the sums


def exact_inputs(
    job: Job,
    accumulator: DType,
    rng: np.random.Generator,
    *,
    can_be_exact: bool,
    has_epilogue: bool = False,
    is_negated: bool = False,
) -> Inputs:
    """Return inputs whose sums `accumulator` holds exactly. The longer a sum, the smaller and sparser its terms.

    Args:
        job: A job that adds floats.
        accumulator: The type in which the device adds.
        rng: The source of the values.
        can_be_exact: False if a scale or a divisor rounds the sums anyway. They then have few terms of one sign, so
            that their bound hides none of them.
        has_epilogue: Whether the sums are scaled or added to, which needs room.
        is_negated: Whether sums of one sign are to be negative.
    """
    inputs = random_inputs(job, rng)
    plain = job.plain
    if can_be_exact:
        room = _room(accumulator, plain.result.dtype, rng) / (_HEADROOM if has_epilogue else 1)
    else:
        room = math.sqrt(2 ** _precision(accumulator)) / _HEADROOM
    is_signed = can_be_exact and rng.random() >= _ONE_SIGN_SHARE
    term = room / max(1, plain.sum_length)
    for spec in plain.operands:
        inputs[spec.name] = _whole_numbers(spec, term ** (1 / len(plain.operands)), is_signed, rng)
    for name in ("bias", "prior"):
        if name in plain.inputs:
            inputs[name] = _whole_numbers(plain.inputs[name], math.sqrt(room) / 2, is_signed, rng)
    sparse = plain.operands[0].name
    inputs[sparse] = _thinned(-inputs[sparse] if is_negated else inputs[sparse], term, rng)
    if can_be_exact:
        for _ in range(_THINNINGS):
            if exact_sums(job, inputs, accumulator).mean() > _ENOUGH_EXACT:
                break
            inputs[sparse] = _thinned(inputs[sparse], _KEPT_SHARE, rng)
    return inputs


def _precision(dtype: DType) -> int:
    return int(float_format(dtype).info.nmant) + 1


def _room(accumulator: DType, result: DType, rng: np.random.Generator) -> float:
    """Return how much the magnitudes of one sum's terms may add up to."""
    bits = _precision(accumulator)
    if rng.random() >= _WIDE_SHARE:
        bits = min(bits, max(_precision(result), _LEAST_BITS))
    return float(min(2.0**bits, accumulator.number_format.high, result.number_format.high))


def _whole_numbers(spec: TensorSpec, most: float, is_signed: bool, rng: np.random.Generator) -> Array:
    """Return values from 1 up to `most` in magnitude. None is 0, so that each term shows in its sum."""
    top = int(max(1, min(most, 2 ** _precision(spec.dtype), spec.dtype.number_format.high)))
    values = rng.integers(1, top, spec.shape, np.int32, endpoint=True).astype(np.float32)
    if is_signed:
        values[rng.random(spec.shape, np.float32) < 0.5] *= -1
    return convert(values, spec.dtype)


def _thinned(values: Array, kept_share: float, rng: np.random.Generator) -> Array:
    return np.where(rng.random(values.shape, np.float32) < kept_share, values, np.float32(0))
