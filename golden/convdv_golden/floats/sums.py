"""Sums in the usual order, one term at a time, since NumPy cannot be told how to round."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from convdv_golden.formats import Array
from convdv_golden.job import Arrays, Job, Op, spatial_axes
from convdv_golden.ops.pool_sums import divisors
from convdv_golden.windows import tap_slices

from .arithmetic import Floats

_Box = tuple[Any, ...]


def _taps(job: Job) -> Iterator[tuple[_Box, _Box, _Box]]:
    """Each index of the filter in rising order, with the inputs and the outputs that it joins."""
    by_axis = [
        [(axis.filter - 1 - tap, *boxes) for tap, *boxes in reversed(tap_slices(axis))]
        if job.mode == "conv"
        else tap_slices(axis)
        for axis in spatial_axes(job)
    ]
    for taps in product(*by_axis):
        index, inputs, outputs = zip(*taps, strict=True)
        yield index, inputs, outputs


def _grouped(images: Array, job: Job) -> Array:
    return images.reshape(len(images), job.groups, -1, *images.shape[2:])


def conv_sums(job: Job, inputs: Arrays, part: range, floats: Floats) -> Array:
    if job.op is Op.CONV_WGRAD:
        return _filter_sums(job, inputs["dy"], inputs["x"], part, floats)
    sums: Any = _grouped(np.zeros(job.result.shape, np.float32), job)
    source, w = _grouped(inputs[job.operands[0].name], job), inputs["w"].reshape(job.groups, -1, *inputs["w"].shape[1:])
    backward = job.op is Op.CONV_DGRAD
    filters: Any = w.swapaxes(1, 2) if backward else w
    for tap, of_x, of_y in _taps(job):
        read, written = (of_y, of_x) if backward else (of_x, of_y)
        for channel in part:
            weights = filters[:, :, channel, *tap].reshape(*filters.shape[:2], *[1] * len(tap))
            sums[..., *written] = floats.accumulate(sums[..., *written], source[:, :, channel, None, *read], weights)
    return np.reshape(sums, job.result.shape)


def _filter_sums(job: Job, dy: Array, x: Array, part: range, floats: Floats) -> Array:
    axes, dy, x = spatial_axes(job), _grouped(dy, job), _grouped(x, job)
    sums: Any = np.zeros((job.groups, dy.shape[2], x.shape[2], *job.filter), np.float32)
    for position in part:
        image, *place = map(int, np.unravel_index(position, (job.n, *job.out_size)))
        at = [p * it.stride - it.pad + it.dilation * np.arange(it.filter) for p, it in zip(place, axes, strict=True)]
        inside = [np.flatnonzero((index >= 0) & (index < size)) for index, size in zip(at, job.size, strict=True)]
        window = x[image][:, None, :, *np.ix_(*(index[taps] for index, taps in zip(at, inside, strict=True)))]
        gradients = dy[image][:, :, *place].reshape(*dy.shape[1:3], *[1] * (1 + len(axes)))
        sums[..., *np.ix_(*inside)] = floats.accumulate(sums[..., *np.ix_(*inside)], gradients, window)
    flipped = np.flip(sums, tuple(range(3, sums.ndim))) if job.mode == "conv" else sums
    return np.reshape(flipped, job.result.shape)


def pool_sums(job: Job, inputs: Arrays, floats: Floats) -> Array:
    sums: Any = np.zeros(job.result.shape, np.float32)
    if job.pool == "max":
        planes = sums.reshape(job.n * job.c, -1)
        rows, dy, mask = np.arange(len(planes)), *(inputs[name].reshape(len(planes), -1) for name in ("dy", "mask"))
        for terms, places in zip(dy.T, mask.T, strict=True):
            planes[rows, places] = floats.accumulate(planes[rows, places], terms)
        return np.asarray(sums)
    reciprocal = 1 / divisors(job, np.float32)  # a constant, to nearest
    if job.op is Op.POOL_FWD:
        for _, of_x, of_y in _taps(job):
            sums[..., *of_y] = floats.accumulate(sums[..., *of_y], inputs["x"][..., *of_x])
        return floats.multiply(sums, reciprocal)
    factors = np.broadcast_to(reciprocal, job.out_size)
    for _, of_x, of_y in reversed(list(_taps(job))):  # rising output position is falling tap
        sums[..., *of_x] = floats.accumulate(sums[..., *of_x], inputs["dy"][..., *of_y], factors[..., *of_y])
    return np.asarray(sums)
