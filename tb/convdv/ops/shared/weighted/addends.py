"""Biases and priors that bring integer sums near their edges.

Throughout, `means` has what each channel's sums are on average.
"""

import numpy as np

from convdv.ops.shared.targets import Levels, Scaling, Wide
from convdv.stimulus.draws import Array, ArrayShape, Inputs, filled, signs, stock_size, weighted
from convdv_golden import DType, WeightedJob

WIDE_RESULTS = (DType.INT32, DType.FLOAT32)  # in which nothing saturates
_MIDDLE_HALF = (0.25, 0.75)  # the middle half of the results' range
_NEAR_ZERO = 100  # the deviation of the sums around which wide results lie
_PRIOR_DEVIATION = 1 / 8  # a share of the results' range
_LAST_PLACES = [-1, 0, 0, 0, 0, 1]  # by which a float bias is moved


def requant_bias(job: WeightedJob, scaling: Scaling, means: Array, rng: np.random.Generator) -> Inputs:
    """Centre most channels between the clamps, and a few on one, far past one, or at the accumulator's end."""
    levels = scaling.levels
    end = Wide(2) ** (job.acc_bits - 1)
    between_clamps = scaling.sum_at(_middle(levels, means.shape, rng))
    on_a_clamp = scaling.sum_at(levels.ends(means.shape, rng))
    far_out = scaling.sum_at(levels.far(np.abs(scaling.factor) * end, rng))
    at_the_wrap = signs(means.shape, rng) * end
    centres = weighted([(22, between_clamps), (2.5, on_a_clamp), (1, far_out), (2, at_the_wrap)], rng)
    bias = np.rint(np.clip(centres, -end, end) - means)
    return {"bias": np.clip(bias, -end, end - 1).astype(job.inputs["bias"].dtype.holder)}


def epilogue_addends(job: WeightedJob, scaling: Scaling, means: Array, rng: np.random.Generator) -> Inputs:
    """Return the bias and the prior of a job without `requant`, where it has them."""
    levels = scaling.levels
    is_wide = job.out_dtype in WIDE_RESULTS

    def centres(shape: ArrayShape) -> Array:
        if is_wide:  # most sums must be able to cross zero
            near_zero = np.rint(rng.normal(0, _NEAR_ZERO, shape)) * job.alpha
            return weighted([(2, near_zero), (1, levels.ends(shape, rng))], rng)
        return weighted([(5, _middle(levels, shape, rng)), (1, levels.ends(shape, rng))], rng)

    inputs = {}
    if job.bias:
        bias = (centres(means.shape) - np.rint(means * job.alpha)).astype(np.float64)
        if job.inputs["bias"].dtype.is_float:  # one last place beside a tie is nearer than any sum comes
            bias += np.spacing(bias.astype(np.float32)) * rng.choice(_LAST_PLACES, bias.shape)
        inputs["bias"] = _nearest_in(job.inputs["bias"].dtype, bias)
    if job.beta:
        stock = (stock_size(job.result.shape),)
        wanted = centres(stock) if is_wide else rng.normal(0, levels.span * _PRIOR_DEVIATION, stock)
        inputs["prior"] = filled(_nearest_in(job.out_dtype, wanted / job.beta), job.result.shape, rng)
    return inputs


def _middle(levels: Levels, shape: ArrayShape, rng: np.random.Generator) -> Array:
    return levels.tie_at(levels.bottom + rng.uniform(*_MIDDLE_HALF, shape) * levels.span, rng)


def _nearest_in(dtype: DType, values: Array) -> Array:
    form = dtype.number_format
    return form.round(np.clip(values.astype(np.float64), form.low, form.high))
