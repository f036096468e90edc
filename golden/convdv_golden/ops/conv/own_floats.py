"""Convolution in a device's own float arithmetic. It adds one term at a time, as NumPy cannot be told how to round."""

from functools import reduce
from types import EllipsisType

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.blocks import along_channels, with_trailing_axes
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.ops.scales import blend_with
from convdv_golden.ops.window import taps

from .job import ConvJob
from .sums import grouped_filter, grouped_images


def convolved(job: ConvJob, inputs: Arrays, floats: Floats) -> Array:
    """Return the job's result."""
    sums_of = _filter_sums if job.op is Op.CONV_WGRAD else _image_sums
    part_sums = [sums_of(job, inputs, part, floats).reshape(job.result.shape) for part in job.parts]
    if job.split_k_mode == "parallel":
        part_sums = [reduce(floats.accumulate, part_sums)]
    beta = job.beta
    prior = inputs.get("prior")
    bias = inputs.get("bias")
    for sums in part_sums:
        values = blend_with(floats, sums, job.alpha, beta, prior)
        if bias is not None:
            values = floats.add(values, along_channels(bias, values.ndim))
        if job.relu and sums is part_sums[-1]:
            values[values <= 0] = 0
        stored = floats.store(values, job.out_dtype)
        # The next serial part adds to what this one has stored.
        beta = 1
        prior = floats.read(stored, job.out_dtype)
        bias = None
    return stored


def _image_sums(job: ConvJob, inputs: Arrays, part: range, floats: Floats) -> Array:
    """Return the sums [N, G, out, *space] of fprop or dgrad."""
    backward = job.op is Op.CONV_DGRAD
    source = grouped_images(inputs["dy" if backward else "x"], job.groups)
    filters = grouped_filter(inputs["w"], job)
    sums = grouped_images(np.zeros(job.result.shape, np.float32), job.groups)
    for tap in taps(job.windows, flipped=job.mode == "conv"):
        read, written = (tap.outputs, tap.inputs) if backward else (tap.inputs, tap.outputs)
        running = sums[:, :, :, *written]
        tap_weights = np.moveaxis(filters, (0, 1, 2), (-3, -2, -1))[tap.in_filter]  # [G, out, in]
        for channel in part:
            weights = with_trailing_axes(tap_weights[:, :, channel], len(job.size))
            running[...] = floats.accumulate(running, source[:, :, channel : channel + 1, *read], weights)
    return sums


def _filter_sums(job: ConvJob, inputs: Arrays, part: range, floats: Floats) -> Array:
    """Return the sums [G, K, C, *taps] of wgrad."""
    dy = grouped_images(inputs["dy"], job.groups)
    x = grouped_images(inputs["x"], job.groups)
    windows = job.windows
    positions = (job.n, *job.out_size)
    sums: Array = np.zeros((job.groups, dy.shape[2], x.shape[2], *job.filter), np.float32)
    for position in part:
        image, *outputs = map(int, np.unravel_index(position, positions))
        taps_inside = []
        inputs_met = []
        for output, axis in zip(outputs, windows, strict=True):
            under_taps = output * axis.stride - axis.pad + axis.dilation * np.arange(axis.filter)
            inside = np.flatnonzero((under_taps >= 0) & (under_taps < axis.size))
            taps_inside.append(inside)
            inputs_met.append(under_taps[inside])
        window = x[image][:, None, :, *np.ix_(*inputs_met)]
        gradients = with_trailing_axes(dy[image][:, :, *outputs], 1 + len(windows))
        touched: tuple[Array | EllipsisType, ...] = (..., *np.ix_(*taps_inside))
        sums[touched] = floats.accumulate(sums[touched], gradients, window)
    return np.flip(sums, tuple(range(3, sums.ndim))) if job.mode == "conv" else sums
