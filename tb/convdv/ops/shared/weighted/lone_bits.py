"""Sums and scales built bit by bit, so that one low bit of a wide product decides how a result is rounded."""

import numpy as np

from convdv.stimulus.draws import STOCK, Inputs, filled
from convdv_golden import WeightedJob

_BIAS_BITS = 32
_MULTIPLIER_BITS = 31
_OPERAND_SIGNS = [-1, -1, 0, 1, 1]
_MULTIPLIER_SIGNS = [1, 1, 1, -1]
_FRACTIONS = [0.5, 0.5, 0]  # fractions of a channel's level
_RESULT_BITS = 7  # the bits that a sum needs above the point
_ANY_SHARE = 0.3  # the share of the channels, whose multipliers have all their bits


def lone_bit_inputs(job: WeightedJob, rng: np.random.Generator) -> Inputs:
    """Return the inputs of a job with a bias and scales by channel, whatever a device's limits."""
    vectors = {name: job.inputs[name].dtype.number_format.round(values) for name, values in _on_ties(job, rng).items()}
    return _lone_bits(job, rng) | vectors


def _lone_bits(job: WeightedJob, rng: np.random.Generator) -> Inputs:
    """Return operands whose products are 0 or a power of two of either sign, unless a type's range cuts one short."""
    inputs = {}
    for spec, zero in zip(job.operands, (job.x_zero, job.w_zero), strict=True):
        form = spec.dtype.int_format
        offsets = rng.choice(_OPERAND_SIGNS, STOCK) << rng.integers(max(1, form.bits - 1), size=STOCK)
        inputs[spec.name] = filled(np.clip(zero + offsets, form.low, form.high).astype(form.holder), spec.shape, rng)
    return inputs


def _on_ties(job: WeightedJob, rng: np.random.Generator) -> Inputs:
    """Return scales, and a bias that alone gives each channel a half within the results' range, or nearly."""
    assert job.clamp
    count = job.inputs["bias"].shape[0]
    bias_bits = min(job.acc_bits, _BIAS_BITS)
    most = 2.0 ** (bias_bits - 1)
    point = rng.integers(max(1, bias_bits - _RESULT_BITS), size=count)  # the sum's bits below the point
    power = rng.integers(_MULTIPLIER_BITS, size=count)
    noise = np.where(rng.random(count) < _ANY_SHARE, rng.integers(1 << power), 0)
    multiplier = ((1 << power) + noise) * rng.choice(_MULTIPLIER_SIGNS, count)
    factor = np.ldexp(multiplier.astype(np.float64), -(point + power))
    wholes = np.rint(rng.uniform(job.clamp[0] - job.out_zero, job.clamp[1] - job.out_zero, count))
    halves = wholes + rng.choice(_FRACTIONS, count)
    bias = np.clip(np.rint(halves / factor), -most, most - 1)
    scales = {"scale": factor} if job.requant == "float" else {"multiplier": multiplier, "shift": point + power}
    return {"bias": bias, **scales}
