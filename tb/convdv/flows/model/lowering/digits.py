"""Says an operand in a device's type, though it has another sign or more bits."""

import math
from typing import NamedTuple

import numpy as np

from convdv_golden import DType

from .canonical import Array


class Digits(NamedTuple):
    """Writes a value of the type `source` as `offset` plus digits of the type `target`, the lowest first."""

    source: DType
    target: DType

    @property
    def fits(self) -> bool:
        """Whether each value is its own one digit."""
        if self.source.is_float:
            return True
        source, target = self.source.int_format, self.target.int_format
        return target.low <= source.low and source.high <= target.high

    @property
    def weights(self) -> list[int]:
        """What each digit counts."""
        if self.fits:
            return [1]
        bits = self.target.int_format.bits
        return [1 << bits * place for place in range(math.ceil(self.source.int_format.bits / bits))]

    @property
    def offset(self) -> int:
        return 0 if self.fits else self.source.int_format.low - self.target.int_format.low * sum(self.weights)

    @property
    def largest(self) -> int:
        """The largest magnitude of an integer digit."""
        number_format = (self.source if self.fits else self.target).int_format
        return max(-number_format.low, number_format.high)

    def of(self, values: Array) -> list[Array]:
        """Return an array for each digit."""
        if self.fits:
            return [values.astype(self.target.holder)]
        target = self.target.int_format
        unsigned = values.astype(np.int64) - self.source.int_format.low
        digits = (unsigned // weight % (1 << target.bits) + target.low for weight in self.weights)
        return [digit.astype(self.target.holder) for digit in digits]
