"""Integer convolution as one matrix product a tap. An integer sum is the same in any order."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from convdv_golden.blocks import boxes, chunks
from convdv_golden.formats import Array
from convdv_golden.windows import Axis, tap_slices

_MOST_TERMS = 1 << 10
_BLOCK_ELEMENTS = 1 << 18
_FEWEST_COLUMNS = 256


class Terms(NamedTuple):
    """What is known of a job's products."""

    largest: int  # in magnitude, and at least 1
    sum_type: type  # holds every sum


def image_sums(source: Array, w: Array, axes: Sequence[Axis], backward: bool, terms: Terms) -> Array:
    """fprop or dgrad: [N, G, in, *space] and [G, out, in, *taps] give [N, G, out, *space]."""
    size = [axis.size if backward else axis.out for axis in axes]
    sums: Array = np.zeros((len(source), *w.shape[:2], *size), terms.sum_type)
    w = w.reshape(*w.shape[:3], -1)
    x, y = (sums, source) if backward else (source, sums)
    for tap, x_block, y_block in _blocks(x, y, axes):
        read, written = (y_block, x_block) if backward else (x_block, y_block)
        written += _exact_product(w[..., tap], _columns(read), terms).reshape(written.shape)
    return sums


def filter_sums(dy: Array, x: Array, axes: Sequence[Axis], part: range, terms: Terms) -> Array:
    """wgrad over a range of the flattened positions: [N, G, K, ...] and [N, G, C, ...] give [G, K, C, *taps]."""
    in_part = np.zeros((len(dy), 1, 1, *dy.shape[3:]), dy.dtype)
    in_part.reshape(-1)[part.start : part.stop] = 1
    taps = [axis.filter for axis in axes]
    sums: Array = np.zeros((*dy.shape[1:3], x.shape[2], math.prod(taps)), terms.sum_type)
    for tap, x_block, dy_block in _blocks(x, dy * in_part, axes):
        sums[..., tap] += _exact_product(_columns(dy_block), _columns(x_block).swapaxes(1, 2), terms)
    return sums.reshape(*sums.shape[:3], *taps)


def _blocks(x: Array, y: Array, axes: Sequence[Axis]) -> Iterator[tuple[int, Array, Array]]:
    """Each tap's flat index, with views [G, channels, N, *space] of the parts of x and y that it joins, in blocks."""
    columns = max(_FEWEST_COLUMNS, _BLOCK_ELEMENTS // (x.shape[1] * max(x.shape[2], y.shape[2])))
    x, y = np.moveaxis(x, 0, 2), np.moveaxis(y, 0, 2)
    for slices in itertools.product(*map(tap_slices, axes)):
        index, inputs, outputs = zip(*slices, strict=True)
        tap = int(np.ravel_multi_index(index, [axis.filter for axis in axes]))
        x_view, y_view = x[..., *inputs], y[..., *outputs]
        for box in boxes(x_view.shape[2:], columns):
            yield tap, x_view[:, :, *box], y_view[:, :, *box]


def _columns(block: Array) -> Array:
    return block.reshape(*block.shape[:2], -1)


def _exact_product(left: Array, right: Array, terms: Terms) -> Array:
    """The product of two stacks of integer matrices."""
    # With one term to a sum, as in depthwise layers, matmul would leave BLAS for a slow loop.
    if left.shape[2] == 1:
        return np.asarray(np.multiply(left, right, dtype=terms.sum_type))
    total: Array = np.zeros((*left.shape[:2], right.shape[2]), terms.sum_type)
    # No partial sum may pass the point up to which floats hold every integer: 2**24 or 2**53.
    floats, exact = (np.float32, 1 << 24) if terms.largest < 1 << 16 else (np.float64, 1 << 53)
    for some in chunks(range(left.shape[2]), min(_MOST_TERMS, exact // terms.largest)):
        total += (left[:, :, some].astype(floats) @ right[:, some].astype(floats)).astype(terms.sum_type)
    return total
