"""Random integer operands whose sums of products have a wanted size."""

import math
from typing import NamedTuple

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import TensorSpec

from .draws import STOCK, filled, signs

_QUIETEST = 2  # below this size an operand gets sparser, and not smaller


class Operand(NamedTuple):
    """An offset is an element less the zero point."""

    spec: TensorSpec
    zero: int
    low: int  # offset
    high: int

    @classmethod
    def of(cls, spec: TensorSpec, zero: int) -> "Operand":
        form = spec.dtype.int_format
        return cls(spec, zero, form.low - zero, form.high - zero)

    @property
    def largest(self) -> int:
        return max(-self.low, self.high)

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    @property
    def mean_square(self) -> float:
        return self.mean**2 + ((self.high - self.low + 1) ** 2 - 1) / 12

    def within(self, size: float) -> "Operand":
        most = round(min(self.largest, max(1, size)))
        return self._replace(low=max(self.low, -most), high=min(self.high, most))

    def codes(self, offsets: Array) -> Array:
        return np.asarray(offsets + self.zero).astype(self.spec.dtype.holder)

    def random(self, rng: np.random.Generator, density: float = 1) -> Array:
        count = min(STOCK, math.prod(self.spec.shape))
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
    while density * terms > 0.5 and typical_sum(source, weights, density * terms) > 1.3 * wanted:
        density /= 2
    return source, weights, density
