"""The sums of a convolution, with the terms added in the device's order."""

import math
from collections.abc import Sequence

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.blocks import BLOCK_SUMS, BLOCK_TERMS, add_in_order, as_rows, boxes, chunks
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.numbers.requant import largest_magnitude, wrapped
from convdv_golden.ops.quantised import centred
from convdv_golden.tensors.windows import Axis, Track, Walk, backward_walk, filter_walk, forward_walk, walk_indices
from convdv_golden.values import INT32_MAX

from . import blas
from .job import ConvJob

# Below this, a BLAS call for each tap costs more than it saves.
_BLAS_MACS_PER_TAP = 2048


def conv_sums(job: ConvJob, inputs: Arrays, part: range, wide: bool = False) -> Array:
    """Return the sums over one split-K part, as the accumulator holds them."""
    sums = unwrapped_sums(job, inputs, part, wide)
    return sums if job.dtype.is_float else wrapped(sums, job.acc_bits)


@np.errstate(all="ignore")
def unwrapped_sums(job: ConvJob, inputs: Arrays, part: range, wide: bool = False) -> Array:
    """Return the sums over one split-K part, in the result's shape.

    Those of integers are exact up to 64 bits, where they wrap. Those of floats are float32, or float64 if `wide`.
    """
    first_spec, second_spec = job.operands
    first = centred(inputs[first_spec.name], job.x_zero)
    second = centred(inputs[second_spec.name], job.w_zero)
    if job.dtype.is_float:
        terms = blas.Terms(1, np.float64 if wide else first.dtype.type)
    else:
        largest = max(1, largest_magnitude(first) * largest_magnitude(second))
        terms = blas.Terms(largest, np.int32 if largest * job.sum_length <= INT32_MAX else np.int64)
    sums_of = _wgrad_sums if job.op is Op.CONV_WGRAD else _fprop_or_dgrad_sums
    return np.ascontiguousarray(sums_of(job, first, second, part, terms)).reshape(job.result.shape)


def grouped_images(images: Array, groups: int) -> Array:
    """Return [N, C, *space] as [N, G, C/G, *space]."""
    return images.reshape(len(images), groups, -1, *images.shape[2:])


def grouped_filter(w: Array, job: ConvJob) -> Array:
    """Return a filter as [G, out, in, *taps]. Dgrad is fprop with the two channel axes swapped."""
    grouped = w.reshape(job.groups, -1, *w.shape[1:])
    return grouped.swapaxes(1, 2) if job.op is Op.CONV_DGRAD else grouped


def _suits_blas(job: ConvJob) -> bool:
    """Return whether to use matrix products. They add in any order, so they are only for integers."""
    macs_per_tap = job.n * job.k * job.c // job.groups * math.prod(axis.most_outputs for axis in job.windows)
    return not job.dtype.is_float and macs_per_tap >= _BLAS_MACS_PER_TAP


def _flipped(filters: Array, job: ConvJob) -> Array:
    return np.flip(filters, tuple(range(-len(job.size), 0)))


def _fprop_or_dgrad_sums(job: ConvJob, images: Array, w: Array, part: range, terms: blas.Terms) -> Array:
    backward = job.op is Op.CONV_DGRAD
    channels = slice(part.start, part.stop)
    source = grouped_images(images, job.groups)[:, :, channels]
    filters = grouped_filter(w, job)[:, :, channels]
    if job.mode == "conv":
        filters = _flipped(filters, job)
    if _suits_blas(job):
        return blas.image_sums(source, filters, job.windows, backward, terms)
    walks = [backward_walk(axis) if backward else forward_walk(axis) for axis in job.windows]
    if job.mode == "conv":  # the terms go by the index in the filter as it is stored
        walks = [walk.reversed() for walk in walks]
    return _image_sums(source, filters, walks, terms.sum_type)


def _wgrad_sums(job: ConvJob, dy: Array, x: Array, part: range, terms: blas.Terms) -> Array:
    # Only the images that the part touches are read.
    positions = math.prod(job.out_size)
    images = slice(part.start // positions, -(-part.stop // positions))
    skipped = images.start * positions
    part = range(part.start - skipped, part.stop - skipped)
    dy = grouped_images(dy[images], job.groups)
    x = grouped_images(x[images], job.groups)
    if _suits_blas(job):
        dw = blas.filter_sums(dy, x, job.windows, part, terms)
    else:
        dw = _filter_sums(dy, x, job.windows, part, terms.sum_type)
    return _flipped(dw, job) if job.mode == "conv" else dw


def _image_sums(source: Array, w: Array, walks: Sequence[Walk], dtype: type) -> Array:
    """Return [N, G, out, positions] from [N, G, in, *space] and [G, out, in, *taps]."""
    spatial = range(3, source.ndim)
    source_rows = as_rows(source.transpose(*spatial, 2, 1, 0), len(spatial))
    filter_rows = as_rows(w.transpose(*spatial, 2, 0, 1), len(spatial))
    steps = range(math.prod(walk.steps for walk in walks))
    return _sums_of_products(source_rows, filter_rows, walks, steps, dtype).transpose(2, 1, 3, 0)


def _filter_sums(dy: Array, x: Array, axes: Sequence[Axis], part: range, dtype: type) -> Array:
    """Return [G, K, C, *taps] from [N, G, K, *outputs] and [N, G, C, *inputs]."""
    spatial = range(3, x.ndim)
    x_rows = as_rows(x.transpose(0, *spatial, 1, 2), 1 + len(spatial))[:, None]
    dy_rows = as_rows(dy.transpose(0, *spatial, 1, 2), 1 + len(spatial))[:, None]
    image = Track(np.zeros(1, np.intp), 1, len(x))
    # A part counts positions, so a walk that it cuts short must take a step for every one, even on padding.
    is_cut = len(part) < len(dy_rows) - 1  # the last row is the filler
    walks = [Walk(image, image, len(x)), *(filter_walk(axis, every_output=is_cut) for axis in axes)]
    steps = part if is_cut else range(math.prod(walk.steps for walk in walks))
    sums = _sums_of_products(x_rows, dy_rows, walks, steps, dtype).transpose(1, 3, 2, 0)
    return sums.reshape(*sums.shape[:3], *(axis.filter for axis in axes))


def _sums_of_products(source: Array, partner: Array, walks: Sequence[Walk], steps: range, dtype: type) -> Array:
    """Return [positions, G, A, B] from [rows, channels, G, A] and [rows, channels, G, B].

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
