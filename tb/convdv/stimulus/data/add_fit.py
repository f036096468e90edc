"""The scales that suit the data of an add."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from convdv.core.cases import Arrays
from convdv_golden import Job

from .scale_fit import Limits, Scales

_SPREAD = 1 / 4  # of the results' range, as a root mean square: about one in twenty then saturates


def fitting_scales(
    job: Job, inputs: Arrays, rng: np.random.Generator, limits: Limits, fixed: Sequence[str], ties: bool
) -> dict[str, Any]:
    """Return scales within the limits with which both inputs show in the result, and few results saturate."""
    assert job.clamp
    spread = _SPREAD * max(1, job.clamp[1] - job.clamp[0]) * 2 ** rng.uniform(-1, 0.3)
    sizes = {side: _typical(inputs[side], getattr(job, f"{side}_zero")) for side in "ab"}
    shares = {side: 2 ** rng.uniform(-1.5, 0) / size for side, size in sizes.items()}
    # Tenths are near ties, where only fused multiply-adds round as onnxruntime does.
    tenths = job.requant == "float" and rng.random() < 0.5

    def near(prefix: str, factor: float) -> dict[str, Any]:
        scales = Scales.of(job, limits, fixed, prefix)
        if ties and tenths:
            factor = max(1, round(10 * factor)) / 10 if factor > 0.05 else factor
        elif ties:
            factor = 2.0 ** round(math.log2(factor)) * rng.choice([1, 1, 0.75])
        found = scales.near(float(-factor if rng.random() < 0.08 and scales.has_negatives else factor), rng)
        return {prefix + name: value for name, value in found.items()}

    if job.requant == "float":
        return near("a_", spread * shares["a"]) | near("b_", spread * shares["b"])
    # As in TFLite the greater scale is a half, unless that would overflow int32.
    greatest = min(0.5, 2.0 ** (29 - job.dtype.number_format.bits - job.left_shift)) / max(shares.values())
    keys = near("a_", greatest * shares["a"]) | near("b_", greatest * shares["b"])
    sums = math.hypot(*(size * _factor(keys, side, job.left_shift) for side, size in sizes.items()))
    return keys | near("", spread / max(1, sums))


def _typical(codes: Any, zero: int) -> float:
    return max(1, math.sqrt(np.mean(np.square(codes.ravel()[:4096] - float(zero)))))


def _factor(keys: Mapping[str, Any], side: str, left_shift: int) -> float:
    return math.ldexp(keys[f"{side}_multiplier"], left_shift - keys[f"{side}_shift"])
