"""The sums of a convolution, with the terms added in the device's order."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from convdv_golden.blocks import BLOCK_SUMS, BLOCK_TERMS, add_in_order, as_rows, boxes, chunks
from convdv_golden.bound import operand_marks
from convdv_golden.formats import Array
from convdv_golden.job import Job, Op, spatial_axes
from convdv_golden.requant import magnitude, wrapped
from convdv_golden.windows import Axis, Track, Walk, backward_walk, filter_walk, forward_walk, walk_indices

from . import conv_blas
from .quantised import centred

# Below this, a BLAS call for each tap costs more than it saves.
_BLAS_MACS_PER_TAP = 2048


def conv_sums(job: Job, inputs: Mapping[str, Array], part: range, wide: bool = False) -> Array:
    """The sums over one split-K part, as the accumulator holds them."""
    sums = unwrapped_sums(job, inputs, part, wide)
    return sums if job.dtype.is_float else wrapped(sums, job.acc_bits)


def conv_terms(job: Job, inputs: Mapping[str, Array]) -> Array:
    """Return, for each float sum, a count that is at least that of its terms which are not zero."""
    if all(inputs[spec.name].all() for spec in job.operands):
        return np.array(job.sum_length)
    return conv_sums(job, operand_marks(job, inputs), range(job.operation.split_length(job)), wide=True)


@np.errstate(all="ignore")
def unwrapped_sums(job: Job, inputs: Mapping[str, Array], part: range, wide: bool = False) -> Array:
    """In the result's shape: exact from integers, else float32 (float64 if `wide`)."""
    first, second = map(centred, (inputs[spec.name] for spec in job.operands), (job.x_zero, job.w_zero))
    if job.dtype.is_float:
        terms = conv_blas.Terms(1, np.float64 if wide else first.dtype.type)
    else:
        largest = max(1, magnitude(first) * magnitude(second))
        terms = conv_blas.Terms(largest, np.int32 if largest * job.sum_length < 2**31 else np.int64)
    axes = spatial_axes(job)
    spatial = tuple(range(-len(axes), 0))
    flipped = job.mode == "conv"
    macs_per_tap = job.n * job.k * job.c // job.groups * math.prod(axis.most_outputs for axis in axes)
    use_blas = not job.dtype.is_float and macs_per_tap >= _BLAS_MACS_PER_TAP

    if job.op is Op.CONV_WGRAD:
        # Only the images that the part touches are read.
        positions = math.prod(job.out_size)
        images = slice(part.start // positions, -(-part.stop // positions))
        part = range(part.start - images.start * positions, part.stop - images.start * positions)
        dy, x = (_split_groups(operand[images], job.groups) for operand in (first, second))
        dw = (
            conv_blas.filter_sums(dy, x, axes, part, terms)
            if use_blas
            else _filter_sums(dy, x, axes, part, terms.sum_type)
        )
        return np.ascontiguousarray(np.flip(dw, spatial) if flipped else dw).reshape(job.result.shape)

    # dgrad is fprop with the filter's two channel axes swapped, and the windows walked from the other side.
    backward = job.op is Op.CONV_DGRAD
    w = second.reshape(job.groups, -1, *second.shape[1:])
    w = w.swapaxes(1, 2) if backward else w
    w = np.flip(w, spatial) if flipped else w
    source, w = (operand[:, :, part.start : part.stop] for operand in (_split_groups(first, job.groups), w))
    if use_blas:
        sums = conv_blas.image_sums(source, w, axes, backward, terms)
    else:
        walks = [backward_walk(axis) if backward else forward_walk(axis) for axis in axes]
        sums = _image_sums(source, w, [walk.reversed() for walk in walks] if flipped else walks, terms.sum_type)
    return np.ascontiguousarray(sums).reshape(job.result.shape)


def _split_groups(images: Array, groups: int) -> Array:
    return images.reshape(len(images), groups, -1, *images.shape[2:])


def _image_sums(source: Array, w: Array, walks: Sequence[Walk], dtype: type) -> Array:
    """[N, G, in, *space] and [G, out, in, *taps] give [N, G, out, positions]."""
    spatial = range(3, source.ndim)
    source_rows = as_rows(source.transpose(*spatial, 2, 1, 0), len(spatial))
    filter_rows = as_rows(w.transpose(*spatial, 2, 0, 1), len(spatial))
    steps = range(math.prod(walk.steps for walk in walks))
    return _sums_of_products(source_rows, filter_rows, walks, steps, dtype).transpose(2, 1, 3, 0)


def _filter_sums(dy: Array, x: Array, axes: Sequence[Axis], part: range, dtype: type) -> Array:
    """[N, G, K, *outputs] and [N, G, C, *inputs] give [G, K, C, *taps]."""
    spatial = range(3, x.ndim)
    x_rows, dy_rows = (as_rows(operand.transpose(0, *spatial, 1, 2), 1 + len(spatial))[:, None] for operand in (x, dy))
    image = Track(np.zeros(1, np.intp), 1, len(x))
    # A part counts positions, so a walk that it cuts short must take a step for every one, even on padding.
    is_cut = len(part) < len(dy_rows) - 1
    walks = [Walk(image, image, len(x)), *(filter_walk(axis, every_output=is_cut) for axis in axes)]
    steps = part if is_cut else range(math.prod(walk.steps for walk in walks))
    sums = _sums_of_products(x_rows, dy_rows, walks, steps, dtype).transpose(1, 3, 2, 0)
    return sums.reshape(*sums.shape[:3], *(axis.filter for axis in axes))


def _sums_of_products(source: Array, partner: Array, walks: Sequence[Walk], steps: range, dtype: type) -> Array:
    """[rows, channels, G, A] and [rows, channels, G, B] give [positions, G, A, B].

    Each sum runs over the steps of the walks, and within a step over the channels. A skipped step reads
    the row of zeros on both sides, so that an infinity never meets padding.
    """
    _, channels, groups, width = source.shape
    shape = (math.prod(walk.positions for walk in walks), groups, width, partner.shape[3])
    sums: Array = np.zeros(shape, dtype)
    for positions, group, a, b in boxes(shape, BLOCK_SUMS):
        block = sums[positions, group, a, b]
        depth = BLOCK_TERMS // block.size
        for some_steps in chunks(steps, depth // channels):
            source_row, partner_row = walk_indices(walks, some_steps, positions)
            for channel in chunks(range(channels), depth):
                left = source[source_row, channel, group, a].swapaxes(1, 2)
                right = partner[partner_row, channel, group, b].swapaxes(1, 2)
                products = np.multiply(left[..., :, None], right[..., None, :], dtype=sums.dtype, order="C")
                add_in_order(block, products.reshape(-1, *block.shape))
    return sums
