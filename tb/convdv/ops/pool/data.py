"""The ordinary data of a pooling: with a fitted scale, or with exact float sums."""

import math

import numpy as np

from convdv.ops.shared import fitted
from convdv.ops.shared.exact import exact_inputs
from convdv.ops.shared.windows import Direction, Sweep
from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import FULL_SCALE
from convdv_golden import DType, Op, PoolJob


def sweep_of(job: PoolJob) -> Sweep:
    """Return a pooling as a convolution in which each channel is a group."""
    direction: Direction = "forward" if job.op is Op.POOL_FWD else "input gradient"
    return Sweep(job, direction, groups=job.c, out_channels=job.c, counts_padding=job.count_pad)


def fitted_data(job: PoolJob, style: str, free: FreeKeys, rng: np.random.Generator) -> tuple[PoolJob, Inputs]:
    """Return the job with a scale that keeps most results between the clamps, and its inputs."""
    zeros = (job.x_zero,)
    has_one_scale = bool(job.requant) and not job.x_scale
    inputs = fitted.first_inputs(job, style, has_one_scale, rng)
    if style == FULL_SCALE and job.pool == "avg" and not job.dtype.is_float:
        inputs |= fitted.full_scale_operands(job, zeros, rng)
    if not has_one_scale or fitted.keeps_its_scale(style, job.per_channel, rng):
        return job, inputs
    job, fit = fitted.fit_scales(job, fitted.unscaled(job.plain), inputs, zeros, style, free, rng)
    if style == fitted.TIES:
        inputs |= fitted.on_ties(job, inputs, zeros, fit.factors)
    return job, inputs


def exact_pool_inputs(job: PoolJob, accumulator: DType, rng: np.random.Generator) -> Inputs:
    """Return inputs whose sums are exact in any order. An average is so only if each divisor is a power of two."""
    divisors_follow_the_window = (job.count_pad and not job.ceil_mode) or max(job.filter) <= 2
    divides_exactly = divisors_follow_the_window and math.prod(job.filter).bit_count() == 1
    return exact_inputs(job, accumulator, rng, can_be_exact=job.pool == "max" or divides_exactly)
