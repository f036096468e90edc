"""Random draws that stay cheap for large tensors."""

import math
from collections.abc import Sequence

import numpy as np

from convdv.stimulus.data.scale_fit import Array

Shape = tuple[int, ...]
STOCK = 4096  # values that are made with care; a larger tensor repeats them


def filled(stock: Array, shape: Shape, rng: np.random.Generator) -> Array:
    """Return a tensor of values from a stock of at most 65,536."""
    if len(stock) == math.prod(shape):
        return rng.permutation(stock).reshape(shape)
    return np.asarray(stock.take(rng.integers(len(stock), size=shape, dtype=np.uint16)))


def mixed(kinds: Sequence[Array], rng: np.random.Generator, shares: Sequence[float] | None = None) -> Array:
    """Take each element from one of several arrays, as often as their shares say."""
    ends = np.cumsum(shares or [1] * len(kinds))
    chosen = np.searchsorted(ends, rng.random(kinds[0].shape) * ends[-1])
    return np.asarray(np.choose(chosen, kinds))


def signs(shape: Shape, rng: np.random.Generator) -> Array:
    return 2 * rng.integers(2, size=shape) - 1


def some(count: int, most: int, rng: np.random.Generator) -> Array:
    """Return at least one and at most `most` different indices below `count`, in random order."""
    return rng.choice(count, max(1, min(count, most)), replace=False)


def best(candidates: Array, costs: Array) -> Array:
    """Return the cheapest candidates along the first axis."""
    return np.asarray(np.take_along_axis(candidates, costs.argmin(axis=0)[None], axis=0)[0])
