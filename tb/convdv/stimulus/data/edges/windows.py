"""Outputs of a convolution or a pooling whose windows share no element, so that each sum can be set by itself.

Every direction is seen as a forward convolution: filters slide over a source.
The source is x, or dy in dgrad and backward pooling. The filters are w, or dy in wgrad.
"""

import math
from typing import NamedTuple

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import Job, Op, TensorSpec

from .draws import some

_MOST_PLACES = 64  # that are looked at along an axis
_MOST_FILTERS = 16  # of a group
_MOST_OUTPUTS = 512
_MOST_TERMS = 1 << 16
_BORDER_SHARE = 0.15  # of the axes, along which the windows may hang over the padding


class Windows(NamedTuple):
    """These are flat indices into the tensors. The terms are in the order of the sum."""

    source: Array  # [windows, groups, terms]
    filters: Array  # [groups, filters, terms]
    outputs: Array  # [windows, groups, filters]
    divisor: int  # of a forward average

    @property
    def terms(self) -> int:
        return int(self.source.shape[2])

    def with_filters(self, most: int) -> "Windows":
        return self._replace(filters=self.filters[:, :most], outputs=self.outputs[..., :most])


class _Axis(NamedTuple):
    places: Array  # of the outputs
    taps: Array  # that lie inside the source, which are the same at each place
    sources: Array  # [places, taps]
    divisor: int


def source_and_filter(job: Job) -> tuple[TensorSpec, TensorSpec]:
    """Return both operands of a convolution, or twice that of a pooling."""
    first, last = job.operands[0], job.operands[-1]
    return (last, first) if job.op is Op.CONV_WGRAD else (first, last)


def separate_windows(job: Job, rng: np.random.Generator) -> Windows | None:
    """Return a sample of such outputs, or None if only windows of padding were found."""
    source, weights = source_and_filter(job)
    result = job.result
    places, taps, sources, divisor = np.zeros(1, int), np.zeros(1, int), np.zeros((1, 1), int), 1
    for number in range(len(job.size)):
        if not (axis := _axis(job, number, rng)):
            return None
        kept = some(len(places) * len(axis.places), _MOST_TERMS // (len(taps) * len(axis.taps)), rng)
        outer, inner = np.divmod(kept[:_MOST_OUTPUTS], len(axis.places))
        places = places[outer] * result.shape[2 + number] + axis.places[inner]
        taps = np.add.outer(taps * weights.shape[2 + number], axis.taps).ravel()
        sources = sources[outer, :, None] * source.shape[2 + number] + axis.sources[inner, None]
        sources, divisor = sources.reshape(len(places), -1), divisor * axis.divisor

    batch, all_groups, all_filters, depth = _counts(job)
    terms = depth * len(taps)
    filters = some(all_filters, min(_MOST_FILTERS, 4 * _MOST_TERMS // terms), rng)
    room = min(_MOST_OUTPUTS // len(filters), _MOST_TERMS // terms)
    groups = some(all_groups, room // min(4, batch * len(places)), rng)
    images, chosen = np.divmod(some(batch * len(places), room // len(groups), rng), len(places))

    planes = _planes(job, images, groups, filters)
    return Windows(
        _in_order(job, planes[0][..., None] * _plane(source) + sources[chosen, None, None]),
        _in_order(job, planes[1][..., None] * _plane(weights) + taps),
        planes[2] * _plane(result) + places[chosen, None, None],
        divisor,
    )


def channels_of(job: Job, outputs: Array) -> Array:
    return np.asarray(outputs // _plane(job.result) % job.result.shape[1])


def _counts(job: Job) -> tuple[int, int, int, int]:
    """Return the numbers of images, of groups, of a group's filters, and of the planes that one filter reads."""
    groups = job.c if job.is_pool else job.groups
    c, k = job.c // groups, job.k // groups
    if job.op is Op.CONV_WGRAD:
        return c, groups, k, job.n
    return (job.n, groups, c, k) if job.op is Op.CONV_DGRAD else (job.n, groups, k, c)


def _planes(job: Job, images: Array, groups: Array, filters: Array) -> tuple[Array, Array, Array]:
    """Return indices along the first two axes of each tensor, in the order and the shapes of `Windows`."""
    batch, all_groups, all_filters, depth = _counts(job)
    image, group, level = images[:, None, None], groups[:, None], np.arange(depth)
    channel = group * all_filters + filters
    if job.op is Op.CONV_WGRAD:
        return level * job.c + group * batch + image, level * job.k + channel[..., None], channel * batch + image
    if job.op is Op.CONV_DGRAD:
        of_filters = (group[..., None] * depth + level) * all_filters + filters[:, None]
    else:
        of_filters = channel[..., None] * depth + level
    return (image * all_groups + group) * depth + level, of_filters, image * job.result.shape[1] + channel


def _plane(spec: TensorSpec) -> int:
    return math.prod(spec.shape[2:])


def _in_order(job: Job, indices: Array) -> Array:
    """Join the last two axes, depth and taps, in the order of the sum."""
    return (indices if job.op is Op.CONV_WGRAD else indices.swapaxes(2, 3)).reshape(*indices.shape[:2], -1)


def _axis(job: Job, number: int, rng: np.random.Generator) -> _Axis | None:
    stride, pad, out = job.stride[number], job.pad[number], job.out_size[number]
    padded_end = job.size[number] + job.pad_end[number]
    end = min(job.size[number], padded_end)
    reaches = np.arange(job.filter[number])[:: -1 if job.mode == "conv" else 1] * job.dilation[number] - pad
    places = np.sort(some(job.result.shape[2 + number], _MOST_PLACES, rng))
    if job.op in (Op.CONV_DGRAD, Op.POOL_BWD):
        sources, rest = np.divmod(places[:, None] - reaches, stride)
        inside = (rest == 0) & (sources >= 0) & (sources < out) & (places[:, None] < end)
    else:
        is_wgrad = job.op is Op.CONV_WGRAD
        sources = reaches[places, None] + np.arange(out) * stride if is_wgrad else places[:, None] * stride + reaches
        inside = (sources >= 0) & (sources < end)
    counts = inside.sum(axis=1)
    if not counts.any():
        return None
    first = rng.choice(np.flatnonzero(counts >= (1 if rng.random() < _BORDER_SHARE else counts.max())))
    taps = np.flatnonzero(inside[first])
    used: set[int] = set()
    kept = []
    for place in np.flatnonzero((inside == inside[first]).all(axis=1)):
        if used.isdisjoint(window := sources[place, taps].tolist()):
            used.update(window)
            kept.append(place)
    divisor = np.count_nonzero(sources[first] < padded_end) if job.count_pad else len(taps)
    return _Axis(places[kept], taps, sources[kept][:, taps], int(divisor))
