"""Sums and scales built bit by bit, so that one low bit of a wide product decides how a result is rounded."""

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import Job

from .draws import STOCK, filled

_RESULT_BITS = 7  # that a sum needs above the point
_ANY_SHARE = 0.3  # of the channels, whose multipliers have all their bits


def lone_bit_inputs(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Return the inputs of a convolution with a bias and scales by channel, whatever a device's limits."""
    vectors = {name: job.inputs[name].dtype.number_format.round(values) for name, values in _on_ties(job, rng).items()}
    return _lone_bits(job, rng) | vectors


def _lone_bits(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Each product is 0 or a power of two, of either sign, unless the type's range cuts an operand short."""
    inputs = {}
    for spec, zero in zip(job.operands, (job.x_zero, job.w_zero), strict=True):
        form = spec.dtype.int_format
        offsets = rng.choice([-1, -1, 0, 1, 1], STOCK) << rng.integers(max(1, form.bits - 1), size=STOCK)
        inputs[spec.name] = filled(np.clip(zero + offsets, form.low, form.high).astype(form.holder), spec.shape, rng)
    return inputs


def _on_ties(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Each channel's bias alone gives a half, or comes as near as it can, in the middle of the results' range."""
    assert job.clamp
    count, most = job.inputs["bias"].shape[0], 2.0 ** (min(job.acc_bits, 32) - 1)
    point = rng.integers(max(1, min(job.acc_bits, 32) - _RESULT_BITS), size=count)  # the sum's bits below the point
    power = rng.integers(31, size=count)
    noise = np.where(rng.random(count) < _ANY_SHARE, rng.integers(1 << power), 0)
    multiplier = ((1 << power) + noise) * rng.choice([1, 1, 1, -1], count)
    factor = np.ldexp(multiplier.astype(np.float64), -(point + power))
    wholes = np.rint(rng.uniform(job.clamp[0] - job.out_zero, job.clamp[1] - job.out_zero, count))
    halves = wholes + rng.choice([0.5, 0.5, 0], count)
    bias = np.clip(np.rint(halves / factor), -most, most - 1)
    scales = {"scale": factor} if job.requant == "float" else {"multiplier": multiplier, "shift": point + power}
    return {"bias": bias, **scales}
