"""Sums and scales built bit by bit, so that one low bit of a wide product decides how a result is rounded."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv_golden import Job

from ..core.cases import Case
from ..core.device import Device, refusal_of
from ..core.timing import PROMPT, BusTiming
from .random_test import RandomJobsTest

_RESULT_BITS = 7  # that a sum needs above the point
_ANY_SHARE = 0.3  # of the channels, whose multipliers have all their bits


class RequantCornersTest(RandomJobsTest):
    """For convolutions with a bias and scales by channel. A job for which the device refuses these keeps its own."""

    data = ("normal",)
    mutant_shares = 3

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT

    def case(self, seed: int, number: int, device: Device) -> Case:
        case = super().case(seed, number, device)
        job, rng = case.job, np.random.default_rng([seed, number])
        if not (job.requant and job.per_channel and job.bias):
            return case
        inputs = {**case.inputs, **_lone_bits(job, rng)}
        inputs |= {name: it.astype(inputs[name].dtype) for name, it in _on_ties(job, rng).items()}
        return case if refusal_of(device, job, inputs) else replace(case, inputs=inputs)


def _lone_bits(job: Job, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    """Each product is 0 or a power of two, of either sign, unless the type's range cuts an operand short."""
    inputs = {}
    for spec, zero in zip(job.operands, (job.x_zero, job.w_zero), strict=True):
        form = spec.dtype.int_format
        offsets = rng.choice([-1, -1, 0, 1, 1], spec.shape) << rng.integers(max(1, form.bits - 1), size=spec.shape)
        inputs[spec.name] = np.clip(zero + offsets, form.low, form.high).astype(form.holder)
    return inputs


def _on_ties(job: Job, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    """Each channel's bias alone gives a half, or comes as near as it can, in the middle of the results' range."""
    assert job.clamp
    count, most = job.inputs["bias"].shape[0], 2.0 ** (min(job.acc_bits, 32) - 1)
    point = rng.integers(max(1, min(job.acc_bits, 32) - _RESULT_BITS), size=count)  # the sum's bits below the point
    power = rng.integers(31, size=count)
    noise = np.where(rng.random(count) < _ANY_SHARE, rng.integers(1 << power), 0)
    multiplier = ((1 << power) + noise) * rng.choice([1, 1, 1, -1], count)
    factor = np.ldexp(multiplier.astype(np.float64), -(point + power))
    halves = rng.integers(job.clamp[0], job.clamp[1] + 1, size=count) - job.out_zero + rng.choice([0.5, 0.5, 0], count)
    bias = np.clip(np.rint(halves / factor), -most, most - 1)
    scales = {"scale": factor} if job.requant == "float" else {"multiplier": multiplier, "shift": point + power}
    return {"bias": bias, **scales}
