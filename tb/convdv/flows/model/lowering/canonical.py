"""Says any convolution or matrix product as a grouped 2-D convolution without padding.

Its input is [groups, images, channels, rows, columns], its filter [groups, filters, channels, rows, columns], and its
result [groups, images, filters, rows, columns].
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from convdv_golden import ConvJob, MatmulJob, Op

Array = NDArray[Any]
Pair = tuple[int, ...]  # for the rows and the columns
ProductJob = ConvJob | MatmulJob


class Shape(NamedTuple):
    """Holds the sizes of such a convolution. Channels and filters are those of one group."""

    groups: int
    images: int
    channels: int
    filters: int
    out: Pair
    filter: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)

    @property
    def pixels(self) -> int:
        return self.images * math.prod(self.out)

    @property
    def span(self) -> Pair:
        """The inputs from a window's first tap to its last."""
        return tuple((taps - 1) * gap + 1 for taps, gap in zip(self.filter, self.dilation, strict=True))

    def inputs_for(self, outputs: int, axis: int) -> int:
        """Return how many inputs so many outputs read along an axis."""
        return (outputs - 1) * self.stride[axis] + self.span[axis]


def shape_of(job: ProductJob) -> Shape:
    """Return the sizes of a layer's job as such a convolution. A third axis becomes more images and channels."""
    if isinstance(job, MatmulJob):
        return Shape(job.w_matrices, 1, job.k, job.n, (1, job.batch // job.w_matrices * job.m))
    is_forward = job.op is Op.CONV_FPROP
    channels, filters = (job.c, job.k) if is_forward else (job.k, job.c)
    out = job.result.shape[2:]
    return Shape(
        job.groups,
        job.n * math.prod(out[:-2]),
        channels // job.groups * math.prod(job.filter[:-2]),
        filters // job.groups,
        out[-2:],
        job.filter[-2:],
        job.stride[-2:] if is_forward else (1, 1),
        job.dilation[-2:],
    )


def canonical_input(job: ProductJob, x: Array, zero: int) -> Array:
    """Return a layer's input in that form. `zero` is the value that counts as none, and fills the padding."""
    if isinstance(job, MatmulJob):
        return x.reshape(job.w_matrices, -1, job.k).swapaxes(1, 2)[:, None, :, None, :]
    padded = _padded(job, x, zero) if job.op is Op.CONV_FPROP else _spread(job, x, zero)
    by_group = padded.reshape(job.n, job.groups, -1, *padded.shape[2:]).swapaxes(0, 1)
    if len(job.size) == 3:
        depth = job.windows[0]
        step = depth.stride if job.op is Op.CONV_FPROP else 1
        windows = sliding_window_view(by_group, depth.span, axis=3)[:, :, :, ::step, ..., :: depth.dilation]
        by_group = windows.transpose(0, 1, 3, 2, 6, 4, 5)  # the depth joins the images, and its taps the channels
    return by_group.reshape(job.groups, shape_of(job).images, -1, *padded.shape[-2:])


def canonical_filter(job: ProductJob, w: Array) -> Array:
    """Return a layer's weights in that form."""
    if isinstance(job, MatmulJob):
        return w.swapaxes(1, 2)[..., None, None]
    by_group = w.reshape(job.groups, -1, *w.shape[1:])
    is_forward = job.op is Op.CONV_FPROP
    if (job.mode == "conv") == is_forward:
        by_group = np.flip(by_group, tuple(range(3, by_group.ndim)))
    if not is_forward:
        by_group = by_group.swapaxes(1, 2)
    return by_group.reshape(*by_group.shape[:2], -1, *job.filter[-2:])


def by_filter(job: ProductJob, vector: Array) -> Array:
    """Return an array with an entry for each of a layer's output channels as [groups, filters, ...]."""
    if isinstance(job, MatmulJob):
        return np.broadcast_to(vector, (job.w_matrices, *vector.shape))
    return vector.reshape(job.groups, -1, *vector.shape[1:])


def as_layer_result(job: ProductJob, out: Array) -> Array:
    """Return such a convolution's result in the shape of the layer's."""
    if isinstance(job, MatmulJob):
        return out[:, 0, :, 0, :].swapaxes(1, 2).reshape(job.result.shape)
    by_depth = out.reshape(job.groups, job.n, -1, *out.shape[2:])
    return by_depth.transpose(1, 0, 3, 2, 4, 5).reshape(job.result.shape)


def window_sums(x: Array, shape: Shape) -> Array:
    """Return the sum of the inputs under each window, for all filters alike."""
    windows = sliding_window_view(x.sum(axis=2, keepdims=True, dtype=np.int64), shape.span, axis=(3, 4))
    (row_step, column_step), (row_gap, column_gap) = shape.stride, shape.dilation
    sums: Array = windows[:, :, :, ::row_step, ::column_step, ::row_gap, ::column_gap].sum(axis=(5, 6))
    return sums


def framed(values: Array, starts: Pair, sizes: Pair, fill: int = 0) -> Array:
    """Return so many entries of the first axes from these starts on, with `fill` for those that lie outside."""
    frame = np.full((*sizes, *values.shape[len(sizes) :]), fill, values.dtype)
    source, target = [], []
    for start, size, extent in zip(starts, sizes, values.shape, strict=False):
        first, end = max(start, 0), max(min(start + size, extent), start, 0)
        source.append(slice(first, end))
        target.append(slice(first - start, end - start))
    frame[tuple(target)] = values[tuple(source)]
    return frame


def _padded(job: ConvJob, x: Array, zero: int) -> Array:
    starts = [-axis.pad for axis in job.windows]
    sizes = [(axis.out - 1) * axis.stride + axis.span for axis in job.windows]
    return framed(x, (0, 0, *starts), (*x.shape[:2], *sizes), zero)


def _spread(job: ConvJob, dy: Array, zero: int) -> Array:
    """Return a transposed convolution's input with gaps for its stride, so that a plain convolution serves."""
    gapped = np.full((*dy.shape[:2], *(axis.out * axis.stride for axis in job.windows)), zero, dy.dtype)
    gapped[tuple(slice(None, None, step) for step in (1, 1, *job.stride))] = dy
    starts = [axis.pad - axis.span + 1 for axis in job.windows]
    sizes = [axis.size + axis.span - 1 for axis in job.windows]
    return framed(gapped, (0, 0, *starts), (*dy.shape[:2], *sizes), zero)
