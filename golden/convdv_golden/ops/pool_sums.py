"""The maxima and sums of pooling, with the terms taken in the device's order."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from convdv_golden.blocks import BLOCK_SUMS, BLOCK_TERMS, add_in_order, as_rows, blockwise, boxes, chunks
from convdv_golden.bound import operand_marks
from convdv_golden.errors import JobError
from convdv_golden.formats import Array
from convdv_golden.job import Job, Op, spatial_axes
from convdv_golden.windows import Axis, Walk, backward_walk, forward_walk, taps_inside, walk_indices

from .quantised import centred


def max_and_mask(job: Job, x: Array) -> tuple[Array, Array]:
    """Each window's winner, and its index in the plane: the last NaN, or else the first of the greatest."""
    walks = [forward_walk(axis) for axis in spatial_axes(job)]
    # The filler is never greater than the first tap, which always lies inside the input.
    rows = _plane_rows(x, filler=-np.inf if job.dtype.is_float else job.dtype.number_format.low)
    shape = (math.prod(job.out_size), job.n * job.c)
    best, mask = np.empty(shape, x.dtype), np.empty(shape, np.int32)
    for box, is_first, index in _tap_blocks(walks, job.n * job.c):
        taps = rows[index, box[1]]
        winner = taps.argmax(axis=0)
        if (is_nan := np.isnan(taps)).any():
            winner = np.where(is_nan.any(axis=0), len(taps) - 1 - is_nan[::-1].argmax(axis=0), winner)
        value = np.take_along_axis(taps, winner[None], axis=0)[0]
        wins = is_first or (value > best[box]) | np.isnan(value)
        np.copyto(best[box], value, where=wins)
        np.copyto(mask[box], index[winner, np.arange(len(winner))[:, None]], where=wins)
    return _logical(best, job), _logical(mask, job)


@np.errstate(all="ignore")
def pool_sums(job: Job, inputs: Mapping[str, Array], dtype: type = np.float32) -> Array:
    """The result, before conversion, of every kind of pooling that adds. Integers are added as `dtype` too."""
    values = inputs[job.operands[0].name]
    if job.pool == "max":
        return _scattered(job, values, inputs["mask"], dtype)
    axes = spatial_axes(job)
    reciprocal = divisors(job, dtype)
    np.divide(1, reciprocal, out=reciprocal)
    if job.op is Op.POOL_FWD:
        sums = _window_sums(job, _plane_rows(values, 0), [forward_walk(axis) for axis in axes], dtype)
        sums *= reciprocal
        return sums
    shares: Array = _plane_rows(values, 0).astype(dtype, copy=False)
    shares[:-1] *= reciprocal.reshape(-1, 1)
    # Rising output position is falling tap.
    return _window_sums(job, shares, [backward_walk(axis).reversed() for axis in axes], dtype)


def pool_terms(job: Job, inputs: Mapping[str, Array]) -> Array:
    """Return, for each sum, a count that is at least that of its terms which are not zero."""
    if not job.dtype.is_float or inputs[job.operands[0].name].all():
        return np.array(job.sum_length)
    counts = pool_sums(job, {**inputs, **operand_marks(job, inputs)}, np.float64)
    counts *= 1 if job.pool == "max" else math.prod(job.filter)  # which no divisor exceeds
    np.minimum(np.ceil(counts, out=counts), job.sum_length, out=counts)
    return counts.astype(np.min_scalar_type(job.sum_length))


def whole_sums(job: Job, x: Array) -> Array:
    """Each window's exact sum of x - x_zero."""
    walks = [forward_walk(axis) for axis in spatial_axes(job)]
    return _window_sums(job, _plane_rows(centred(x, job.x_zero), 0), walks, np.int64)


def dequantised_means(job: Job, x: Array) -> Array:
    """Each window's float32 average of x_scale * (x - x_zero), by a true division."""
    rows = _plane_rows(centred(x, job.x_zero), 0).astype(np.float32)
    rows *= np.float32(job.x_scale)
    sums = _window_sums(job, rows, [forward_walk(axis) for axis in spatial_axes(job)], np.float32)
    sums /= divisors(job, np.float32)
    return sums


