"""The integer sums at which rounding, clamping or wrapping changes its result."""

import math
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.stimulus.draws import Array, ArrayShape, cheapest, mixed, signs, weighted
from convdv_golden import AddJob, DType

from .support import SummingJob

Wide = np.longdouble  # holds a 64-bit sum exactly, where the processor has such a type
FLOAT32_BITS = 24
_TRIES = 8
_OWN_RULE_SHARE = 0.85  # the share of the ties; the others are where another rule would step
_FIRST_SHIFT = 31  # the first shift of the rule `double`, which rounds there and again after the rest of the shift
_LONGEST_SHIFT = 62


class Levels(NamedTuple):
    """Describes a job's levels. A level is a scaled value before it is rounded, and without the zero point."""

    low: float
    high: float
    rule: str
    relu: bool = False
    zero: int = 0

    @classmethod
    def of(
        cls, dtype: DType, rule: str | None, clamp: tuple[int, int] | None = None, zero: int = 0, relu: bool = False
    ) -> "Levels":
        """Return the levels of a result of an integer type. Without a rule, it is rounded to nearest even."""
        low, high = clamp or (dtype.int_format.low, dtype.int_format.high)
        return cls(float(low - zero), float(high - zero), rule or "half_even", relu, zero)

    @property
    def bottom(self) -> float:
        """Return the lowest level that shows in the result."""
        return min(max(self.low, 0), self.high) if self.relu else self.low

    @property
    def span(self) -> float:
        """Return the width of the range that shows in the result."""
        return max(1, self.high - self.bottom)

    def tie_at(self, values: Array, rng: np.random.Generator) -> Array:
        """Return a level near each value at which the rule steps, or now and then one at which another rule would."""
        steps_at_halves = self.rule not in ("floor", "toward_zero")
        is_own_rule = rng.random(values.shape) < _OWN_RULE_SHARE
        return np.where(is_own_rule == steps_at_halves, np.floor(values) + 0.5, np.rint(values))

    def ends(self, shape: ArrayShape, rng: np.random.Generator) -> Array:
        """Return levels on the clamps and on zero, and up to one unit either side."""
        centres = [self.low, self.low, self.high, self.high, 0.0]
        if self.relu:
            centres.append(0.0)
        return np.asarray(rng.choice(centres, shape).astype(Wide) + _half_units(shape, rng))

    def powers(self, shape: ArrayShape, rng: np.random.Generator) -> Array:
        """Return levels where a float cancels or carries: 0 and powers of two, with or without the zero point."""
        exponents = rng.integers(-2, math.ceil(math.log2(self.span)) + 1, shape)
        sizes = np.where(exponents < 0, 0, np.exp2(exponents))
        return np.asarray(signs(shape, rng) * sizes - self.zero * rng.integers(2, size=shape))

    def far(self, largest: Array, rng: np.random.Generator) -> Array:
        """Return levels of up to that size past the clamps, which a narrower value would wrap to between them."""
        shape = largest.shape
        least_bits = np.ceil(np.log2(max(1, -self.low, self.high)))
        bits = np.floor(least_bits + rng.random(shape) * np.maximum(1, np.log2(largest + 1) + 1 - least_bits))
        rest = mixed([_half_units(shape, rng), np.rint(rng.uniform(self.low, self.high, shape))], rng)
        return np.asarray(signs(shape, rng) * np.exp2(bits).astype(Wide) + rest)


class Scaling(NamedTuple):
    """Says that the level of each output is `factor * sum + offset`, where the sum wraps at `acc_bits`."""

    levels: Levels
    factor: Array
    offset: Array | float = 0.0
    acc_bits: int = 64
    first_rounding: Array | float = 0.0  # by how much of a sum `double` moves each step

    def sum_at(self, levels: Array) -> Array:
        """Return the sums, which need not be whole, that have these levels."""
        return np.asarray((levels.astype(Wide) - self.offset) / np.where(self.factor == 0, 1, self.factor))

    def level_at(self, sums: Array) -> Array:
        """Return the levels of these sums."""
        return np.asarray(sums * self.factor + self.offset)


