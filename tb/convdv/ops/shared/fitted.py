"""Random data for sums of integers, with scales that keep most results between the clamps.

Throughout, `zeros` has the zero point of each of a job's operands.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.stimulus.draws import Array, Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import FULL_SCALE, Keys
from convdv_golden import DType, Job, compute, random_inputs

from .scales import Scales, channel_factors
from .support import SummingJob, SummingJobT

TIES = "ties"  # the golden model's style of data whose results lie halfway between two values
FEW_BITS = [1, 1, 0.75]  # times a power of two, these are the factors that give ties
_MOST_FITTED = 32  # channels; each further one takes the scale of any of these
_UNFITTED_SHARE = 0.12  # the share of jobs, which keep whatever scale they drew
_NEGATIVE_SHARE = 0.1  # the share of the factors
_MEDIAN_SHARE = 1 / 6  # the share of the results' range: about one in twenty then saturates
_SPREAD_OCTAVES = (-1, 0.5)  # by how much a factor may differ from the one that gives that
_QUIETENINGS = 4
_MOST_EXCESS = 1.5  # times that median, above which the data is made smaller

# The chances that an operand of full-scale data takes the end of its type that is further from its zero point.
_FAR_SOURCE_SHARE = 0.75
_FAR_FILTER_SHARE = 0.5
_FAR_BONUS = 0.4  # where the nearer end is the zero point, and would empty the sum
_NOISY_SHARE = 0.5  # the share of the full-scale jobs, whose source has random lowest bits


class Fit(NamedTuple):
    """Describes the results of a job whose scales have been fitted."""

    sums: Array  # [channels, positions], without a bias
    factors: Array  # by channel


def first_inputs(job: Job, style: str, is_requantised: bool, rng: np.random.Generator) -> Inputs:
    """Return inputs in a style, or normal ones where the style is brought about afterwards."""
    comes_later = style == FULL_SCALE or (is_requantised and style == TIES)
    return random_inputs(job, rng, "normal" if comes_later else style)


def keeps_its_scale(style: str, per_channel: bool, rng: np.random.Generator) -> bool:
    """Draw whether a requantised job keeps the extreme scale that it has, which saturates, wraps or vanishes."""
    return style not in (FULL_SCALE, TIES) and not per_channel and rng.random() < _UNFITTED_SHARE


def clamp_span(clamp: tuple[int, int] | None) -> float:
    """Return the width of the range of a requantised job's results."""
    assert clamp
    low, high = clamp
    return float(max(1, high - low))


def full_scale_operands(job: Job, zeros: Sequence[int], rng: np.random.Generator, filter_axis: int = 0) -> Inputs:
    """Return operands with which the terms of each sum have one sign and the largest size.

    The filters, which lie along `filter_axis` of a second operand, differ, so that both signs come in one job.
    """
    inputs = {}
    for number, (spec, zero) in enumerate(zip(job.operands, zeros, strict=True)):
        form = spec.dtype.int_format
        near, far = sorted((form.low, form.high), key=lambda end: abs(end - zero))
        shape = [1] * len(spec.shape)
        far_share = _FAR_SOURCE_SHARE
        if number:
            shape[filter_axis] = spec.shape[filter_axis]
            far_share = _FAR_FILTER_SHARE
        if near == zero:
            far_share += _FAR_BONUS
        ends = np.where(rng.random(shape) < far_share, far, near)
        inputs[spec.name] = np.broadcast_to(ends.astype(form.holder), spec.shape).copy()
    if rng.random() < _NOISY_SHARE:  # or every position has the same result
        source = inputs[job.operands[0].name]
        source ^= rng.integers(2, size=source.shape, dtype=source.dtype)
    return inputs


def unscaled(job: SummingJobT) -> SummingJobT:
    """Return a job whose results are the sums of a requantised one."""
    neutral: Keys = {"requant": "floor", "scale": 1.0, "multiplier": 1, "shift": 0, "per_channel": False}
    neutral |= {"out_dtype": DType("int64"), "out_zero": 0, "overflow": "saturate", "clamp": None}
    return replace(job, **neutral)


