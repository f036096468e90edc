"""Biases and priors that bring the sums of an integer convolution near their edges."""

import math

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType, Job

from .draws import STOCK, Shape, filled, mixed, signs
from .targets import Levels, Scaling, Wide


def requant_bias(job: Job, scaling: Scaling, means: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Centre most channels between the clamps, and a few on one, far past one, or at the accumulator's end."""
    levels, shape, end = scaling.levels, means.shape, Wide(2) ** (job.acc_bits - 1)
    kinds = [
        scaling.sum_at(_middle(levels, shape, rng)),
        scaling.sum_at(levels.ends(shape, rng)),
        scaling.sum_at(levels.far(np.abs(scaling.factor) * end, rng)),
        signs(shape, rng) * end,
    ]
    centres = np.clip(mixed(kinds, rng, [22, 2.5, 1, 2]), -end, end)
    return {"bias": np.clip(np.rint(centres - means), -end, end - 1).astype(job.inputs["bias"].dtype.holder)}


def plain_addends(job: Job, scaling: Scaling, means: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Return the bias and the prior, where the job has them."""
    levels, inputs = scaling.levels, {}
    is_wide = job.out_dtype in (DType.INT32, DType.FLOAT32)

    def centres(shape: Shape) -> Array:
        if is_wide:  # nothing saturates, and most sums must be able to cross zero
            return mixed([np.rint(rng.normal(0, 100, shape)) * job.alpha, levels.ends(shape, rng)], rng, [2, 1])
        return mixed([_middle(levels, shape, rng), levels.ends(shape, rng)], rng, [5, 1])

    if job.bias:
        bias = (centres(means.shape) - np.rint(means * job.alpha)).astype(np.float64)
        if job.inputs["bias"].dtype.is_float:  # one last place beside a tie is nearer than any sum comes
            bias += np.spacing(bias.astype(np.float32)) * rng.choice([-1, 0, 0, 0, 0, 1], bias.shape)
        inputs["bias"] = _held(bias, job.inputs["bias"].dtype)
    if job.beta:
        stock = (min(STOCK, math.prod(job.result.shape)),)
        wanted = centres(stock) if is_wide else rng.normal(0, levels.span / 8, stock)
        inputs["prior"] = filled(_held(wanted / job.beta, job.out_dtype), job.result.shape, rng)
    return inputs


def _middle(levels: Levels, shape: Shape, rng: np.random.Generator) -> Array:
    return levels.tie_at(levels.bottom + rng.uniform(0.25, 0.75, shape) * levels.span, rng)


def _held(values: Array, dtype: DType) -> Array:
    form = dtype.number_format
    return form.round(np.clip(values.astype(np.float64), form.low, form.high))
