"""Describes a matrix as two loop nests over a tensor, and fits them to the device's address walkers."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from .views import WORD_BYTES, View

_MOST_TRIPS = (1 << 17) - 1  # the most trips of one loop of a walker
_LONGEST_STEP = 255  # the longest step of a coordinate
_LONGEST_DRAIN_RUN = 16  # channels
# The coordinate that each counted loop of a walker can move.
PIXEL_AXES = (0, 1, 2)
CHANNEL_AXES = (None, 0, 1, 2)


class Loop(NamedTuple):
    """Moves, in each trip, by `stride` bytes, by `channels` channels, and by `step` along the coordinate `axis`."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    stride: int = 0
    channels: int = 0
    axis: int | None = None
    step: int = 0


Loops = tuple[Loop, ...]  # innermost first
ONCE = Loop(1)


class Access(NamedTuple):
    """Describes a matrix. An element lies at the sum of two nests' addresses, or is padding outside the extent."""

    view: View
    pixels: Loops
    channels: Loops
    group: Loop = ONCE
    first_channel: int = 0
    first_pixel: int = 0
    origin: tuple[int, ...] = (0, 0, 0)
    extent: tuple[int, ...] = (1, 1, 1)
    transposed: bool = False  # the lines run along `channels`, and the depth along `pixels`
    spans_pixels: bool = False  # the innermost channel loop moves the w coordinate
    packs_lines: bool = False  # four lines share each word of the buffer

    @property
    def lines(self) -> int:
        """Return the number of the matrix's lines."""
        return trips(self.channels if self.transposed else self.pixels)

    @property
    def depth(self) -> int:
        """Return the number of elements in a line."""
        return trips(self.pixels if self.transposed else self.channels)

    @property
    def pitch(self) -> int:
        """Return the bytes from one element of a line to the next, in the buffer."""
        return WORD_BYTES if self.packs_lines else self.view.dtype.size

    def groups_later(self, groups: int) -> "Access":
        """Return the matrix that lies so many of the group's strides further on."""
        return self._replace(view=self.view._replace(base=self.view.base + groups * self.group.stride))


def trips(loops: Iterable[Loop]) -> int:
    """Return how often the body of a nest runs."""
    return math.prod(loop.count for loop in loops)