def fit_scales(
    job: SummingJobT,
    sums_job: Job,
    inputs: Inputs,
    zeros: Sequence[int],
    style: str,
    free: FreeKeys,
    rng: np.random.Generator,
) -> tuple[SummingJobT, Fit]:
    """Return the job with scales that suit the results of `sums_job`.

    Scales by channel are put into `inputs`. So are smaller operands, where the limits leave the scale too large.
    """
    scales = Scales.of(job, free)
    sums = _sums(sums_job, inputs)
    if job.per_channel:
        drawn = [_fitting_keys(job, row, scales, style, rng) for row in sums[:_MOST_FITTED]]
        sources = np.concatenate([np.arange(len(drawn)), rng.integers(len(drawn), size=len(sums) - len(drawn))])
        for name in scales.values:
            inputs[name] = np.array([keys[name] for keys in drawn], inputs[name].dtype)[sources]
    else:
        job = free.changed(job, _fitting_keys(job, sums, scales, style, rng))
    factors = channel_factors(job, inputs)
    if style == FULL_SCALE:
        return job, Fit(sums, factors)
    for _ in range(_QUIETENINGS):
        excess = float(np.median(np.abs(sums * factors[:, None]))) / (clamp_span(job.clamp) * _MEDIAN_SHARE)
        if excess < _MOST_EXCESS:
            break
        inputs |= _quieter(job, inputs, zeros, excess, rng)
        sums = _sums(sums_job, inputs)
    return job, Fit(sums, factors)


def on_ties(job: Job, inputs: Arrays, zeros: Sequence[int], factors: Array) -> Inputs:
    """Return the operands, and any bias, with their low bits cleared so that many sums are ties.

    Where a factor has 2^e below the line, each sum that is an odd multiple of 2^(e - 1) is a tie.
    """
    tie_bits = [Fraction(factor).denominator.bit_length() - 2 for factor in factors.tolist()]
    wanted = max(0, int(np.median(tie_bits)))
    cleared = 0  # low bits of each product
    coarse = {}
    for number, (spec, zero) in enumerate(zip(job.operands, zeros, strict=True)):
        offsets = inputs[spec.name].astype(np.int64) - zero
        room = max(0, int(np.abs(offsets).max()).bit_length() - 2)
        fair_share = -((cleared - wanted) // (len(zeros) - number))  # rounded up
        bits = min(room, fair_share)
        values = np.trunc(offsets / (1 << bits)) * (1 << bits) + zero
        coarse[spec.name] = values.astype(spec.dtype.int_format.holder)
        cleared += bits
    if "bias" in job.plain.inputs:
        coarse["bias"] = inputs["bias"] >> cleared << cleared
    return coarse


def _sums(sums_job: Job, inputs: Arrays) -> Array:
    sums = compute(sums_job, inputs)["out"]
    result = sums_job.result
    return np.moveaxis(sums, result.channel_axis, 0).reshape(result.channels, -1).astype(np.float64)


def _fitting_keys(job: SummingJob, sums: Array, scales: Scales, style: str, rng: np.random.Generator) -> Keys:
    typical = np.abs(sums).max() if style == FULL_SCALE else np.median(np.abs(sums))
    factor = clamp_span(job.clamp) * _MEDIAN_SHARE / max(1, typical) * 2 ** rng.uniform(*_SPREAD_OCTAVES)
    if style == TIES:
        factor = min(0.5, 2.0 ** np.floor(np.log2(factor))) * rng.choice(FEW_BITS)
    if rng.random() < _NEGATIVE_SHARE and scales.has_negatives:
        factor = -factor
    return scales.near(float(factor), rng)


def _quieter(job: Job, inputs: Arrays, zeros: Sequence[int], excess: float, rng: np.random.Generator) -> Inputs:
    """Return operands whose sums are `excess` times smaller. Rounding at random keeps narrow types from all zeros."""
    share = excess ** (-1 / len(job.operands))
    quieter = {}
    for spec, zero in zip(job.operands, zeros, strict=True):
        values = np.floor((inputs[spec.name] - float(zero)) * share + rng.random(spec.shape)) + zero
        quieter[spec.name] = spec.dtype.number_format.round(values)
    return quieter
