"""Random data with scales and biases that keep most results between the clamps."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from convdv.core.cases import Arrays
from convdv_golden import DType, Job, Op, TensorSpec, compute, random_inputs

from .add_fit import fitting_scales
from .freedom import Freedom
from .scale_fit import Array, Scales, channel_factors

FULL_SCALE = "full_scale"
_MOST_FITTED = 32  # channels; each further one takes the scale of any of these
_UNFITTED_SHARE = 0.12  # of jobs, which keep whatever scale they drew
_MEDIAN_SHARE = 1 / 6  # of the results' range: about one in twenty then saturates


def adds_integers(job: Job) -> bool:
    return (job.is_conv or (job.op is Op.POOL_FWD and job.pool == "avg")) and not job.dtype.is_float


def fitted_data(job: Job, rng: np.random.Generator, style: str, freedom: Freedom) -> tuple[Job, Arrays]:
    """Return the job with a scale that suits its data, and inputs in `FULL_SCALE` or a style of the golden model."""
    is_quantised = job.op.is_built_in and job.requant and not job.plain.x_scale
    is_plain = style == FULL_SCALE or (is_quantised and style == "ties")
    inputs = random_inputs(job, rng, "normal" if is_plain else style)
    if style == FULL_SCALE and adds_integers(job):
        inputs |= _full_scale(job, rng)
    if not is_quantised or (not is_plain and not job.per_channel and rng.random() < _UNFITTED_SHARE):
        return job, inputs
    if job.is_add:
        keys = fitting_scales(job.plain, inputs, rng, freedom.limits, freedom.fixed, ties=style == "ties")
        return freedom.changed(job, keys), inputs
    scales, sums = freedom.scales(job), _sums(job, inputs)
    if job.per_channel:
        drawn = [_fitting(job, row, scales, rng, style) for row in sums[:_MOST_FITTED]]
        sources = np.concatenate([np.arange(len(drawn)), rng.integers(len(drawn), size=len(sums) - len(drawn))])
        for name in scales.values:
            inputs[name] = np.array([keys[name] for keys in drawn], inputs[name].dtype)[sources]
    else:
        job = freedom.changed(job, _fitting(job, sums, scales, rng, style))
    factors = channel_factors(job, inputs)
    for _ in range(0 if style == FULL_SCALE else 4):  # the limits may have left the scale too large
        if (excess := float(np.median(np.abs(sums * factors[:, None]))) / (_span(job) * _MEDIAN_SHARE)) < 1.5:
            break
        inputs |= _quieter(job, inputs, excess, rng)
        sums = _sums(job, inputs)
    if job.bias:
        inputs["bias"] = _bias(job, sums, factors, rng, style)
    return job, inputs | (_on_ties(job, inputs, factors) if style == "ties" else {})


def _operands(job: Job) -> list[tuple[TensorSpec, int]]:
    """Each with its zero point."""
    return list(zip(job.operands, (job.x_zero, job.w_zero), strict=False))


def _span(job: Job) -> float:
    assert job.clamp
    return float(max(1, job.clamp[1] - job.clamp[0]))


def _full_scale(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """The terms of each sum have one sign and the largest size. Filters differ, so that both signs come in one job."""
    inputs = {}
    for (spec, zero), is_second in zip(_operands(job), (False, True), strict=False):
        form = spec.dtype.int_format
        near, far = sorted((form.low, form.high), key=lambda end: abs(end - zero))
        shape = [1] * len(spec.shape)
        if is_second:
            axis = 0 if job.op is Op.CONV_FPROP else 1
            shape[axis] = spec.shape[axis]
        ends = np.where(rng.random(shape) < (0.5 if is_second else 0.75) + (near == zero) * 0.4, far, near)
        inputs[spec.name] = np.broadcast_to(ends.astype(form.holder), spec.shape).copy()
    if rng.random() < 0.5:  # or every position has the same result
        first = inputs[job.operands[0].name]
        first ^= rng.integers(2, size=first.shape, dtype=first.dtype)
    return inputs


def _sums(job: Job, inputs: Arrays) -> Array:
    """[channels, positions], without the bias."""
    whole = DType("int64")
    keys: dict[str, Any] = {"requant": "floor", "scale": 1.0, "multiplier": 1, "shift": 0, "per_channel": False}
    keys |= {"bias": False, "relu": False, "out_zero": 0, "overflow": "saturate", "clamp": None}
    sums = compute(replace(job.plain, out_dtype=whole, **keys), inputs)["out"]
    return np.moveaxis(sums, 1, 0).reshape(sums.shape[1], -1).astype(np.float64)


def _fitting(job: Job, sums: Array, scales: Scales, rng: np.random.Generator, style: str) -> dict[str, Any]:
    typical = np.abs(sums).max() if style == FULL_SCALE else np.median(np.abs(sums))
    factor = _span(job) * _MEDIAN_SHARE / max(1, typical) * 2 ** rng.uniform(-1, 0.5)
    if style == "ties":  # which only a factor with few bits has
        factor = min(0.5, 2.0 ** np.floor(np.log2(factor))) * rng.choice([1, 1, 0.75])
    return scales.near(float(-factor if rng.random() < 0.1 and scales.has_negatives else factor), rng)


def _quieter(job: Job, inputs: Arrays, excess: float, rng: np.random.Generator) -> dict[str, Array]:
    """Rounding at random leaves narrow types sparse, and not all zero."""
    share, quieter = excess ** (-1 / len(job.operands)), {}
    for spec, zero in _operands(job):
        values = np.floor((inputs[spec.name] - float(zero)) * share + rng.random(spec.shape)) + zero
        quieter[spec.name] = spec.dtype.number_format.round(values)
    return quieter


def _bias(job: Job, sums: Array, factors: Array, rng: np.random.Generator, style: str) -> Array:
    """It brings each channel near the middle of the results' range, and a few to either end."""
    assert job.clamp
    most, count = 2.0 ** (job.acc_bits - 1), len(sums)
    place = np.where(rng.random(count) < 0.12, rng.choice([-0.1, 1.1], count), rng.normal(0.5, 0.12, count))
    bias = (job.clamp[0] - job.out_zero + place * _span(job)) / np.where(factors == 0, 1, factors)
    if style != FULL_SCALE:  # where that would empty the accumulator again
        bias -= np.median(sums, axis=1)
    if style == "extreme":
        bias = np.where(rng.random(count) < 0.2, rng.choice([-most, most], count), bias)
    return job.inputs["bias"].dtype.number_format.round(np.clip(bias, -most, most - 1))


def _on_ties(job: Job, inputs: Arrays, factors: Array) -> dict[str, Array]:
    """Where a factor has 2^e below the line, each sum that is an odd multiple of 2^(e - 1) is a tie."""
    lengths = [Fraction(factor).denominator.bit_length() for factor in factors.tolist()]
    wanted = left = max(0, int(np.median([length - 2 for length in lengths])))
    coarse = {}
    for number, (spec, zero) in enumerate(_operands(job)):
        form, offsets = spec.dtype.int_format, inputs[spec.name].astype(np.int64) - zero
        room = max(0, int(np.abs(offsets).max()).bit_length() - 2)
        bits = min(room, -(-left // (len(job.operands) - number)))
        values = np.trunc(offsets / (1 << bits)) * (1 << bits) + zero
        coarse[spec.name], left = values.astype(form.holder), left - bits
    if job.bias:
        coarse["bias"] = inputs["bias"] >> wanted - left << wanted - left
    return coarse
