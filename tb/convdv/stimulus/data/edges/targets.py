"""The integer sums at which rounding, clamping or wrapping changes its mind."""

from typing import NamedTuple

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import Job

from .draws import Shape, best, mixed, signs

Wide = np.longdouble  # holds a 64-bit sum exactly, where the processor has such a type
_TRIES = 8
_FLOAT32_BITS = 24


class Levels(NamedTuple):
    """A level is a scaled value before it is rounded, and before the result's zero point is added."""

    low: float
    high: float
    rule: str
    relu: bool = False

    @classmethod
    def of(cls, job: Job, rule: str | None = None) -> "Levels":
        """Return the levels of a job with an integer result."""
        form = job.out_dtype.int_format
        low, high = (end - job.out_zero for end in job.clamp or (form.low, form.high))
        return cls(float(low), float(high), rule or job.requant or job.rounding or "half_even", job.relu)

    @property
    def bottom(self) -> float:
        return min(max(self.low, 0), self.high) if self.relu else self.low

    @property
    def span(self) -> float:
        return max(1, self.high - self.bottom)

    def tie_at(self, values: Array, rng: np.random.Generator) -> Array:
        """Return a level near each value at which the rule steps, or now and then one at which another rule would."""
        is_half = (rng.random(values.shape) < 0.85) != (self.rule in ("floor", "toward_zero"))
        return np.where(is_half, np.floor(values) + 0.5, np.rint(values))

    def ends(self, shape: Shape, rng: np.random.Generator) -> Array:
        """Return levels on the clamps and on zero, and up to one unit either side."""
        centres = rng.choice([self.low, self.low, self.high, self.high, *[0.0] * (1 + self.relu)], shape)
        return np.asarray(centres.astype(Wide) + rng.integers(-2, 3, shape) / 2)

    def far(self, largest: Array, rng: np.random.Generator) -> Array:
        """Return levels of up to that size past the clamps, which a narrower value would wrap to between them."""
        shape, least = largest.shape, np.ceil(np.log2(max(1, -self.low, self.high)))
        bits = np.floor(least + rng.random(shape) * np.maximum(1, np.log2(largest + 1) + 1 - least))
        rest = mixed([rng.integers(-2, 3, shape) / 2, np.rint(rng.uniform(self.low, self.high, shape))], rng)
        return np.asarray(signs(shape, rng) * np.exp2(bits).astype(Wide) + rest)


class Scaling(NamedTuple):
    """The level of each output is `factor * sum + offset`, where the sum wraps at `acc_bits`."""

    levels: Levels
    factor: Array
    offset: Array | float = 0.0
    acc_bits: int = 64
    first_rounding: Array | float = 0.0  # by how much of a sum `double` moves each step

    def sum_at(self, levels: Array) -> Array:
        return np.asarray((levels.astype(Wide) - self.offset) / np.where(self.factor == 0, 1, self.factor))

    def level_at(self, sums: Array) -> Array:
        return np.asarray(sums * self.factor + self.offset)


def first_rounding(job: Job, inputs: dict[str, Array]) -> Array:
    """Return each channel's `Scaling.first_rounding`: half of 2^31, over the multiplier."""
    multiplier, shift = (np.asarray(inputs.get(name, getattr(job, name))) for name in ("multiplier", "shift"))
    is_twice = (job.requant == "double") & (shift > 31) & (multiplier != 0)
    return np.broadcast_to(np.where(is_twice, 2.0**30 / multiplier, 0), job.result.shape[1])


def edge_sums(scaling: Scaling, now: Array, least: Array, most: Array, rng: np.random.Generator) -> Array:
    """Return for each output a sum from `least` to `most` that is on an edge or beside one."""
    levels, shape = scaling.levels, (_TRIES, *now.shape)
    reach = np.sort([scaling.level_at(least), scaling.level_at(most)], axis=0)
    lowest, highest = np.clip(reach, levels.bottom, levels.high)
    inner = scaling.sum_at(levels.tie_at(lowest + rng.random(shape) * (highest - lowest), rng))
    wrap, exact = Wide(2) ** (scaling.acc_bits - 1), 2.0**_FLOAT32_BITS
    outward = np.where(least + rng.random(shape) * (most - least) < 0, -1, 1)
    furthest = np.where(outward < 0, least, most)
    nearest = np.clip(outward * exact, least, most)
    kinds = [
        inner,
        np.broadcast_to(best(inner, np.abs(inner - np.rint(inner))), shape),  # few factors have a sum on each tie
        scaling.sum_at(levels.ends(shape, rng)),
        scaling.sum_at(levels.far(np.broadcast_to(np.abs(reach).max(axis=0), shape), rng)),
        outward * wrap - rng.integers(2, size=shape),
        _conversion_ties(nearest + rng.random(shape) * (furthest - nearest)),
        furthest,
    ]
    sums = mixed(kinds, rng, [5, 5, 6, 2, 2.5, 3 if levels.rule == "float" else 0, 0.3])
    sums[-1] = scaling.sum_at(levels.tie_at(scaling.level_at(now), rng))  # the likeliest to be within reach
    sums = np.rint(sums + _aside(scaling, sums, rng)) + rng.choice([-1, 0, 0, 1], shape)
    return np.asarray(np.clip(best(sums, ~((least <= sums) & (sums <= most))), least, most))


def _half_place(sums: Array) -> Array:
    """Return half the last place of each sum as a float32, or 0 where the conversion is exact."""
    return np.asarray(np.floor(np.ldexp(0.5, np.frexp(sums)[1] - _FLOAT32_BITS)))


def _conversion_ties(sums: Array) -> Array:
    """Move each sum to where its conversion to float32 is a tie. Smaller sums become NaN, which is out of reach."""
    half = _half_place(sums)
    return np.asarray((2 * np.floor(sums / (2 * half)) + 1) * half)


def _aside(scaling: Scaling, sums: Array, rng: np.random.Generator) -> Array:
    """Return mostly 0, or one lone bit below the point, or the distance at which an earlier rounding is a tie."""
    shape = sums.shape
    bits_below = np.clip(-np.log2(np.abs(scaling.factor)) - 1, 0, 62)
    earlier = _half_place(sums) if scaling.levels.rule == "float" else scaling.first_rounding
    lone = np.exp2(np.floor(rng.random(shape) * bits_below)) * (bits_below > 1)
    return np.asarray(signs(shape, rng) * mixed([np.zeros(shape), lone, np.zeros(shape) + earlier], rng, [4, 1, 3]))
