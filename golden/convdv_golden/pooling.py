"""Max and average pooling, forward and backward."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .blocks import BLOCK_SUMS, BLOCK_TERMS, add_in_order, as_rows, boxes, chunks
from .errors import JobError
from .formats import Array
from .job import Job, Op, spatial_axes
from .windows import Walk, backward_walk, forward_walk, taps_inside, walk_indices


def max_and_mask(job: Job, x: Array) -> tuple[Array, Array]:
    """Each window's winner, and its index in the plane: the last NaN, or else the first of the greatest."""
    walks = [forward_walk(axis) for axis in spatial_axes(job)]
    # The filler is never greater than the first tap, which always lies inside the input.
    rows = _plane_rows(x, filler=-128 if x.dtype == np.int8 else -np.inf)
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
def pool_sums(job: Job, inputs: Mapping[str, Array]) -> Array:
    """The result, before conversion, of every kind of pooling that adds. int8 is added as float32."""
    values = inputs[job.operands[0].name]
    if job.pool == "max":
        return _scattered(job, values, inputs["mask"])
    axes = spatial_axes(job)
    reciprocal = 1 / _divisors(job).astype(np.result_type(values, np.float32))
    if job.op is Op.POOL_FWD:
        sums = _window_sums(job, values, [forward_walk(axis) for axis in axes])
        sums *= reciprocal
        return sums
    # Rising output position is falling tap.
    return _window_sums(job, values * reciprocal, [backward_walk(axis).reversed() for axis in axes])


def check_mask(job: Job, mask: Array) -> None:
    """Refuse a mask with an index outside its own window."""
    wrong = np.zeros(mask.shape, bool)
    rest = mask
    for trailing, axis in enumerate(reversed(spatial_axes(job))):
        rest, coordinate = np.divmod(rest, axis.size)
        origin = np.arange(axis.out, dtype=np.int32).reshape(-1, *[1] * trailing) * axis.stride - axis.pad
        coordinate -= origin
        wrong |= (coordinate < 0) | (coordinate >= axis.span) | (coordinate % axis.dilation != 0)
    wrong |= rest != 0
    if wrong.any():
        index = [int(i) for i in np.unravel_index(wrong.argmax(), mask.shape)]
        raise JobError(f"index {mask[*index]} at {index} is outside its own window")


def _divisors(job: Job) -> Array:
    if job.count_pad:
        return np.array([math.prod(job.filter)])
    counts: list[Array] = [taps_inside(axis)[1] for axis in spatial_axes(job)]
    return functools.reduce(np.multiply.outer, counts)


def _window_sums(job: Job, values: Array, walks: Sequence[Walk]) -> Array:
    rows = _plane_rows(values, filler=0)
    sums = np.zeros((math.prod(job.result.shape[2:]), job.n * job.c), np.result_type(values, np.float32))
    for box, _, index in _tap_blocks(walks, job.n * job.c):
        add_in_order(sums[box], rows[index, box[1]].astype(sums.dtype, copy=False))
    return _logical(sums, job)


def _scattered(job: Job, dy: Array, mask: Array) -> Array:
    planes, plane_size = job.n * job.c, math.prod(job.size)
    dy, mask = dy.reshape(planes, -1), mask.reshape(planes, -1)
    dx = np.zeros(planes * plane_size, dy.dtype)
    for box in boxes(dy.shape, BLOCK_TERMS):
        index = np.arange(box[0].start, box[0].stop)[:, None] * plane_size + mask[box]
        np.add.at(dx, index.ravel(), dy[box].ravel())  # unbuffered, so one addition after another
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
