"""The launches that run on the pooling lanes: pooling, the transposer, and the sum of split-K parts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from convdv_golden import DType, Job, Op, TensorSpec

from .configs import Geometry
from .launch import Arithmetic, EngineOp, Epilogue, Launch, PlaneIndex
from .loading import cheapest_loader, forms_of
from .nests import PIXEL_AXES, Access, Loop, around_taps, fit, fitted, trips
from .sweeps import Sweeps, all_padding, backward_phases, forward_sweeps, is_unreached, positions, visit, windows
from .tiling import PANELS, START_CYCLES, ceil_div, store_cycles
from .views import WORD_BYTES, View, lanes, view_of, whd

_RECIPROCAL_CYCLES = 52  # at most


def stored_mask(job: Job) -> TensorSpec:
    """The mask lies as y or dy does, with 4-byte elements."""
    beside = job.result if job.op is Op.POOL_FWD else job.operands[0]
    return replace(beside, name="mask", dtype=DType.INT32, lanes=lanes(beside))


def needs_counts(job: Job) -> bool:
    return job.op is Op.POOL_BWD and job.pool == "avg" and not job.count_pad


def window_counts(job: Job) -> NDArray[np.int32]:
    """For each output position, how many of its taps lie inside the input."""
    counts = np.ones((), np.int32)
    for sweep in reversed(forward_sweeps(job)):
        at = sweep.origin + np.add.outer(np.array(sweep.positions) * sweep.step, np.array(sweep.taps) * sweep.tap_step)
        counts = np.multiply.outer(counts, ((at >= 0) & (at < sweep.extent)).sum(axis=1, dtype=np.int32))
    return counts


def pool_launches(job: Job, addresses: Mapping[str, int], geometry: Geometry) -> Iterator[Launch]:
    # A lane keeps one reciprocal. Where the counts differ, each lane may need a new one whenever it scales.
    counts = len(np.unique(window_counts(job))) if job.pool == "avg" and not job.count_pad else 1
    reciprocals = min(counts, geometry.rows) if counts > 1 else 0
    # Reversed taps meet the output positions in ascending order, which is the order of the sum.
    for sweeps in [forward_sweeps(job)] if job.op is Op.POOL_FWD else backward_phases(job, reverse_taps=True):
        launch = min(_pool_choices(job, sweeps, addresses, geometry), key=lambda launch: launch.cycles)
        scalings = launch.steps if job.op is Op.POOL_BWD else launch.steps // launch.window
        yield launch._replace(worst_wait=scalings * reciprocals * _RECIPROCAL_CYCLES)


def _pool_choices(job: Job, sweeps: Sweeps, addresses: Mapping[str, int], geometry: Geometry) -> Iterator[Launch]:
    spec, forward, is_max = job.operands[0], job.op is Op.POOL_FWD, job.pool == "max"
    source, target = view_of(spec, addresses[spec.name]), view_of(job.result, addresses["out"])
    epilogue = Epilogue(Arithmetic.RAW if forward and is_max else Arithmetic.CONVERT)
    if is_unreached(sweeps):
        result = positions(target, sweeps, job.n, job.c)
        nothing = all_padding(source, trips(result.pixels), job.c)
        yield from _launches(EngineOp.SUM, nothing, None, result, epilogue, geometry)
        return

    side = None
    settings: dict[str, object] = {"live_cols": job.c}
    if is_max:
        op, mask = EngineOp.MAX if forward else EngineOp.MAX_BWD, view_of(stored_mask(job), addresses["mask"])
        settings |= {"plane_index": _plane_index(job, sweeps), "mask_address": mask.base}
        side = None if forward else mask
    else:
        op = EngineOp.AVG if forward else EngineOp.AVG_BWD
        settings["divisor"] = math.prod(job.filter) if job.count_pad else 0
        if needs_counts(job):
            side = _plane(job.out_size, WORD_BYTES, addresses["counts"])

    # The windows of channels that lie next to each other are loaded together.
    stored_channels = ceil_div(job.c, lanes(spec)) * lanes(spec)
    for together in (1, 2, 4, 8, 16, 32):
        if stored_channels % together or together > lanes(spec):
            break
        channels = ceil_div(job.c, together) * together
        data, beside = (view and windows(view, sweeps, job.n) for view in (source, side))
        data, beside = (
            access and access._replace(channels=around_taps(access.channels, together, channels, channels=1))
            for access in (data, beside)
        )
        assert data
        result = positions(target, sweeps, job.n, channels)
        for launch in _launches(op, data, beside, result, epilogue, geometry, together):
            yield launch._replace(**settings)  # type: ignore[arg-type]


def _plane(size: tuple[int, ...], element: int, base: int) -> View:
    """One [D]HW plane, which every image and channel shares."""
    width, height, _ = whd(size, 1)
    return View(base, DType.INT32, 0, 0, strides=(element, element * width, element * width * height))


def _plane_index(job: Job, sweeps: Sweeps) -> PlaneIndex:
    plane = _plane(job.size, 1, 0)
    if job.op is Op.POOL_FWD:
        access = windows(plane, sweeps, job.n)
        taps = access.channels
    else:
        access, taps = positions(plane, sweeps, job.n, job.c), ()
    rows_loops, taps_loops = fit(access.pixels, PIXEL_AXES), fit(taps, PIXEL_AXES)
    assert rows_loops and taps_loops
    return PlaneIndex(access.view.base, rows_loops, taps_loops)


def transpose_launch(job: Job, addresses: Mapping[str, int], geometry: Geometry) -> Launch:
    element, (height, width) = job.dtype.size, job.size
    block, forward = WORD_BYTES // element, job.direction == "forward"
    outer, channels = (job.n, job.c) if job.vector == "c" else (job.c, job.n)
    blocks, plane = ceil_div(channels, block), height * width
    outer_stride, channel_stride = (job.c * plane * element, plane * element)[:: 1 if job.vector == "c" else -1]
    plain = View(addresses["x" if forward else "out"], job.dtype, outer_stride, channel_stride)
    packed = View(
        addresses["out" if forward else "x"], job.dtype, blocks * plane * WORD_BYTES, plane * WORD_BYTES, block
    )

    def by_pixel(view: View, count: int) -> Access:
        pixel = view.block * view.dtype.size
        pixels = (Loop(width, pixel), Loop(height, pixel * width), Loop(outer, view.outer_stride))
        return Access(view, pixels, (Loop(count, channels=1),))

    copies_bits = (job.alpha, job.beta) == (1, 0)
    epilogue = Epilogue() if copies_bits else Epilogue(Arithmetic.SCALE, job.dtype, job.alpha, job.beta, truncate=True)
    if not forward:
        op, source, result = EngineOp.COPY, by_pixel(packed, channels), by_pixel(plain, channels)
    elif copies_bits:
        words = packed._replace(dtype=DType.INT32, block=1)
        op, source, result = EngineOp.PACK, by_pixel(plain, channels), by_pixel(words, blocks)
    else:  # the unused lanes count as padding, so that nothing past the tensor is read
        lanes_loop = Loop(blocks * block, channels=1, axis=0, step=1)
        source = by_pixel(plain, channels)._replace(channels=(lanes_loop,), extent=(channels, 1, 1))
        op, result = EngineOp.COPY, by_pixel(packed, blocks * block)
    best = min(_launches(op, source, None, result, epilogue, geometry), key=lambda launch: launch.cycles)
    return best._replace(live_cols=channels, zero_tail=True)


def sum_launch(
    partial: TensorSpec, address: int, parts: int, target: View, epilogue: Epilogue, geometry: Geometry
) -> Launch:
    """Add the parts' sums in order, and run the epilogue once."""
    outer, channels, *size = partial.shape

    def whole(view: View, *inner: Loop) -> Access:
        view, loops = visit(view, [range(extent) for extent in whd(size, 1)])
        return Access(view, (*loops, Loop(outer, view.outer_stride)), (*inner, Loop(channels, channels=1)))

    source = whole(view_of(partial, address), Loop(parts, partial.nbytes))
    return min(_launches(EngineOp.SUM, source, None, whole(target), epilogue, geometry), key=lambda one: one.cycles)


