"""Scales that bring the edges of a requantisation within reach."""

import math
from typing import Any

import numpy as np

from convdv.stimulus.data.freedom import Freedom
from convdv.stimulus.data.scale_fit import Array, Scales
from convdv_golden import Job

from .targets import Levels

_PALETTE = 8  # different scales among a job's channels
_FAR_SHARE = 0.12
_WIDE_SHARE = 0.25


def keys_near(
    scales: Scales, factor: float, rng: np.random.Generator, prefix: str = "", is_power: bool = False
) -> dict[str, Any]:
    """Return keys for about this factor. Mostly it has few bits, since only then do sums fall exactly on ties."""
    power = 2.0 ** round(math.log2(factor))
    # A hair beside a power of two, the product's lowest bits decide.
    hair = 2.0 ** -int(rng.integers(8, 24 if "scale" in scales.values else 31)) * rng.choice([-1, 1])
    other = rng.choice([power, 0.75 * power, power * (1 + hair), factor], p=[0.5, 0.15, 0.15, 0.2])
    sign = -1 if scales.has_negatives and rng.random() < 0.15 else 1
    keys = scales.near(sign * (power if is_power else float(other)), rng, exact=True)
    return {prefix + name: value for name, value in keys.items()}


def far_factor(fitting: float, rng: np.random.Generator) -> float:
    """Return a factor well above the one that fits. It may be as great as a multiplier or a scale can be."""
    bits = rng.choice([rng.uniform(1, 20), rng.uniform(20, 32), rng.uniform(32, 63)], p=[0.4, 0.5, 0.1])
    return max(4 * fitting, float(2**bits))


def with_factors(job: Job, fitting: float, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    """Return the job with new scales, or its arrays of them. Most are near `fitting`, which fills the range."""
    scales, levels = freedom.scales(job), Levels.of(job.plain)

    def draw() -> dict[str, Any]:
        kind, factor = rng.random(), fitting
        if kind < _FAR_SHARE:
            factor = far_factor(fitting, rng)
        elif kind < _FAR_SHARE + _WIDE_SHARE and job.bias:  # the bias then fills the accumulator
            factor = min(fitting, levels.span * 2 ** -(job.acc_bits - rng.choice([0, rng.uniform(0, 10)])))
        elif fitting > 0.5 and rng.random() < 0.7:  # a whole factor leaves nothing to round
            factor = 2 ** -rng.uniform(0.6, 1 + min(8, math.log2(fitting + 1)))
        return keys_near(scales, factor, rng)

    if not job.per_channel:
        return freedom.changed(job, draw()), {}
    channels = job.plain.result.shape[1]
    palette = [draw() for _ in range(min(channels, _PALETTE))]
    chosen = rng.permutation(channels) % len(palette)
    return job, {
        name: np.array([keys[name] for keys in palette], job.inputs[name].dtype.holder)[chosen]
        for name in scales.values
    }
