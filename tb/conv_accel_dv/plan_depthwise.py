"""Convolutions for the depthwise unit. Each function gives one launch, or none if the unit cannot do the job."""

from collections.abc import Iterator
from typing import NamedTuple

from convdv_golden import Job, Op

from .configs import Geometry
from .launch import EngineOp, Epilogue, Extent, Launch, Window
from .loading import cheapest_loader, forms_of, fullness
from .nests import Access, Loop, Loops, ceil_div, channel_offset, fitted
from .sweeps import Sweep, Sweeps, is_unreached, positions, visit
from .views import WORD_BYTES, View

_MOST = 0xFFFF  # of a slot's elements, and of the rows and columns of a result


class _Shape(NamedTuple):
    lines: int
    results: int  # of a line
    slots: int  # of a line of the row operand
    row_depth: int  # of a slot
    col_depth: int


def depthwise_launches(
    job: Job, views: tuple[View, View, View], sweeps: Sweeps, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    """`views` are those of the job's two operands, and of the result."""
    members, depth = job.c // job.groups, sweeps[2]
    is_flat = len(depth.positions) == len(depth.taps) == 1 and 0 <= depth.origin < depth.extent
    is_narrow = job.k == job.c and members in ((1,) if job.dtype.is_float else (1, 2, 4, 8))
    if is_narrow and is_flat and not is_unreached(sweeps) and len(job.parts) == 1:
        plan = _wgrad if job.op is Op.CONV_WGRAD else _forward
        yield from plan(job, *views, sweeps, epilogue, geometry)


def _rising(sweep: Sweep) -> Sweep:
    """With the taps in the order of the source."""
    if len(sweep.taps) == 1:
        return sweep._replace(tap_step=1)
    if sweep.tap_step > 0:
        return sweep
    origin = sweep.origin + (len(sweep.taps) - 1) * sweep.tap_step
    return sweep._replace(taps=sweep.taps[::-1], origin=origin, tap_step=-sweep.tap_step)


def _mirrored(sweep: Sweep) -> Sweep:
    """Floats keep the order of their taps. Where that falls, the positions fall too."""
    if len(sweep.taps) == 1 or sweep.tap_step > 0:
        return _rising(sweep)
    origin = sweep.origin + (len(sweep.positions) - 1) * sweep.step
    return sweep._replace(positions=sweep.positions[::-1], origin=origin, step=-sweep.step)


def _span(sweep: Sweep, axis: int, view: View) -> Loop:
    """Over all that the windows cover."""
    reach = (len(sweep.positions) - 1) * sweep.step + (len(sweep.taps) - 1) * sweep.tap_step
    way = -1 if sweep.tap_step < 0 else 1
    return Loop(abs(reach) + 1, way * view.strides[axis], axis=axis, step=way)


def _planes(view: View, sweeps: Sweeps, pixels: Loops, channels: Loops) -> Access:
    origin, extent = tuple(sweep.origin for sweep in sweeps), tuple(sweep.extent for sweep in sweeps)
    return Access(view.moved(origin), pixels, channels, origin=origin, extent=extent, transposed=True)


def _forward(
    job: Job, source: View, weights: View, target: View, sweeps: Sweeps, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    """fprop and dgrad. An image is a group of the launch."""
    packs, members = not job.dtype.is_float, job.c // job.groups
    across, down, _ = sweeps = [(_rising if packs else _mirrored)(sweep) for sweep in sweeps]
    fall = abs(down.step) if len(down.positions) > 1 else 1
    if abs(down.tap_step) > 1 or fall > len(down.taps) or len(down.positions) > _MOST:
        return
    shares = packs and across.tap_step == 1 and across.step <= min(2, len(across.taps))
    window = Window(
        Extent(len(across.taps), abs(across.tap_step), len(down.taps)),
        Extent(len(across.positions), abs(across.step), fall),
        geometry.cols // WORD_BYTES if shares else 1,
        members,
    )
    width, height = _span(across, 0, source), _span(down, 1, source)
    rows = _planes(source, sweeps, (width, height), (Loop(job.c, channels=1),))
    rows = rows._replace(group=Loop(job.n, source.outer_stride), packs_lines=packs)

    weights, (by_s, by_r, _) = visit(weights, [sweep.taps for sweep in sweeps])
    lines: Loops
    if job.op is Op.CONV_FPROP:
        run = min(members, weights.block)
        within: Loops = (Loop(run, weights.dtype.size), Loop(members // run, weights.block_stride))
        lines = (Loop(job.k, weights.outer_stride),)
    else:
        within = (Loop(members, weights.outer_stride),)
        lines = (Loop(members, channels=1), Loop(job.groups, members * weights.outer_stride))
    filters = Access(weights, (by_s, *within, by_r), lines, transposed=True, packs_lines=packs)

    result = positions(target, sweeps, 1, job.c)._replace(group=Loop(job.n, target.outer_stride), transposed=True)
    count, outputs = job.c, len(across.positions) * len(down.positions)
    if packs:
        count, outputs = ceil_div(job.c, WORD_BYTES), WORD_BYTES * outputs
        word = Loop(WORD_BYTES, channel_offset(target, 1))
        result = result._replace(pixels=(word, *result.pixels), channels=(Loop(count, channels=4),), packs_lines=True)
    strips = ceil_div(window.outputs.count, window.strip)
    a_row = strips * window.taps.count + (window.outputs.count - strips) * window.outputs.step
    shape = _Shape(count, outputs, height.count, width.count, by_s.count * members * by_r.count)
    steps = a_row * members * window.taps.rows * len(down.positions)
    for launch in _launches(EngineOp.DEPTHWISE, rows, filters, result, shape, window, steps, epilogue, geometry):
        yield launch._replace(window=len(down.positions), live_cols=job.c if packs else None)


def _wgrad(
    job: Job, dy: View, x: View, target: View, sweeps: Sweeps, epilogue: Epilogue, geometry: Geometry
) -> Iterator[Launch]:
    """A line is one row of one channel's filter. Its taps are the windows, and a row of dy is their filter."""
    across, down, _ = sweeps = [_rising(sweep) for sweep in sweeps]
    if not job.dtype.is_float or len(across.taps) > geometry.cols:
        return
    channels, width, taps = Loop(job.c, channels=1), _span(across, 0, x), len(down.taps)
    by_p = Loop(len(down.positions), down.step * x.strides[1], axis=1, step=down.step)
    by_r = Loop(taps, down.tap_step * x.strides[1], axis=1, step=down.tap_step)
    rows = _planes(x, sweeps, (width, by_p, Loop(job.n, x.outer_stride)), (channels, by_r))
    gradients = positions(dy, sweeps, job.n, job.k)._replace(channels=(channels, Loop(taps)), transposed=True)
    target, (dw_s, dw_r, _) = visit(target, [sweep.taps for sweep in sweeps])
    result = Access(target, (dw_s,), (Loop(job.k, target.outer_stride), dw_r), transposed=True)
    window = Window(Extent(len(across.positions), across.step, 1), Extent(dw_s.count, across.tap_step, 1))
    shape = _Shape(job.c * taps, dw_s.count, job.n * by_p.count, width.count, window.taps.count)
    steps = shape.slots * window.taps.count * dw_s.count
    yield from _launches(EngineOp.DEPTHWISE_WGRAD, rows, gradients, result, shape, window, steps, epilogue, geometry)


def _launches(
    op: EngineOp,
    rows: Access,
    cols: Access,
    target: Access,
    shape: _Shape,
    window: Window,
    steps: int,
    epilogue: Epilogue,
    geometry: Geometry,
) -> Iterator[Launch]:
    """`steps` are those of one panel."""
    pitch = WORD_BYTES if rows.packs_lines else rows.view.dtype.size
    row_words, col_words = (ceil_div(depth * pitch, WORD_BYTES) for depth in (shape.row_depth, shape.col_depth))
    fits = window.taps.rows * row_words <= geometry.row_words and col_words <= geometry.col_words
    row_forms, col_forms, result = forms_of(rows), forms_of(cols), fitted(target)
    if not (fits and row_forms and col_forms and result) or max(shape.row_depth, shape.col_depth) > _MOST:
        return
    lines = min(rows.lines, geometry.rows * (WORD_BYTES if rows.packs_lines else 1))
    share = fullness(rows.lines, lines)
    row = cheapest_loader(row_forms, geometry, geometry.rows, 1, lines, shape.row_depth, share)
    col = cheapest_loader(col_forms, geometry, geometry.cols, 1, lines, shape.col_depth, share)
    panels = target.group.count * ceil_div(shape.lines, geometry.rows)
    yield Launch(
        op,
        row,
        col,
        result,
        epilogue,
        shape.lines,
        shape.results,
        shape.slots,
        shape.row_depth,
        steps=panels * steps,
        cycles=panels * steps,
        fill=panels * shape.slots * row_words / geometry.row_words,
        block=shape.col_depth,
        sliding=window,
    )
