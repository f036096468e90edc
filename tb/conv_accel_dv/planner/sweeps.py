"""Says how windows sweep over a tensor, forward and in the stride phases of a backward pass."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from conv_accel_dv.driver.nests import CHANNEL_AXES, ONCE, PIXEL_AXES, Access, Loop, Loops
from conv_accel_dv.driver.views import AXES, View, whd
from convdv_golden import ConvJob, PoolJob


class Sweep(NamedTuple):
    """Describes one axis. Result `positions[i]` meets tap `taps[j]` at source `origin + i * step + j * tap_step`."""

    positions: range
    taps: range
    origin: int
    step: int
    tap_step: int
    extent: int
    cropped: int = 0  # elements past the extent, which an overhanging window must not meet


Sweeps = Sequence[Sweep]  # w, h, d


def forward_sweeps(job: ConvJob | PoolJob) -> Sweeps:
    """Return the sweeps of a job's windows over its input."""
    flips_filter = isinstance(job, ConvJob) and job.mode == "conv"
    may_overhang = isinstance(job, PoolJob) and job.ceil_mode
    sizes = (whd(values, 1) for values in (job.size, job.out_size, job.filter, job.stride, job.dilation))
    axes = zip(*sizes, whd(job.pad, 0), whd(job.pad_end, 0), strict=True)
    sweeps = []
    for size, out_size, taps, stride, dilation, pad, pad_end in axes:
        first_tap = (taps - 1) * dilation if flips_filter else 0
        tap_step = -dilation if flips_filter else dilation
        cropped = max(0, -pad_end) if may_overhang else 0
        sweeps.append(Sweep(range(out_size), range(taps), first_tap - pad, stride, tap_step, size - cropped, cropped))
    return sweeps


def backward_phases(job: ConvJob | PoolJob, reverse_taps: bool = False) -> Iterator[Sweeps]:
    """Yield sweeps that cover the input once. A phase's positions all meet the same taps, so none is skipped."""

    def combined(axes: Sweeps) -> Iterator[Sweeps]:
        if not axes:
            yield ()
            return
        *inner, outer = axes
        for phase in _axis_phases(outer, reverse_taps):
            if phase.taps:
                yield from ((*inner_phases, phase) for inner_phases in combined(inner))
            else:  # nothing reaches these positions, whatever the inner axes' phases are
                yield (*(_unreached(range(axis.extent + axis.cropped)) for axis in inner), phase)

    return combined(forward_sweeps(job))


def is_unreached(sweeps: Sweeps) -> bool:
    """Return whether a phase's positions meet no tap."""
    return not all(sweep.taps for sweep in sweeps)


def all_padding(view: View, lines: int, depth: int) -> Access:
    """Return a matrix that reads no memory."""
    pixels = (*[ONCE] * len(PIXEL_AXES), Loop(lines))
    channels = (*[ONCE] * len(CHANNEL_AXES), Loop(depth))
    return Access(view, pixels, channels, extent=(0, 1, 1))


def windows(view: View, sweeps: Sweeps, batch: int) -> Access:
    """Return a matrix with a line for each result position, which runs over that position's taps."""
    position_loops = []
    tap_loops = []
    for axis in range(AXES):
        sweep = sweeps[axis]
        stride = view.strides[axis]
        position_loops.append(Loop(len(sweep.positions), sweep.step * stride, axis=axis, step=sweep.step))
        tap_loops.append(Loop(len(sweep.taps), sweep.tap_step * stride, axis=axis, step=sweep.tap_step))
    return padded(view, sweeps, (*position_loops, Loop(batch, view.outer_stride)), tuple(tap_loops))


def padded(view: View, sweeps: Sweeps, pixels: Loops, channels: Loops) -> Access:
    """Return a matrix that starts at the sweeps' first tap, and is padding outside their extent."""
    origin = tuple(sweep.origin for sweep in sweeps)
    extent = tuple(sweep.extent for sweep in sweeps)
    return Access(view.moved(origin), pixels, channels, origin=origin, extent=extent)


def positions(view: View, sweeps: Sweeps, batch: int, channels: int) -> Access:
    """Return a matrix with a line for each result position, which runs over the channels."""
    return _by_pixel(view, [sweep.positions for sweep in sweeps], batch, channels)


def whole_tensor(view: View, size: Sequence[int], batch: int, channels: int) -> Access:
    """Return a matrix with a line for each pixel of a tensor, which runs over the channels."""
    return _by_pixel(view, [range(extent) for extent in whd(size, 1)], batch, channels)


def filter_taps(view: View, sweeps: Sweeps) -> tuple[View, Loops]:
    """Return a filter's view from the sweeps' first tap, and the loops that visit their taps."""
    return _visit(view, [sweep.taps for sweep in sweeps])


def _by_pixel(view: View, ranges: Sequence[range], batch: int, channels: int) -> Access:
    view, loops = _visit(view, ranges)
    return Access(view, (*loops, Loop(batch, view.outer_stride)), (Loop(channels, channels=1),))


def _visit(view: View, ranges: Sequence[range]) -> tuple[View, Loops]:
    """Return the view from the first of the given indices on each axis, and the loops that visit them all."""
    axes = zip(ranges, view.strides, strict=True)
    loops = tuple(Loop(len(indices), indices.step * stride) for indices, stride in axes)
    return view.moved([indices.start for indices in ranges]), loops


def _axis_phases(forward: Sweep, reverse_taps: bool) -> Iterator[Sweep]:
    """Yield a sweep over the output for each remainder of an input position by the stride."""
    stride = forward.step
    tap_step = forward.tap_step
    period = stride // math.gcd(stride, tap_step)  # from one tap that a position meets to the next
    for first in range(min(stride, forward.extent)):
        phase = range(first, forward.extent, stride)
        meeting = [tap for tap in forward.taps[:period] if (first - forward.origin - tap * tap_step) % stride == 0]
        if not meeting:
            yield _unreached(phase)
            continue
        taps = forward.taps[meeting[0] :: period]
        if reverse_taps:
            taps = taps[::-1]
        origin = (first - forward.origin - taps[0] * tap_step) // stride
        yield Sweep(phase, taps, origin, 1, -taps.step * tap_step // stride, len(forward.positions))
    if forward.cropped:
        yield _unreached(range(forward.extent, forward.extent + forward.cropped))


def _unreached(phase: range) -> Sweep:
    return Sweep(phase, taps=range(0), origin=0, step=0, tap_step=0, extent=0)
