"""How windows sweep over a tensor, forward and in the stride phases of a backward pass."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convdv_golden import Job

from .nests import Access, Loop, Loops
from .views import View, whd


class Sweep(NamedTuple):
    """One axis. Result `positions[i]` meets tap `taps[j]` at source `origin + i * step + j * tap_step`."""

    positions: range
    taps: range
    origin: int
    step: int
    tap_step: int
    extent: int
    cropped: int = 0  # elements past the extent, which an overhanging window must not meet


Sweeps = Sequence[Sweep]  # w, h, d


def forward_sweeps(job: Job) -> Sweeps:
    sweeps = []
    for size, out, taps, stride, dilation, pad, end in zip(
        *(whd(values, 1) for values in (job.size, job.out_size, job.filter, job.stride, job.dilation)),
        whd(job.pad, 0),
        whd(job.pad_end, 0),
        strict=True,
    ):
        first, tap_step = ((taps - 1) * dilation, -dilation) if job.mode == "conv" else (0, dilation)
        cropped = max(0, -end) if job.ceil_mode else 0
        sweeps.append(Sweep(range(out), range(taps), first - pad, stride, tap_step, size - cropped, cropped))
    return sweeps


def backward_phases(job: Job, reverse_taps: bool = False) -> Iterator[Sweeps]:
    """Cover the input once. The positions of a phase all meet the same taps, so no cycle goes to a skipped one."""

    def combined(axes: Sweeps) -> Iterator[Sweeps]:
        if not axes:
            yield ()
            return
        *inner, outer = axes
        for phase in _axis_phases(outer, reverse_taps):
            if phase.taps:
                yield from ((*rest, phase) for rest in combined(inner))
            else:  # nothing reaches these positions, whatever the inner axes' phases are
                yield (*(_unreached(range(axis.extent + axis.cropped)) for axis in inner), phase)

    return combined(forward_sweeps(job))


def _axis_phases(forward: Sweep, reverse_taps: bool) -> Iterator[Sweep]:
    stride, tap_step = forward.step, forward.tap_step
    period = stride // math.gcd(stride, tap_step)
    for first in range(min(stride, forward.extent)):
        positions = range(first, forward.extent, stride)
        meeting = [tap for tap in forward.taps[:period] if (first - forward.origin - tap * tap_step) % stride == 0]
        if not meeting:
            yield _unreached(positions)
            continue
        taps = forward.taps[meeting[0] :: period][:: -1 if reverse_taps else 1]
        origin = (first - forward.origin - taps[0] * tap_step) // stride
        yield Sweep(positions, taps, origin, 1, -taps.step * tap_step // stride, len(forward.positions))
    if forward.cropped:
        yield _unreached(range(forward.extent, forward.extent + forward.cropped))


def _unreached(positions: range) -> Sweep:
    return Sweep(positions, range(0), 0, 0, 0, 0)


def is_unreached(sweeps: Sweeps) -> bool:
    return not all(sweep.taps for sweep in sweeps)


def all_padding(view: View, lines: int, depth: int) -> Access:
    """A matrix that reads no memory."""
    return Access(view, (Loop(1),) * 3 + (Loop(lines),), (Loop(1),) * 4 + (Loop(depth),), extent=(0, 1, 1))


def windows(view: View, sweeps: Sweeps, batch: int) -> Access:
    """A line for each result position, which runs over that position's taps."""
    positions, taps = [], []
    for axis, (sweep, stride) in enumerate(zip(sweeps, view.strides, strict=True)):
        positions.append(Loop(len(sweep.positions), sweep.step * stride, axis=axis, step=sweep.step))
        taps.append(Loop(len(sweep.taps), sweep.tap_step * stride, axis=axis, step=sweep.tap_step))
    origin = tuple(sweep.origin for sweep in sweeps)
    return Access(
        view.moved(origin),
        (*positions, Loop(batch, view.outer_stride)),
        tuple(taps),
        origin=origin,
        extent=tuple(sweep.extent for sweep in sweeps),
    )


def visit(view: View, ranges: Sequence[range]) -> tuple[View, Loops]:
    """The view from the first of the given indices on each axis, and the loops that visit them all."""
    loops = tuple(Loop(len(r), r.step * stride) for r, stride in zip(ranges, view.strides, strict=True))
    return view.moved([r.start for r in ranges]), loops


def positions(view: View, sweeps: Sweeps, batch: int, channels: int) -> Access:
    """The result positions of a sweep, by channels."""
    view, loops = visit(view, [sweep.positions for sweep in sweeps])
    return Access(view, (*loops, Loop(batch, view.outer_stride)), (Loop(channels, channels=1),))
