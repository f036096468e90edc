"""The ordinary data of weighted sums: with fitted scales and biases, or with exact float sums."""

import math
from dataclasses import replace

import numpy as np

from convdv.ops.shared import fitted
from convdv.ops.shared.exact import exact_inputs
from convdv.stimulus.draws import Array, Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import FULL_SCALE
from convdv_golden import DType, WeightedJob

from .terms import Terms, WeightedJobT

_EXACT_SCALES = (0, 0.5, 1, 2)

# Where a bias puts a channel's results: 0 is the low clamp, and 1 the high one.
_PAST_A_CLAMP_SHARE = 0.12
_PAST_THE_CLAMPS = [-0.1, 1.1]
_MIDDLE = 0.5
_MIDDLE_DEVIATION = 0.12
_FULL_BIAS_SHARE = 0.2  # the share of the channels of extreme data, whose bias is at an end of the accumulator


def fitted_data(
    job: WeightedJobT, terms: Terms, style: str, free: FreeKeys, rng: np.random.Generator
) -> tuple[WeightedJobT, Inputs]:
    """Return the job with scales, and inputs with a bias, that keep most results between the clamps."""
    zeros = (job.x_zero, job.w_zero)
    inputs = fitted.first_inputs(job, style, bool(job.requant), rng)
    if style == FULL_SCALE and not job.dtype.is_float:
        inputs |= fitted.full_scale_operands(job, zeros, rng, terms.filter_axis)
    if not job.requant or fitted.keeps_its_scale(style, job.per_channel, rng):
        return job, inputs
    sums_job = replace(fitted.unscaled(job.plain), bias=False, relu=False)
    job, fit = fitted.fit_scales(job, sums_job, inputs, zeros, style, free, rng)
    if job.bias:
        inputs["bias"] = _bias(job, fit, style, rng)
    if style == fitted.TIES:
        inputs |= fitted.on_ties(job, inputs, zeros, fit.factors)
    return job, inputs


def _bias(job: WeightedJob, fit: fitted.Fit, style: str, rng: np.random.Generator) -> Array:
    """Return a bias that brings each channel near the middle of the results' range, and a few to either end."""
    assert job.clamp
    channels = len(fit.sums)
    is_past_a_clamp = rng.random(channels) < _PAST_A_CLAMP_SHARE
    past_a_clamp = rng.choice(_PAST_THE_CLAMPS, channels)
    place = np.where(is_past_a_clamp, past_a_clamp, rng.normal(_MIDDLE, _MIDDLE_DEVIATION, channels))
    level = job.clamp[0] - job.out_zero + place * fitted.clamp_span(job.clamp)
    bias = level / np.where(fit.factors == 0, 1, fit.factors)
    if style != FULL_SCALE:  # where that would empty the accumulator again
        bias -= np.median(fit.sums, axis=1)
    end = 2.0 ** (job.acc_bits - 1)
    if style == "extreme":
        bias = np.where(rng.random(channels) < _FULL_BIAS_SHARE, rng.choice([-end, end], channels), bias)
    return job.inputs["bias"].dtype.number_format.round(np.clip(bias, -end, end - 1))


def exact_data(
    job: WeightedJobT, accumulator: DType, free: FreeKeys, rng: np.random.Generator
) -> tuple[WeightedJobT, Inputs]:
    """Return the job with a power of two for each of `alpha` and `beta` that may change, and exact inputs."""
    for key, scale in (("alpha", job.alpha), ("beta", job.beta)):
        if key not in free.fixed and abs(scale) not in _EXACT_SCALES:
            job = free.changed(job, {key: math.copysign(2 if abs(scale) > 1 else 0.5, scale)})
    inputs = exact_inputs(
        job,
        accumulator,
        rng,
        can_be_exact=_scales_exactly(job.alpha) and _scales_exactly(job.beta),
        has_epilogue=bool(job.bias or job.beta or abs(job.alpha) != 1 or job.get("split_k", 1) > 1),
        is_negated=job.relu and job.alpha < 0,  # or sums of one sign would all become 0
    )
    return job, inputs


def _scales_exactly(scale: float) -> bool:
    """Return whether a factor is 0 or a power of two, of either sign."""
    fraction, _ = math.frexp(scale)
    return abs(fraction) in (0, 0.5)
