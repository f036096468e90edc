"""Whole numbers whose sums are exact in any order, for devices that add floats in an order of their own."""

import math

import numpy as np

from convdv.core.cases import Arrays
from convdv_golden import DType, Job, TensorSpec, convert, exact_sums, random_inputs

from .edges.corners import float_format
from .freedom import Freedom
from .scale_fit import Array

EXACT = "exact"
_EXACT_SCALES = (0, 0.5, 1, 2)
_ONE_SIGN_SHARE = 0.25  # of jobs, whose sums then grow as far as the accumulator allows
_WIDE_SHARE = 0.3  # of jobs, which fill the accumulator even if the result's type has fewer bits
_LEAST_BITS = 8  # that the others fill, where the accumulator has them; fewer would leave long sums nearly empty
_THINNINGS, _KEPT_SHARE = 8, 0.7


def adds_floats(job: Job) -> bool:
    """Return whether the job is a built-in one whose result depends on the order of a float sum."""
    return job.dtype.is_float and (job.is_conv or job.is_pool) and job.operation.adds_floats(job)


def with_exact_scales(job: Job, freedom: Freedom) -> Job:
    """Return the job with a power of two for each of `alpha` and `beta` that may change."""
    for key in ("alpha", "beta") if job.is_conv else ():
        scale = getattr(job.plain, key)
        if key not in freedom.fixed and abs(scale) not in _EXACT_SCALES:
            job = freedom.changed(job, {key: math.copysign(2 if abs(scale) > 1 else 0.5, scale)})
    return job


def exact_inputs(job: Job, rng: np.random.Generator, accumulator: DType) -> Arrays:
    """Return inputs whose sums `accumulator` holds exactly. The longer a sum, the smaller and sparser its terms.

    Where a scale or an average's divisor rules that out, the sums have few terms of one sign, so that their bound
    hides none of them.
    """
    inputs, plain = random_inputs(job, rng), job.plain
    can_be_exact = _has_exact_factors(plain)
    room = _room(plain, rng, accumulator) if can_be_exact else math.sqrt(2 ** _bits(accumulator)) / 4
    is_signed = can_be_exact and rng.random() >= _ONE_SIGN_SHARE
    term = room / max(1, plain.sum_length)
    for spec in plain.operands:
        inputs[spec.name] = _whole_numbers(spec, term ** (1 / len(plain.operands)), is_signed, rng)
    for name in ("bias", "prior"):
        if name in plain.inputs:
            inputs[name] = _whole_numbers(plain.inputs[name], math.sqrt(room) / 2, is_signed, rng)
    sparse = plain.operands[0].name
    if plain.is_conv and plain.relu and plain.alpha < 0:  # or sums of one sign would all become 0
        inputs[sparse] = -inputs[sparse]
    inputs[sparse] = _thinned(inputs[sparse], term, rng)
    for _ in range(_THINNINGS if can_be_exact else 0):
        if exact_sums(job, inputs, accumulator).mean() > 0.9:
            break
        inputs[sparse] = _thinned(inputs[sparse], _KEPT_SHARE, rng)
    return inputs


def _bits(dtype: DType) -> int:
    return int(float_format(dtype).info.nmant) + 1


def _has_exact_factors(job: Job) -> bool:
    if job.is_conv:
        return all(scale == 0 or abs(math.frexp(scale)[0]) == 0.5 for scale in (job.alpha, job.beta))
    has_one_divisor = (job.count_pad and not job.ceil_mode) or max(job.filter) <= 2
    return job.pool == "max" or (has_one_divisor and math.prod(job.filter).bit_count() == 1)


def _room(job: Job, rng: np.random.Generator, accumulator: DType) -> float:
    """Return how much the magnitudes of one sum's terms may add up to."""
    bits = _bits(accumulator)
    if rng.random() >= _WIDE_SHARE:
        bits = min(bits, max(_bits(job.out_dtype), _LEAST_BITS))
    room = min(2.0**bits, accumulator.number_format.high, job.out_dtype.number_format.high)
    has_epilogue = job.is_conv and (job.bias or job.beta or abs(job.alpha) != 1 or job.split_k > 1)
    return room / 4 if has_epilogue else room


def _whole_numbers(spec: TensorSpec, most: float, is_signed: bool, rng: np.random.Generator) -> Array:
    """Return values from 1 up to `most` in magnitude. None is 0, so that each term shows in its sum."""
    top = int(max(1, min(most, 2 ** _bits(spec.dtype), spec.dtype.number_format.high)))
    values = rng.integers(1, top, spec.shape, np.int32, endpoint=True).astype(np.float32)
    if is_signed:
        values[rng.random(spec.shape, np.float32) < 0.5] *= -1
    return convert(values, spec.dtype)


def _thinned(values: Array, kept_share: float, rng: np.random.Generator) -> Array:
    return np.where(rng.random(values.shape, np.float32) < kept_share, values, np.float32(0))
