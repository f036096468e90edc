"""The maxima and sums of pooling, with the terms taken in the device's order."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.blocks import BLOCK_SUMS, BLOCK_TERMS, add_in_order, as_rows, boxes, chunks
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.ops.quantised import centred
from convdv_golden.tensors.windows import Axis, Walk, backward_walk, forward_walk, taps_inside, walk_indices

from .job import PoolJob


class _TapBlock(NamedTuple):
    """Holds some taps of a block of the result, which is seen as [positions, planes]."""

    positions: slice
    planes: slice
    is_first: bool  # whether these are the block's first taps
    rows: Array  # [taps, positions]: the row of the source that each tap reads


def max_and_mask(job: PoolJob, x: Array) -> tuple[Array, Array]:
    """Return each window's winner, and its index in the plane: the last NaN, or else the first of the greatest."""
    # The filler is never greater than the first tap, which always lies inside the input.
    source = _plane_rows(x, filler=-np.inf if job.dtype.is_float else job.dtype.number_format.low)
    shape = (math.prod(job.out_size), job.n * job.c)
    best = np.empty(shape, x.dtype)
    mask = np.empty(shape, np.int32)
    for block in _tap_blocks(_forward_walks(job), job.n * job.c):
        taps = source[block.rows, block.planes]
        winner = taps.argmax(axis=0)
        is_nan = np.isnan(taps)
        if is_nan.any():
            last_nan = len(taps) - 1 - is_nan[::-1].argmax(axis=0)
            winner = np.where(is_nan.any(axis=0), last_nan, winner)
        value = np.take_along_axis(taps, winner[None], axis=0)[0]
        box = (block.positions, block.planes)
        wins = block.is_first or (value > best[box]) | np.isnan(value)
        np.copyto(best[box], value, where=wins)
        np.copyto(mask[box], block.rows[winner, np.arange(len(winner))[:, None]], where=wins)
    return _logical(best, job), _logical(mask, job)


@np.errstate(all="ignore")
def pool_sums(job: PoolJob, inputs: Arrays, dtype: type = np.float32) -> Array:
    """Return the result, before conversion, of every kind of pooling that adds. Integers are added as `dtype` too."""
    values = inputs[job.operands[0].name]
    if job.pool == "max":
        return _scattered(job, values, inputs["mask"], dtype)
    reciprocal = divisors(job, dtype)
    np.divide(1, reciprocal, out=reciprocal)
    if job.op is Op.POOL_FWD:
        sums = _window_sums(job, _plane_rows(values), _forward_walks(job), dtype)
        sums *= reciprocal
        return sums
    shares: Array = _plane_rows(values).astype(dtype, copy=False)
    shares[:-1] *= reciprocal.reshape(-1, 1)  # the last row is the filler
    # Rising output position is falling tap.
    return _window_sums(job, shares, [backward_walk(axis).reversed() for axis in job.windows], dtype)


def whole_sums(job: PoolJob, x: Array) -> Array:
    """Return each window's exact sum of x - x_zero."""
    return _window_sums(job, _plane_rows(centred(x, job.x_zero)), _forward_walks(job), np.int64)


def dequantised_means(job: PoolJob, x: Array) -> Array:
    """Return each window's float32 average of x_scale * (x - x_zero), by a true division."""
    rows = _plane_rows(centred(x, job.x_zero)).astype(np.float32)
    rows *= np.float32(job.x_scale)
    sums = _window_sums(job, rows, _forward_walks(job), np.float32)
    sums /= divisors(job, np.float32)
    return sums


def divisors(job: PoolJob, dtype: type) -> Array:
    """Return what an average divides by: one count, or one for each output position."""
    if job.count_pad and not job.ceil_mode:
        return np.array([math.prod(job.filter)]).astype(dtype)
    axes = tuple(map(_with_padding_as_input, job.windows, job.pad_end)) if job.count_pad else job.windows
    *outer_counts, last_counts = (counts for _, counts in map(taps_inside, axes))
    divisor: Array = np.empty(job.out_size, dtype)
    outer_product = functools.reduce(np.multiply.outer, outer_counts)
    np.multiply(outer_product[..., None], last_counts, out=divisor, casting="unsafe")
    return divisor


def _with_padding_as_input(axis: Axis, pad_end: int) -> Axis:
    """Return an axis whose input takes in the job's own padding, but not the overhang of `ceil_mode`."""
    overhang = axis.pad_end - pad_end
    return Axis(axis.size + axis.pad + pad_end, axis.filter, axis.stride, axis.dilation, pad=0, pad_end=overhang)


def _forward_walks(job: PoolJob) -> list[Walk]:
    return [forward_walk(axis) for axis in job.windows]


def _window_sums(job: PoolJob, source: Array, walks: Sequence[Walk], dtype: type) -> Array:
    sums: Array = np.zeros((job.n * job.c, math.prod(job.result.shape[2:])), dtype)
    for block in _tap_blocks(walks, job.n * job.c):
        stored = sums.T[block.positions, block.planes]
        running = np.zeros(stored.shape, dtype) if block.is_first else np.ascontiguousarray(stored)
        add_in_order(running, source[block.rows, block.planes].astype(dtype, copy=False))
        stored[...] = running
    return sums.reshape(job.result.shape)


def _scattered(job: PoolJob, dy: Array, mask: Array, dtype: type) -> Array:
    """Add each element of dy where its mask points."""
    plane_size = math.prod(job.size)
    dy = dy.reshape(job.n * job.c, -1)
    mask = mask.reshape(dy.shape)
    dx: Array = np.zeros(len(dy) * plane_size, dtype)
    for planes, positions in boxes(dy.shape, BLOCK_TERMS):
        index = np.arange(planes.start, planes.stop)[:, None] * plane_size + mask[planes, positions]
        # This is unbuffered, so it makes one addition after another.
        np.add.at(dx, index.ravel(), dy[planes, positions].astype(dtype).ravel())
    return dx.reshape(job.result.shape)


def _tap_blocks(walks: Sequence[Walk], plane_count: int) -> Iterator[_TapBlock]:
    steps = range(math.prod(walk.steps for walk in walks))
    position_count = math.prod(walk.positions for walk in walks)
    for positions, planes in boxes((position_count, plane_count), BLOCK_SUMS):
        block_size = (positions.stop - positions.start) * (planes.stop - planes.start)
        for some_steps in chunks(steps, BLOCK_TERMS // block_size):
            rows, _ = walk_indices(walks, some_steps, positions)
            yield _TapBlock(positions, planes, some_steps.start == 0, rows)


def _plane_rows(values: Array, filler: float = 0) -> Array:
    """Return [N, C, *space] as [positions, planes], with a last row of `filler` for skipped taps."""
    return as_rows(values.reshape(math.prod(values.shape[:2]), -1).T, 1, filler)


def _logical(rows: Array, job: PoolJob) -> Array:
    """Return [positions, planes] in the result's shape."""
    return np.ascontiguousarray(rows.T).reshape(job.result.shape)
