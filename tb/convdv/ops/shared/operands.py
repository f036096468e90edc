"""Random integer operands whose sums of products have a wanted size."""

import math
from typing import NamedTuple

import numpy as np

from convdv.stimulus.draws import Array, filled, signs, stock_size
from convdv_golden import TensorSpec

_QUIETEST = 2  # below this size an operand gets sparser, and not smaller
_LEAST_TERMS = 0.5  # the fewest terms that a sparse sum has on average
_MOST_EXCESS = 1.3  # times the wanted sum, above which the weights are thinned


class Operand(NamedTuple):
    """Describes the range of an operand's offsets. An offset is an element less the zero point."""

    spec: TensorSpec
    zero: int
    low: int
    high: int

    @classmethod
    def of(cls, spec: TensorSpec, zero: int) -> "Operand":
        """Return the operand with the whole range of its type."""
        form = spec.dtype.int_format
        return cls(spec, zero, form.low - zero, form.high - zero)

    @property
    def largest(self) -> int:
        """Return the greatest magnitude of an offset."""
        return max(-self.low, self.high)

    @property
    def mean(self) -> float:
        """Return the mean of uniformly random offsets."""
        return (self.low + self.high) / 2

    @property
    def mean_square(self) -> float:
        """Return the mean square of uniformly random offsets."""
        return self.mean**2 + ((self.high - self.low + 1) ** 2 - 1) / 12

    def within(self, size: float) -> "Operand":
        """Return the operand with offsets of at most this magnitude."""
        most = round(min(self.largest, max(1, size)))
        return self._replace(low=max(self.low, -most), high=min(self.high, most))

    def codes(self, offsets: Array) -> Array:
        """Return the elements that have these offsets."""
        return np.asarray(offsets + self.zero).astype(self.spec.dtype.holder)

    def random(self, rng: np.random.Generator, density: float = 1) -> Array:
        """Return a tensor in which a share `density` of the offsets is random, and the rest 0."""
        count = stock_size(self.spec.shape)
        offsets = rng.integers(self.low, self.high + 1, count) * (rng.random(count) < density)
        return filled(self.codes(offsets), self.spec.shape, rng)

    def signed(self, sizes: Array, rng: np.random.Generator) -> Array:
        """Return offsets of these sizes, of either sign where both fit."""
        offsets = sizes * signs(sizes.shape, rng)
        return np.where((offsets < self.low) | (offsets > self.high), -offsets, offsets)


def typical_sum(source: Operand, weights: Operand, terms: float) -> float:
    """Return the root mean square of a sum of random products."""
    mean = source.mean * weights.mean
    return math.sqrt(terms * source.mean_square * weights.mean_square + terms * max(0, terms - 1) * mean**2)


def quietened(source: Operand, weights: Operand, terms: int, wanted: float) -> tuple[Operand, Operand, float]:
    """Return narrower operands, and the share of the weights to keep, with which a typical sum is at most `wanted`."""

    def gain() -> float:
        return min(1, wanted / typical_sum(source, weights, terms))

    source = source.within(max(_QUIETEST, source.largest * math.sqrt(gain())))
    weights = weights.within(max(_QUIETEST, weights.largest * gain()))
    source = source.within(max(_QUIETEST, source.largest * gain()))
    density = 1.0
    while density * terms > _LEAST_TERMS and typical_sum(source, weights, density * terms) > _MOST_EXCESS * wanted:
        density /= 2
    return source, weights, density