def _launches(
    op: EngineOp,
    source: Access,
    beside: Access | None,
    target: Access,
    epilogue: Epilogue,
    geometry: Geometry,
    interleave: int = 1,
) -> Iterator[Launch]:
    """A launch for each number of panels in a slot; none if the interleaved windows do not fit in one."""
    forms, side_forms, result = forms_of(source), beside and forms_of(beside), fitted(target)
    assert forms and result and bool(side_forms) == bool(beside)
    rows, cols, depth = trips(source.pixels), trips(target.channels), trips(source.channels)
    per_word = WORD_BYTES // source.view.dtype.size
    window = 1 if op is EngineOp.PACK else depth // cols
    room = geometry.row_words // 2 * per_word
    if beside:
        room = min(room, geometry.col_words // 2)
    chunk = interleave * window if interleave > 1 else min(ceil_div(depth, per_word), room // per_word) * per_word
    store = ceil_div(cols, geometry.cols) * store_cycles(result, epilogue, geometry) * (2 if op is EngineOp.MAX else 1)
    row_panels, part = ceil_div(rows, geometry.rows), min(chunk, depth)

    for panels in PANELS if chunk >= depth and not beside else (1,):
        if chunk * panels > room or (panels > 1 and panels // 2 >= row_panels):
            return
        lines = min(rows, panels * geometry.rows)
        row = cheapest_loader(forms, geometry, geometry.rows, panels, lines, part)
        col = cheapest_loader(side_forms, geometry, geometry.cols, 1, lines, part) if side_forms else None
        loaders = (row, col) if col else (row,)
        load = max(*(loader.cycles for loader in loaders), sum(loader.bus_cycles for loader in loaders))
        load_a_panel = load * depth / part / min(panels, row_panels)
        cycles = row_panels * (max(cols * window + geometry.rows, store, load_a_panel) + load_a_panel / 50)
        yield Launch(
            op,
            row,
            col,
            result,
            epilogue,
            rows,
            cols,
            depth,
            chunk,
            steps=row_panels * cols * window,
            cycles=cycles + load + START_CYCLES,
            fill=row_panels * ceil_div(depth, per_word) / geometry.row_words,
            window=window,
            interleave=interleave,
        )
