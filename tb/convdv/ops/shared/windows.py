"""Outputs of a convolution or a pooling whose windows share no element, so that each sum can be set by itself.

Every direction is seen as a forward convolution: filters slide over a source.
The source is x, or dy in the gradient of an input. The filters are w, or dy in the gradient of the filters.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from convdv.stimulus.draws import Array, some_indices
from convdv_golden import ConvJob, Job, PoolJob, TensorSpec

Direction = Literal["forward", "input gradient", "filter gradient"]

_MOST_PLACES = 64  # the most places that are looked at along an axis
_MOST_FILTERS = 16  # the most filters of a group
_MOST_OUTPUTS = 512
_MOST_TERMS = 1 << 16  # the most terms of all the windows together
_MOST_WEIGHTS = 4 * _MOST_TERMS
_LEAST_WINDOWS = 4  # for which the groups leave room
_BORDER_SHARE = 0.15  # the share of the axes, along which the windows may hang over the padding


class Sweep(NamedTuple):
    """Describes a job as filters that slide over a source."""

    job: ConvJob | PoolJob
    direction: Direction
    groups: int
    out_channels: int  # the channels of the forward output
    is_flipped: bool = False  # the taps meet the input in falling order
    counts_padding: bool = True  # in the divisor of an average

    @property
    def source(self) -> TensorSpec:
        """Return the tensor that the filters slide over."""
        return self.job.operands[-1 if self.direction == "filter gradient" else 0]

    @property
    def weights(self) -> TensorSpec:
        """Return the tensor that holds the filters. A pooling has none, and gives its source again."""
        return self.job.operands[0 if self.direction == "filter gradient" else -1]


class Windows(NamedTuple):
    """Holds flat indices into the tensors of a sweep. The terms are in the order of the sum."""

    source: Array  # [windows, groups, terms]
    filters: Array  # [groups, filters, terms]
    outputs: Array  # [windows, groups, filters]
    divisor: int  # the divisor of a forward average

    @property
    def terms(self) -> int:
        """Return the length of each sum."""
        return int(self.source.shape[2])

    def with_filters(self, most: int) -> "Windows":
        """Return the windows with only the first filters of each group."""
        return self._replace(filters=self.filters[:, :most], outputs=self.outputs[..., :most])


class _Axis(NamedTuple):
    """Holds windows along one axis that share no element."""

    places: Array  # the positions of the outputs
    taps: Array  # the taps that lie inside the source, which are the same at each place
    sources: Array  # [places, taps]
    divisor: int


class _Counts(NamedTuple):
    """Holds the sizes of a sweep, seen as a forward convolution."""

    images: int
    filters: int  # the filters of a group
    depth: int  # the planes that one filter reads


def separate_windows(sweep: Sweep, rng: np.random.Generator) -> Windows | None:
    """Return a sample of such outputs, or None if only windows of padding were found."""
    source, weights, result = sweep.source, sweep.weights, sweep.job.result
    # These are flat indices within a plane, and take in one axis after another.
    places = np.zeros(1, int)
    taps = np.zeros(1, int)
    sources = np.zeros((1, 1), int)
    divisor = 1
    for number in range(len(sweep.job.size)):
        if not (axis := _axis(sweep, number, rng)):
            return None
        kept = some_indices(len(places) * len(axis.places), _MOST_TERMS // (len(taps) * len(axis.taps)), rng)
        outer, inner = np.divmod(kept[:_MOST_OUTPUTS], len(axis.places))
        places = places[outer] * result.shape[2 + number] + axis.places[inner]
        taps = np.add.outer(taps * weights.shape[2 + number], axis.taps).ravel()
        sources = sources[outer, :, None] * source.shape[2 + number] + axis.sources[inner, None]
        sources = sources.reshape(len(places), -1)
        divisor *= axis.divisor

    counts = _counts(sweep)
    all_windows = counts.images * len(places)
    windows, groups, filters = some_outputs(all_windows, sweep.groups, counts.filters, counts.depth * len(taps), rng)
    images, chosen = np.divmod(windows, len(places))

    source_planes, filter_planes, result_planes = _planes(sweep, images, groups, filters)
    return Windows(
        _in_order(sweep, source_planes[..., None] * _plane_size(source) + sources[chosen, None, None]),
        _in_order(sweep, filter_planes[..., None] * _plane_size(weights) + taps),
        result_planes * _plane_size(result) + places[chosen, None, None],
        divisor,
    )


def some_outputs(
    windows: int, groups: int, filters: int, terms: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return indices below the first three counts: as many as there is time to steer, with `terms` in each sum."""
    some_filters = some_indices(filters, min(_MOST_FILTERS, _MOST_WEIGHTS // terms), rng)
    room = min(_MOST_OUTPUTS // len(some_filters), _MOST_TERMS // terms)
    some_groups = some_indices(groups, room // min(_LEAST_WINDOWS, windows), rng)
    return some_indices(windows, room // len(some_groups), rng), some_groups, some_filters


def channels_of(job: Job, outputs: Array) -> Array:
    """Return the channel of each flat index into a job's result."""
    return np.asarray(np.unravel_index(outputs, job.result.shape)[job.result.channel_axis])


def _counts(sweep: Sweep) -> _Counts:
    channels = sweep.job.c // sweep.groups
    filters = sweep.out_channels // sweep.groups
    if sweep.direction == "filter gradient":
        return _Counts(images=channels, filters=filters, depth=sweep.job.n)
    if sweep.direction == "input gradient":
        return _Counts(images=sweep.job.n, filters=channels, depth=filters)
    return _Counts(images=sweep.job.n, filters=filters, depth=channels)


def _planes(sweep: Sweep, images: Array, groups: Array, filters: Array) -> tuple[Array, Array, Array]:
    """Return flat indices along the first two axes of each tensor, in the order and the shapes of `Windows`."""
    counts = _counts(sweep)
    image = images[:, None, None]
    group = groups[:, None]
    level = np.arange(counts.depth)
    channel = group * counts.filters + filters
    if sweep.direction == "filter gradient":
        of_source = level * sweep.job.c + group * counts.images + image
        of_filters = level * sweep.out_channels + channel[..., None]
        return of_source, of_filters, channel * counts.images + image
    of_source = (image * sweep.groups + group) * counts.depth + level
    if sweep.direction == "input gradient":
        of_filters = (group[..., None] * counts.depth + level) * counts.filters + filters[:, None]
    else:
        of_filters = channel[..., None] * counts.depth + level
    return of_source, of_filters, image * sweep.job.result.shape[1] + channel


def _plane_size(spec: TensorSpec) -> int:
    return math.prod(spec.shape[2:])


def _in_order(sweep: Sweep, indices: Array) -> Array:
    """Join the last two axes, depth and taps, in the order of the sum."""
    if sweep.direction != "filter gradient":
        indices = indices.swapaxes(2, 3)
    return indices.reshape(*indices.shape[:2], -1)


def _axis(sweep: Sweep, number: int, rng: np.random.Generator) -> _Axis | None:
    """Return windows along one spatial axis, or None if all that were looked at lie in the padding."""
    job = sweep.job
    stride = job.stride[number]
    out_size = job.out_size[number]
    padded_end = job.size[number] + job.pad_end[number]
    end = min(job.size[number], padded_end)
    tap_offsets = np.arange(job.filter[number]) * job.dilation[number] - job.pad[number]
    if sweep.is_flipped:
        tap_offsets = tap_offsets[::-1]
    places = np.sort(some_indices(job.result.shape[2 + number], _MOST_PLACES, rng))
    if sweep.direction == "input gradient":
        sources, rest = np.divmod(places[:, None] - tap_offsets, stride)
        inside = (rest == 0) & (sources >= 0) & (sources < out_size) & (places[:, None] < end)
    else:
        if sweep.direction == "filter gradient":
            sources = tap_offsets[places, None] + np.arange(out_size) * stride
        else:
            sources = places[:, None] * stride + tap_offsets
        inside = (sources >= 0) & (sources < end)
    tap_counts = inside.sum(axis=1)
    if not tap_counts.any():
        return None

    # One window is chosen, and then as many as possible that have the same taps inside.
    least_taps = 1 if rng.random() < _BORDER_SHARE else tap_counts.max()
    first = rng.choice(np.flatnonzero(tap_counts >= least_taps))
    taps = np.flatnonzero(inside[first])
    used: set[int] = set()
    kept = []
    for place in np.flatnonzero((inside == inside[first]).all(axis=1)):
        window = sources[place, taps].tolist()
        if used.isdisjoint(window):
            used.update(window)
            kept.append(place)
    divisor = np.count_nonzero(sources[first] < padded_end) if sweep.counts_padding else len(taps)
    return _Axis(places[kept], taps, sources[kept][:, taps], int(divisor))