def around_taps(taps: Loops, inside: int, count: int, stride: int = 0, channels: int = 0) -> Loops:
    """Return a loop over `count` channels, cut in two: `inside` of them inside the taps' loops, the rest outside."""
    return (Loop(inside, stride, channels), *taps, Loop(count // inside, stride * inside, channels * inside))


@lru_cache(maxsize=64)
def fitted(access: Access, keep_blocks: bool = False) -> Access | None:
    """Return the access with one loop for each of the walkers' loops, or None if it has too many."""
    access = _without_idle_axes(access)
    if not keep_blocks:
        access = _without_idle_blocks(access)
    pixels = fit(access.pixels, PIXEL_AXES)
    channels = fit(access.channels, CHANNEL_AXES)
    return access._replace(pixels=pixels, channels=channels) if pixels and channels else None


def fit(loops: Loops, axes: Sequence[int | None]) -> Loops | None:
    """Return a loop for each of a walker's counted loops and for its endless one, or None if they do not fit."""
    placed: list[Loop] = []
    for loop in _merged(loops):
        place = len(placed) if loop.axis is None else axes.index(loop.axis)
        if not len(placed) <= place <= len(axes):
            return None
        placed += [ONCE] * (place - len(placed))
        placed.append(loop)
    placed += [ONCE] * (len(axes) + 1 - len(placed))
    return tuple(placed)


def spanning(access: Access) -> Access | None:
    """Return a fitted access with its channels and w taps as one run of memory, or None if they are not one.

    The w coordinate then counts elements, and not pixels.
    """
    run, taps, *outer_channels = access.channels
    along, *outer_pixels = access.pixels
    element = access.view.dtype.size
    is_run = run.count == 1 or (run.stride, run.channels) == (element, 0)
    taps_follow = (taps.axis, taps.step, taps.stride, taps.channels) == (0, 1, run.count * element, 0)
    if access.view.block > 1 or not (is_run and taps_follow):
        return None
    reach = access.extent[0] + abs(access.origin[0]) + taps.count + along.count * abs(along.step)
    if abs(along.step) * run.count > _LONGEST_STEP or reach * run.count > _MOST_TRIPS:
        return None
    return access._replace(
        channels=(Loop(run.count * taps.count, element, axis=0, step=1), ONCE, *outer_channels),
        pixels=(along._replace(step=along.step * run.count), *outer_pixels),
        origin=(access.origin[0] * run.count, *access.origin[1:]),
        extent=(access.extent[0] * run.count, *access.extent[1:]),
        spans_pixels=True,
    )


def contiguous_channels(access: Access) -> int:
    """Return how many trips of the innermost channel loop lie next to each other in memory."""
    view = access.view
    loop = access.channels[0]
    if view.block > 1:
        return min(loop.count, view.block) if (loop.stride, loop.channels) == (0, 1) else 1
    return loop.count if loop.stride + loop.channels * view.block_stride == view.dtype.size else 1


def drain_run_log(result: Access) -> int:
    """Return log2 of the channels that the drain gives out before it moves to the next pixel."""
    if result.packs_lines:
        # A row has four channels. The drain goes on to the next row if that has the next channels in memory.
        rows = result.channels[0]
        row_stride = rows.stride + result.view.channel_offset(rows.channels)
        run = WORD_BYTES if row_stride == WORD_BYTES * result.view.dtype.size else _LONGEST_DRAIN_RUN
    else:
        run = min(contiguous_channels(result), _LONGEST_DRAIN_RUN)
    return (run - 1).bit_length()


def _merged(loops: Loops) -> list[Loop]:
    """Join each loop that only continues the one inside it, since longer loops make longer pieces and bursts."""
    merged: list[Loop] = []
    for loop in loops:
        if merged and _continues(merged[-1], loop):
            merged[-1] = merged[-1]._replace(count=merged[-1].count * loop.count)
        elif loop.count > 1:
            merged.append(loop)
    return merged


def _continues(inner: Loop, outer: Loop) -> bool:
    return (
        inner.axis is None
        and outer.axis is None
        and (outer.stride, outer.channels) == (inner.count * inner.stride, inner.count * inner.channels)
        and inner.count * outer.count <= _MOST_TRIPS
    )


def _without_idle_axes(access: Access) -> Access:
    """Stop tracking each coordinate that never meets padding, which frees its loops to merge."""
    lowest = list(access.origin)
    highest = list(access.origin)
    for loop in (*access.pixels, *access.channels):
        if loop.axis is not None:
            bound = highest if loop.step > 0 else lowest
            bound[loop.axis] += (loop.count - 1) * loop.step
    idle = [axis for axis in PIXEL_AXES if lowest[axis] >= 0 and highest[axis] < access.extent[axis]]

    def freed(loops: Loops) -> Loops:
        return tuple(Loop(loop.count, loop.stride, loop.channels) if loop.axis in idle else loop for loop in loops)

    return access._replace(
        pixels=freed(access.pixels),
        channels=freed(access.channels),
        origin=tuple(0 if axis in idle else access.origin[axis] for axis in PIXEL_AXES),
        extent=tuple(1 if axis in idle else access.extent[axis] for axis in PIXEL_AXES),
    )


def _without_idle_blocks(access: Access) -> Access:
    """Turn channels into strides in bytes, if no loop ever carries from one block into the next."""
    view = access.view
    reach = sum((loop.count - 1) * (loop.channels % view.block) for loop in (*access.channels, access.group))
    if access.first_channel % view.block + reach >= view.block:
        return access

    def in_bytes(loop: Loop) -> Loop:
        return Loop(loop.count, loop.stride + view.channel_offset(loop.channels), 0, loop.axis, loop.step)

    return access._replace(
        view=view._replace(base=view.base + view.channel_offset(access.first_channel), block=1),
        channels=tuple(map(in_bytes, access.channels)),
        group=in_bytes(access.group),
        first_channel=0,
    )