def first_rounding(job: SummingJob | AddJob, inputs: Arrays) -> Array:
    """Return each channel's `Scaling.first_rounding`: half of 2^31, over the multiplier."""
    multiplier = np.asarray(inputs.get("multiplier", job.multiplier))
    shift = np.asarray(inputs.get("shift", job.shift))
    rounds_twice = (job.requant == "double") & (shift > _FIRST_SHIFT) & (multiplier != 0)
    return np.broadcast_to(np.where(rounds_twice, 2.0 ** (_FIRST_SHIFT - 1) / multiplier, 0), job.result.channels)


def edge_sums(scaling: Scaling, now: Array, least: Array, most: Array, rng: np.random.Generator) -> Array:
    """Return for each output a sum from `least` to `most` that is on an edge or beside one. It has the sum `now`."""
    levels = scaling.levels
    shape = (_TRIES, *now.shape)
    reach = np.sort([scaling.level_at(least), scaling.level_at(most)], axis=0)
    lowest, highest = np.clip(reach, levels.bottom, levels.high)
    ties = scaling.sum_at(levels.tie_at(lowest + rng.random(shape) * (highest - lowest), rng))
    # Few factors have a whole sum on each tie.
    whole_ties = np.broadcast_to(cheapest(ties, np.abs(ties - np.rint(ties))), shape)
    outward = np.where(least + rng.random(shape) * (most - least) < 0, -1, 1)
    furthest = np.where(outward < 0, least, most)
    clamps = scaling.sum_at(levels.ends(shape, rng))
    far_out = scaling.sum_at(levels.far(np.broadcast_to(np.abs(reach).max(axis=0), shape), rng))
    wraps = outward * Wide(2) ** (scaling.acc_bits - 1) - rng.integers(2, size=shape)
    first_inexact = np.clip(outward * 2.0**FLOAT32_BITS, least, most)
    conversion_ties = _conversion_ties(first_inexact + rng.random(shape) * (furthest - first_inexact))
    kinds = [
        (5, ties),
        (5, whole_ties),
        (6, clamps),
        (2, far_out),
        (2.5, wraps),
        (3 if levels.rule == "float" else 0, conversion_ties),
        (2 if levels.rule == "float" else 0, scaling.sum_at(levels.powers(shape, rng))),
        (0.3, furthest),
    ]
    sums = weighted(kinds, rng)
    sums[-1] = scaling.sum_at(levels.tie_at(scaling.level_at(now), rng))  # the likeliest to be within reach
    sums = np.rint(sums + _aside(scaling, sums, rng)) + rng.choice([-1, 0, 0, 1], shape)
    is_within_reach = (least <= sums) & (sums <= most)
    return np.asarray(np.clip(cheapest(sums, ~is_within_reach), least, most))


def _half_units(shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return values from -1 to 1, in halves."""
    return rng.integers(-2, 3, shape) / 2


def _half_place(sums: Array) -> Array:
    """Return half the last place of each sum as a float32, or 0 where the conversion is exact."""
    _, exponents = np.frexp(sums)
    return np.asarray(np.floor(np.ldexp(0.5, exponents - FLOAT32_BITS)))


def _conversion_ties(sums: Array) -> Array:
    """Move each sum to where its conversion to float32 is a tie. Smaller sums become NaN, which is out of reach."""
    half = _half_place(sums)
    return np.asarray((2 * np.floor(sums / (2 * half)) + 1) * half)


def _aside(scaling: Scaling, sums: Array, rng: np.random.Generator) -> Array:
    """Return mostly 0, or one lone bit below the point, or the distance at which an earlier rounding is a tie."""
    shape = sums.shape
    zeros = np.zeros(shape)
    bits_below = np.clip(-np.log2(np.abs(scaling.factor)) - 1, 0, _LONGEST_SHIFT)
    earlier_tie = _half_place(sums) if scaling.levels.rule == "float" else scaling.first_rounding
    lone_bit = np.where(bits_below > 1, np.exp2(np.floor(rng.random(shape) * bits_below)), 0)
    return np.asarray(signs(shape, rng) * weighted([(4, zeros), (1, lone_bit), (3, zeros + earlier_tie)], rng))
