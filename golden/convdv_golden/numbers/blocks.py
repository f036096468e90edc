"""Working through large arrays a block at a time, without changing the order of a sum."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Box = tuple[slice, ...]

BLOCK_TERMS = 1 << 17
"""Terms formed at once: enough to hide Python's overhead, few enough to stay in the cache."""

BLOCK_SUMS = 1 << 12
"""Running sums advanced at once."""

BLOCK_ELEMENTS = 1 << 16
"""Elements that go through a chain of element-wise steps at once."""

_FEWEST_SUMS_TO_REDUCE = 8


def chunks(span: range, length: int) -> list[slice]:
    """Cut a range into consecutive slices of `length`, or of one element if that is 0."""
    length = max(1, length)
    return [slice(start, min(start + length, span.stop)) for start in span[::length]]


def boxes(shape: Sequence[int], volume: int) -> Iterator[Box]:
    """Tile an array in C order with boxes of at most `volume` elements."""
    cuts = [chunks(range(size), volume // math.prod(shape[axis + 1 :])) for axis, size in enumerate(shape)]
    return itertools.product(*cuts)


def blockwise(function: Callable[..., Array], first: Array, *others: Array | None, out: Array | None = None) -> Array:
    """Apply an element-wise function to arrays, with temporaries of only a block's size.

    The others are broadcast to the shape of the first, or are None. `out` is memory that may be used for the result.
    """
    if first.size <= BLOCK_ELEMENTS:
        return function(first, *others)
    arrays = [first, *(None if other is None else np.broadcast_to(other, first.shape) for other in others)]
    for box in boxes(first.shape, BLOCK_ELEMENTS):
        block = function(*(None if array is None else array[box] for array in arrays))
        if out is None:
            out = np.empty(first.shape, block.dtype)
        out[box] = block
    assert out is not None
    return out


def as_rows(values: Array, index_axes: int, filler: float = 0) -> Array:
    """Copy an array with its leading axes flattened into one, and a last row of `filler` for skipped taps."""
    rows = np.empty((math.prod(values.shape[:index_axes]) + 1, *values.shape[index_axes:]), values.dtype)
    rows[:-1].reshape(values.shape)[...] = values
    rows[-1] = filler
    return rows


def add_in_order(sums: Array, terms: Array) -> None:
    """Add `terms[0]`, `terms[1]`, ... to `sums`, rounding after each. Overwrites `terms`.

    A skipped tap may be passed as 0: a sum that starts at +0 is never -0, so adding 0 changes no bit.
    """
    terms = np.ascontiguousarray(terms)
    terms[0] += sums
    # NumPy's reduce goes row by row, except along the fastest axis in memory, where it adds pairwise.
    if sums.size < _FEWEST_SUMS_TO_REDUCE:
        sums[...] = np.add.accumulate(terms, axis=0, dtype=sums.dtype)[-1]
    else:
        sums[...] = np.add.reduce(terms, axis=0, dtype=sums.dtype)


def along_channels(vector: Array, ndim: int) -> Array:
    """Shape a vector so that it broadcasts along axis 1 of an array with `ndim` axes."""
    return with_trailing_axes(vector.reshape(-1), ndim - 2)


def with_trailing_axes(values: Array, count: int) -> Array:
    """Return a view with `count` more axes of length 1 at the end."""
    return values.reshape(*values.shape, *[1] * count)
