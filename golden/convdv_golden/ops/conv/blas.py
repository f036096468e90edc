"""Integer convolution as one matrix product a tap. An integer sum is the same in any order."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from convdv_golden.numbers.blocks import boxes, chunks
from convdv_golden.numbers.formats import FLOAT32_DIGITS, FLOAT64_DIGITS, Array
from convdv_golden.ops.window import taps
from convdv_golden.tensors.windows import Axis

_MOST_TERMS = 1 << 10
_BLOCK_ELEMENTS = 1 << 18
_FEWEST_COLUMNS = 256
_SMALL_TERM = 1 << 16  # float32 holds a sum of at least 256 smaller ones


class Terms(NamedTuple):
    """Holds what is known of a job's products."""

    largest: int  # in magnitude, and at least 1
    sum_type: type  # holds every sum


def image_sums(source: Array, w: Array, axes: Sequence[Axis], backward: bool, terms: Terms) -> Array:
    """Return the sums [N, G, out, *space] of fprop or dgrad, from [N, G, in, *space] and [G, out, in, *taps]."""
    size = [axis.size if backward else axis.out for axis in axes]
    sums: Array = np.zeros((len(source), *w.shape[:2], *size), terms.sum_type)
    w = w.reshape(*w.shape[:3], -1)
    x, y = (sums, source) if backward else (source, sums)
    for tap, x_block, y_block in _blocks(x, y, axes):
        read, written = (y_block, x_block) if backward else (x_block, y_block)
        written += _exact_product(w[..., tap], _columns(read), terms).reshape(written.shape)
    return sums


def filter_sums(dy: Array, x: Array, axes: Sequence[Axis], part: range, terms: Terms) -> Array:
    """Return the sums [G, K, C, *taps] of wgrad over some flattened positions of [N, G, K, ...] and [N, G, C, ...]."""
    in_part = np.zeros((len(dy), 1, 1, *dy.shape[3:]), dy.dtype)
    in_part.reshape(-1)[part.start : part.stop] = 1
    filter_size = [axis.filter for axis in axes]
    sums: Array = np.zeros((*dy.shape[1:3], x.shape[2], math.prod(filter_size)), terms.sum_type)
    for tap, x_block, dy_block in _blocks(x, dy * in_part, axes):
        sums[..., tap] += _exact_product(_columns(dy_block), _columns(x_block).swapaxes(1, 2), terms)
    return sums.reshape(*sums.shape[:3], *filter_size)


def _blocks(x: Array, y: Array, axes: Sequence[Axis]) -> Iterator[tuple[int, Array, Array]]:
    """Yield each tap's flat index, with views [G, channels, N, *space] of blocks of the x and y that it joins."""
    columns = max(_FEWEST_COLUMNS, _BLOCK_ELEMENTS // (x.shape[1] * max(x.shape[2], y.shape[2])))
    x = np.moveaxis(x, 0, 2)
    y = np.moveaxis(y, 0, 2)
    for tap in taps(axes):
        flat_index = int(np.ravel_multi_index(tap.in_filter, [axis.filter for axis in axes]))
        x_view = x[:, :, :, *tap.inputs]
        y_view = y[:, :, :, *tap.outputs]
        for box in boxes(x_view.shape[2:], columns):
            yield flat_index, x_view[:, :, *box], y_view[:, :, *box]


def _columns(block: Array) -> Array:
    return block.reshape(*block.shape[:2], -1)


def _exact_product(left: Array, right: Array, terms: Terms) -> Array:
    """Return the product of two stacks of integer matrices."""
    # With one term to a sum, as in depthwise layers, matmul would leave BLAS for a slow loop.
    if left.shape[2] == 1:
        return np.asarray(np.multiply(left, right, dtype=terms.sum_type))
    if terms.largest >> FLOAT64_DIGITS:  # no float holds such a product; int64 wraps, as any accumulator would
        return np.asarray(left.astype(np.int64) @ right.astype(np.int64))
    total: Array = np.zeros((*left.shape[:2], right.shape[2]), terms.sum_type)
    # No partial sum may pass the point up to which floats hold every integer.
    floats, digits = (np.float32, FLOAT32_DIGITS) if terms.largest < _SMALL_TERM else (np.float64, FLOAT64_DIGITS)
    for some in chunks(range(left.shape[2]), min(_MOST_TERMS, (1 << digits) // terms.largest)):
        total += (left[:, :, some].astype(floats) @ right[:, some].astype(floats)).astype(terms.sum_type)
    return total
