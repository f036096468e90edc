"""Random draws of arrays that stay cheap for large tensors."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Inputs = dict[str, Array]
ArrayShape = tuple[int, ...]
STOCK = 4096  # values that are made with care; a larger tensor repeats them


def stock_size(shape: ArrayShape) -> int:
    """Return how many values to make for a tensor."""
    return min(STOCK, math.prod(shape))


def filled(stock: Array, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return a tensor of values from a stock of at most 65,536."""
    if len(stock) == math.prod(shape):
        return rng.permutation(stock).reshape(shape)
    return np.asarray(stock.take(rng.integers(len(stock), size=shape, dtype=np.uint16)))


def weighted(kinds: Iterable[tuple[float, Array]], rng: np.random.Generator) -> Array:
    """Take each element from one of several arrays, each of which follows its weight."""
    weights, arrays = zip(*kinds, strict=True)
    ends = np.cumsum(weights)
    chosen = np.searchsorted(ends, rng.random(arrays[0].shape) * ends[-1])
    return np.asarray(np.choose(chosen, arrays))


def mixed(kinds: Iterable[Array], rng: np.random.Generator) -> Array:
    """Take each element from one of several arrays, which are all as likely."""
    return weighted([(1, kind) for kind in kinds], rng)


def signs(shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return an array of 1 and -1."""
    return 2 * rng.integers(2, size=shape) - 1


def some_indices(count: int, most: int, rng: np.random.Generator) -> Array:
    """Return at least one and at most `most` different indices below `count`, in random order."""
    return rng.choice(count, max(1, min(count, most)), replace=False)


def cheapest(candidates: Array, costs: Array) -> Array:
    """Return the candidates of least cost along the first axis."""
    return np.asarray(np.take_along_axis(candidates, costs.argmin(axis=0)[None], axis=0)[0])
