"""Which elements meet in a sliding window.

Along one axis, output `p` and tap `r` meet input `p * stride - pad + r * dilation`. Fixing any one
of the three leaves the other two on a straight line, which is what a `Walk` describes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convdv_golden.numbers.formats import Array

SKIPPED = -1
"""The index that stands for no element. It selects the filler row that `blocks.as_rows` appends."""


class Axis(NamedTuple):
    """Describes how a window moves along one spatial axis."""

    size: int
    filter: int
    stride: int
    dilation: int
    pad: int
    pad_end: int
    cropped: int = 0  # the last inputs, where a window reaches over them and must not read them

    def rounded_up(self) -> "Axis":
        """Return this axis with the outputs of `ceil_mode`. The overhang becomes padding."""
        cropped = max(0, -self.pad_end)
        steps = -((self.span - self.size - self.pad - self.pad_end) // self.stride)
        steps = min(steps, (self.size - cropped + self.pad - 1) // self.stride)
        if steps < 0:
            return self
        return self._replace(pad_end=steps * self.stride + self.span - self.size - self.pad, cropped=cropped)

    @property
    def span(self) -> int:
        """The inputs from a window's first tap to its last."""
        return (self.filter - 1) * self.dilation + 1

    @property
    def out(self) -> int:
        """The number of outputs."""
        return (self.size + self.pad + self.pad_end - self.span) // self.stride + 1

    @property
    def most_taps(self) -> int:
        """An upper limit to the taps of one window that lie inside the input."""
        return min(self.filter, -(-self.size // self.dilation))

    @property
    def most_outputs(self) -> int:
        """An upper limit to the outputs at which one tap lies inside the input."""
        return min(self.out, -(-self.size // self.stride))

    @property
    def most_windows(self) -> int:
        """An upper limit to the windows that hold one input."""
        return min(self.out, -(-self.filter * math.gcd(self.stride, self.dilation) // self.stride))


class Track(NamedTuple):
    """At step `j`, result position `i` reads index `first[i] + j * step` of an axis of `extent` elements."""

    first: Array
    step: int
    extent: int
    cropped: int = 0  # elements at the end that count as outside


class TapSlices(NamedTuple):
    """Holds one tap of a filter, and the inputs and outputs that it joins along one axis."""

    tap: int
    inputs: slice
    outputs: slice


class Walk(NamedTuple):
    """Lists the terms of each result position along one axis. Steps that leave either track are skipped."""

    source: Track
    partner: Track
    steps: int

    @property
    def positions(self) -> int:
        return len(self.source.first)

    def reversed(self) -> "Walk":
        """Return a walk over the same terms, last one first."""
        source, partner = (
            Track(track.first + (self.steps - 1) * track.step, -track.step, track.extent, track.cropped)
            for track in (self.source, self.partner)
        )
        return Walk(source, partner, self.steps)


def same_padding(size: int, filter: int, stride: int, dilation: int) -> tuple[int, int]:
    """Return, for one axis, the least `pad` and `pad_end` that give ceil(size / stride) outputs.

    The arguments are that axis's values of the job keys of these names. An odd one out goes at the end.
    """
    total = max(0, (size - 1) // stride * stride + (filter - 1) * dilation + 1 - size)
    return total // 2, total - total // 2


def taps_inside(axis: Axis) -> tuple[Array, Array]:
    """Return, for each output, the first input in its window, and how many inputs the window holds."""
    origin = np.arange(axis.out) * axis.stride - axis.pad
    first_tap = np.maximum(0, -(origin // axis.dilation))
    last_tap = np.minimum(axis.filter - 1, (axis.size - axis.cropped - 1 - origin) // axis.dilation)
    return origin + first_tap * axis.dilation, np.maximum(0, last_tap - first_tap + 1)


def forward_walk(axis: Axis) -> Walk:
    """Return, for each output, its inputs (source) and their taps (partner), by rising tap."""
    origin = np.arange(axis.out) * axis.stride - axis.pad
    tap = np.maximum(0, -(origin // axis.dilation))
    first = origin + tap * axis.dilation
    return Walk(Track(first, axis.dilation, axis.size, axis.cropped), Track(tap, 1, axis.filter), axis.most_taps)


def backward_walk(axis: Axis) -> Walk:
    """Return, for each input, the outputs that read it (source) and their taps (partner), by rising tap."""
    common = math.gcd(axis.stride, axis.dilation)
    tap_step = axis.stride // common
    output_step = axis.dilation // common
    padded = np.arange(axis.size) + axis.pad
    # Solve tap * dilation = padded (mod stride), from the first tap whose output exists.
    lowest = np.maximum(0, -(((axis.out - 1) * axis.stride - padded) // axis.dilation))
    tap = lowest + (padded // common * pow(output_step, -1, tap_step) - lowest) % tap_step
    tap[(padded % common != 0) | (padded >= axis.pad + axis.size - axis.cropped)] = axis.filter
    output = (padded - tap * axis.dilation) // axis.stride
    return Walk(Track(output, -output_step, axis.out), Track(tap, tap_step, axis.filter), axis.most_windows)


def filter_walk(axis: Axis, every_output: bool) -> Walk:
    """Return, for each tap, the inputs under it (source) and their outputs (partner), by rising output.

    With `every_output`, step `j` is output `j`; otherwise each tap starts where it leaves the padding.
    """
    origin = np.arange(axis.filter) * axis.dilation - axis.pad
    output = np.zeros_like(origin) if every_output else np.maximum(0, -(origin // axis.stride))
    steps = axis.out if every_output else axis.most_outputs
    return Walk(Track(origin + output * axis.stride, axis.stride, axis.size), Track(output, 1, axis.out), steps)


def walk_indices(walks: Sequence[Walk], steps: slice, positions: slice) -> tuple[Array, Array]:
    """Return the flat source and partner indices [steps, positions] of a walk along several axes, last one fastest."""
    step_of = np.unravel_index(np.arange(steps.start, steps.stop), [walk.steps for walk in walks])
    position_of = np.unravel_index(np.arange(positions.start, positions.stop), [walk.positions for walk in walks])
    flat = np.zeros((2, len(step_of[0]), len(position_of[0])), np.intp)
    outside = np.zeros(flat.shape[1:], bool)
    for walk, step, position in zip(walks, step_of, position_of, strict=True):
        for total, track in zip(flat, (walk.source, walk.partner), strict=True):
            index = track.first[position] + track.step * step[:, None]
            outside |= (index < 0) | (index >= track.extent - track.cropped)
            total *= track.extent
            total += index
    np.copyto(flat, SKIPPED, where=outside)
    return flat[0], flat[1]


def tap_slices(axis: Axis) -> list[TapSlices]:
    """Return each tap that meets the input at all, with the inputs and the outputs that it joins."""
    slices = []
    for tap in range(axis.filter):
        origin = tap * axis.dilation - axis.pad
        start = max(0, -(origin // axis.stride))
        stop = min(axis.out, (axis.size - axis.cropped - 1 - origin) // axis.stride + 1)
        if start < stop:
            inputs = slice(origin + start * axis.stride, origin + (stop - 1) * axis.stride + 1, axis.stride)
            slices.append(TapSlices(tap, inputs, slice(start, stop)))
    return slices
