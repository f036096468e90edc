"""Random choices that NumPy makes slowly."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def one_of(values: Sequence[T], rng: np.random.Generator) -> T:
    """Draw what `rng.choice` would, in a fraction of its time and without turning it into a NumPy value."""
    return values[int(rng.integers(len(values)))]
