"""Loop nests over a tensor, and how they fit the device's address walkers."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .views import WORD_BYTES, View

MOST_TRIPS = (1 << 17) - 1
_LONGEST_STEP = 255
_LONGEST_RUN = 16
# The coordinate that each counted loop of a walker can move.
PIXEL_AXES = (0, 1, 2)
CHANNEL_AXES = (None, 0, 1, 2)


class Loop(NamedTuple):
    """Each trip moves by `stride` bytes, by `channels` channels, and by `step` along the coordinate `axis`."""

    count: int  # type: ignore[assignment]  # hides tuple.count
    stride: int = 0
    channels: int = 0
    axis: int | None = None
    step: int = 0


Loops = tuple[Loop, ...]  # innermost first
ONCE = Loop(1)


class Access(NamedTuple):
    """A matrix whose element lies at the sum of two nests' addresses, or is padding if a coordinate is outside."""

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
        return trips(self.channels if self.transposed else self.pixels)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def trips(loops: Iterable[Loop]) -> int:
    return math.prod(loop.count for loop in loops)


def around_taps(taps: Loops, inside: int, count: int, stride: int = 0, channels: int = 0) -> Loops:
    """A loop over `count` channels, cut in two: `inside` of them inside the taps' loops, and the rest outside."""
    return (Loop(inside, stride, channels), *taps, Loop(count // inside, stride * inside, channels * inside))


def fitted(access: Access, keep_blocks: bool = False) -> Access | None:
    """The same access with one loop for each of the walkers' loops, the endless ones last; None if it has too many."""
    access = _without_idle_axes(access)
    if not keep_blocks:
        access = _without_idle_blocks(access)
    pixels, channels = fit(access.pixels, PIXEL_AXES), fit(access.channels, CHANNEL_AXES)
    return access._replace(pixels=pixels, channels=channels) if pixels and channels else None


def fit(loops: Loops, axes: Sequence[int | None]) -> Loops | None:
    placed: list[Loop] = []
    for loop in _merged(loops):
        place = len(placed) if loop.axis is None else axes.index(loop.axis)
        if not len(placed) <= place <= len(axes):
            return None
        placed += [ONCE] * (place - len(placed)) + [loop]
    return (*placed, *[ONCE] * (len(axes) + 1 - len(placed)))


def spanning(access: Access) -> Access | None:
    """A fitted access whose channels and w taps are one run of memory, with w counted in elements; else None."""
    (run, taps, *rest), (along, *pixels), element = access.channels, access.pixels, access.view.dtype.size
    is_run = run.count == 1 or (run.stride, run.channels) == (element, 0)
    if access.view.block > 1 or not (
        is_run and (taps.axis, taps.step, taps.stride, taps.channels) == (0, 1, run.count * element, 0)
    ):
        return None
    reach = access.extent[0] + abs(access.origin[0]) + taps.count + along.count * abs(along.step)
    if abs(along.step) * run.count > _LONGEST_STEP or reach * run.count > MOST_TRIPS:
        return None
    return access._replace(
        channels=(Loop(run.count * taps.count, element, axis=0, step=1), ONCE, *rest),
        pixels=(along._replace(step=along.step * run.count), *pixels),
        origin=(access.origin[0] * run.count, *access.origin[1:]),
        extent=(access.extent[0] * run.count, *access.extent[1:]),
        spans_pixels=True,
    )


def contiguous_channels(access: Access) -> int:
    """How many trips of the innermost channel loop lie next to each other in memory."""
    view, loop = access.view, access.channels[0]
    if view.block > 1:
        return min(loop.count, view.block) if (loop.stride, loop.channels) == (0, 1) else 1
    return loop.count if loop.stride + loop.channels * view.block_stride == view.dtype.size else 1


def drain_run(result: Access) -> int:
    """With four channels to a row, the drain goes on to the next row if that has the next channels in memory."""
    if not result.packs_lines:
        return min(contiguous_channels(result), _LONGEST_RUN)
    words, view = result.channels[0], result.view
    return WORD_BYTES if words.stride + channel_offset(view, words.channels) == 4 * view.dtype.size else _LONGEST_RUN


def _merged(loops: Loops) -> list[Loop]:
    """Longer inner loops make longer pieces and bursts."""
    merged: list[Loop] = []
    for loop in loops:
        inner = merged[-1] if merged else None
        if (
            inner
            and inner.axis is loop.axis is None
            and (loop.stride, loop.channels) == (inner.count * inner.stride, inner.count * inner.channels)
            and inner.count * loop.count <= MOST_TRIPS
        ):
            merged[-1] = inner._replace(count=inner.count * loop.count)
        elif loop.count > 1:
            merged.append(loop)
    return merged


def _without_idle_axes(access: Access) -> Access:
    """A coordinate that never meets padding needs no tracking, which frees its loops to merge."""
    low, high = list(access.origin), list(access.origin)
    for loop in (*access.pixels, *access.channels):
        if loop.axis is not None:
            (high if loop.step > 0 else low)[loop.axis] += (loop.count - 1) * loop.step
    idle = [axis for axis in PIXEL_AXES if low[axis] >= 0 and high[axis] < access.extent[axis]]

    def freed(loops: Loops) -> Loops:
        return tuple(Loop(loop.count, loop.stride, loop.channels) if loop.axis in idle else loop for loop in loops)

    return access._replace(
        pixels=freed(access.pixels),
        channels=freed(access.channels),
        origin=tuple(0 if axis in idle else access.origin[axis] for axis in PIXEL_AXES),
        extent=tuple(1 if axis in idle else access.extent[axis] for axis in PIXEL_AXES),
    )


def _without_idle_blocks(access: Access) -> Access:
    """If no loop ever carries from one block into the next, channels are plain strides."""
    view = access.view
    reach = sum((loop.count - 1) * (loop.channels % view.block) for loop in (*access.channels, access.group))
    if access.first_channel % view.block + reach >= view.block:
        return access

    def plain(loop: Loop) -> Loop:
        return loop._replace(stride=loop.stride + channel_offset(view, loop.channels), channels=0)

    return access._replace(
        view=view._replace(base=view.base + channel_offset(view, access.first_channel), block=1),
        channels=tuple(map(plain, access.channels)),
        group=plain(access.group),
        first_channel=0,
    )


def channel_offset(view: View, channel: int) -> int:
    blocks, lane = divmod(channel, view.block)
    return blocks * view.block_stride + lane * view.dtype.size