def check_mask(job: Job, mask: Array) -> None:
    """Refuse a mask with an index outside its own window."""
    axes = spatial_axes(job)[::-1]
    origins = [
        np.arange(axis.out, dtype=np.int32).reshape(-1, *[1] * trailing) * axis.stride - axis.pad
        for trailing, axis in enumerate(axes)
    ]

    def outside(rest: Array, *origins: Array) -> Array:
        wrong = np.zeros(rest.shape, bool)
        for axis, origin in zip(axes, origins, strict=True):
            rest, coordinate = np.divmod(rest, axis.size)
            wrong |= coordinate >= axis.size - axis.cropped
            coordinate -= origin
            wrong |= (coordinate < 0) | (coordinate >= axis.span) | (coordinate % axis.dilation != 0)
        wrong |= rest != 0
        return wrong

    if (wrong := blockwise(outside, mask, *origins)).any():
        index = [int(i) for i in np.unravel_index(wrong.argmax(), mask.shape)]
        raise JobError(f"index {mask[*index]} at {index} is outside its own window")


def divisors(job: Job, dtype: type) -> Array:
    """What an average divides by: one count, or one for each output position."""
    if job.count_pad and not job.ceil_mode:
        return np.array([math.prod(job.filter)]).astype(dtype)
    axes = spatial_axes(job)
    if job.count_pad:  # the padding counts as input, and the overhang does not
        axes = tuple(
            Axis(axis.size + axis.pad + end, axis.filter, axis.stride, axis.dilation, 0, axis.pad_end - end)
            for axis, end in zip(axes, job.pad_end, strict=True)
        )
    *outer, last = (taps_inside(axis)[1] for axis in axes)
    counts: Array = np.empty(job.out_size, dtype)
    np.multiply(functools.reduce(np.multiply.outer, outer)[..., None], last, out=counts, casting="unsafe")
    return counts


def _window_sums(job: Job, rows: Array, walks: Sequence[Walk], dtype: type) -> Array:
    sums: Array = np.zeros((job.n * job.c, math.prod(job.result.shape[2:])), dtype)
    for box, is_first, index in _tap_blocks(walks, job.n * job.c):
        stored = sums.T[box]
        block = np.zeros(stored.shape, dtype) if is_first else np.ascontiguousarray(stored)
        add_in_order(block, rows[index, box[1]].astype(dtype, copy=False))
        stored[...] = block
    return sums.reshape(job.result.shape)


def _scattered(job: Job, dy: Array, mask: Array, dtype: type) -> Array:
    planes, plane_size = job.n * job.c, math.prod(job.size)
    dy, mask = dy.reshape(planes, -1), mask.reshape(planes, -1)
    dx: Array = np.zeros(planes * plane_size, dtype)
    for box in boxes(dy.shape, BLOCK_TERMS):
        index = np.arange(box[0].start, box[0].stop)[:, None] * plane_size + mask[box]
        np.add.at(dx, index.ravel(), dy[box].astype(dtype).ravel())  # unbuffered, so one addition after another
    return dx.reshape(job.result.shape)


def _tap_blocks(walks: Sequence[Walk], planes: int) -> Iterator[tuple[tuple[slice, ...], bool, Array]]:
    """A box of [positions, planes], whether these are its first taps, and their rows [taps, positions]."""
    steps = range(math.prod(walk.steps for walk in walks))
    for box in boxes((math.prod(walk.positions for walk in walks), planes), BLOCK_SUMS):
        for some_steps in chunks(steps, BLOCK_TERMS // math.prod(cut.stop - cut.start for cut in box)):
            yield box, some_steps.start == 0, walk_indices(walks, some_steps, box[0])[0]


def _plane_rows(values: Array, filler: float) -> Array:
    return as_rows(values.reshape(math.prod(values.shape[:2]), -1).T, 1, filler)


def _logical(rows: Array, job: Job) -> Array:
    return np.ascontiguousarray(rows.T).reshape(job.result.shape)
