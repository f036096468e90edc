"""Scales that bring the edges of a requantisation within reach."""

import math

import numpy as np

from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import Keys

from .scales import Scales
from .support import SummingJobT
from .targets import FLOAT32_BITS, Levels

_PALETTE = 8  # different scales among a job's channels
_MULTIPLIER_BITS = 31
_LEAST_HAIR_BITS = 8  # a hair lies at least so many bits below a power of two
# These have no end in binary. Many sums would be ties with them, so the roundings on the way decide.
_RATIOS = (2 / 3, 4 / 3, 4 / 5, 6 / 5, 6 / 7, 8 / 7)

# Shares of the factors.
_NEGATIVE_SHARE = 0.15
# Of a power of two, three quarters of one, a hair beside one, a ratio, and any.
_FORM_SHARES = [0.5, 0.12, 0.13, 0.15, 0.1]
_FAR_SHARE = 0.12
_WIDE_SHARE = 0.25
_FRACTION_SHARE = 0.7  # the share of those that would be above a half

_FAR_BITS = {(1, 20): 0.4, (20, 32): 0.5, (32, 63): 0.1}  # each range with its share
_LEAST_FAR = 4  # times the factor that fits
_MOST_SPARE_BITS = 10  # the most unused bits of an accumulator that a bias fills
_MOST_FRACTION_BITS = 8
LEAST_FRACTION_OCTAVES = 0.6  # a factor so far below 1 leaves something to round


def keys_near(scales: Scales, factor: float, rng: np.random.Generator, is_power: bool = False) -> Keys:
    """Return keys for about this factor. Mostly it has few bits, since only then do sums fall exactly on ties."""
    power = 2.0 ** round(math.log2(factor))
    # A hair beside a power of two, the product's lowest bits decide.
    precision = FLOAT32_BITS if "scale" in scales.values else _MULTIPLIER_BITS
    hair = 2.0 ** -int(rng.integers(_LEAST_HAIR_BITS, precision)) * rng.choice([-1, 1])
    forms = [power, 0.75 * power, power * (1 + hair), power * rng.choice(_RATIOS), factor]
    drawn = rng.choice(forms, p=_FORM_SHARES)
    sign = -1 if scales.has_negatives and rng.random() < _NEGATIVE_SHARE else 1
    return scales.near(sign * (power if is_power else float(drawn)), rng, exact=True)


def far_factor(fitting: float, rng: np.random.Generator) -> float:
    """Return a factor well above the one that fits. It may be as great as a multiplier or a scale can be."""
    bits = rng.choice([rng.uniform(*ends) for ends in _FAR_BITS], p=list(_FAR_BITS.values()))
    return max(_LEAST_FAR * fitting, float(2**bits))


def with_factors(
    job: SummingJobT, levels: Levels, fitting: float, free: FreeKeys, rng: np.random.Generator, bias_bits: int = 0
) -> tuple[SummingJobT, Inputs]:
    """Return the job with new scales, or its arrays of them. Most are near `fitting`, which fills the range.

    `bias_bits` is the accumulator's width if the job has a bias, which can then fill it.
    """
    scales = Scales.of(job, free)

    def draw() -> Keys:
        roll = rng.random()
        factor = fitting
        if roll < _FAR_SHARE:
            factor = far_factor(fitting, rng)
        elif roll < _FAR_SHARE + _WIDE_SHARE and bias_bits:
            spare_bits = rng.choice([0, rng.uniform(0, _MOST_SPARE_BITS)])
            factor = min(fitting, levels.span * 2 ** -(bias_bits - spare_bits))
        elif fitting > 0.5 and rng.random() < _FRACTION_SHARE:  # a whole factor leaves nothing to round
            most_octaves = 1 + min(_MOST_FRACTION_BITS, math.log2(fitting + 1))
            factor = 2 ** -rng.uniform(LEAST_FRACTION_OCTAVES, most_octaves)
        return keys_near(scales, factor, rng)

    if not job.per_channel:
        return free.changed(job, draw()), {}
    channels = job.plain.result.channels
    palette = [draw() for _ in range(min(channels, _PALETTE))]
    chosen = rng.permutation(channels) % len(palette)
    arrays = {}
    for name in scales.values:
        arrays[name] = np.array([keys[name] for keys in palette], job.inputs[name].dtype.holder)[chosen]
    return job, arrays
