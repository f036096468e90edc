"""Pooling, on the pooling lanes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from convdv_golden import DType, Job, Op, TensorSpec

from .configs import Geometry
from .estimate import Chooser
from .launch import Arithmetic, Average, EngineOp, Epilogue, LaneSetup, Launch, PlaneIndex, Requant
from .nests import PIXEL_AXES, Access, Loop, around_taps, ceil_div, fit, trips
from .plan_lanes import lane_launches
from .plan_requant import requantising, rounding_floats
from .sweeps import Sweeps, all_padding, backward_phases, forward_sweeps, is_unreached, positions, windows
from .views import WORD_BYTES, View, lanes, view_of, whd

_RECIPROCAL_CYCLES = 52  # at most
_RECIPROCAL_BITS = 27  # it takes a cycle for each of these, and for each bit of the count
_SAMPLED_TAPS = 1024
_DIVISION_CYCLES = {Average.RECIPROCAL: 0, Average.EXACT: 12, Average.DEQUANTISED: 57}


def stored_mask(job: Job) -> TensorSpec:
    """The mask lies as y or dy does, with 4-byte elements."""
    beside = job.result if job.op is Op.POOL_FWD else job.operands[0]
    return replace(beside, name="mask", dtype=DType.INT32, lanes=lanes(beside))


def needs_counts(job: Job) -> bool:
    """Whether the host supplies a table of them. Going forward, the lanes can count the taps inside the input."""
    if not job.is_pool or job.pool != "avg" or (job.requant and job.x_scale is None):
        return False
    return _overhangs(job) if job.count_pad else job.op is Op.POOL_BWD


def _overhangs(job: Job) -> bool:
    axes = zip(job.out_size, job.stride, job.filter, job.dilation, job.pad, job.size, job.pad_end, strict=True)
    return any((out - 1) * stride + (taps - 1) * step >= sum(padded) for out, stride, taps, step, *padded in axes)


def window_counts(job: Job) -> NDArray[np.int32]:
    """For each output position, how many of its taps count in an average."""
    counts = np.ones((), np.int32)
    for sweep, end in zip(reversed(forward_sweeps(job)), reversed(whd(job.pad_end, 0)), strict=True):
        at = sweep.origin + np.add.outer(np.array(sweep.positions) * sweep.step, np.array(sweep.taps) * sweep.tap_step)
        counted = at < sweep.extent + max(end, 0) if job.count_pad else (at >= 0) & (at < sweep.extent)
        counts = np.multiply.outer(counts, counted.sum(axis=1, dtype=np.int32))
    return counts


def pool_launches(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Iterator[Launch]:
    # A lane keeps one reciprocal. Where the counts differ, each lane may need a new one whenever it scales.
    counts = len(np.unique(window_counts(job))) if job.pool == "avg" and (job.ceil_mode or not job.count_pad) else 1
    reciprocals = min(counts, geometry.rows) if counts > 1 else 0
    # Reversed taps meet the output positions in ascending order, which is the order of the sum.
    for sweeps in [forward_sweeps(job)] if job.op is Op.POOL_FWD else backward_phases(job, reverse_taps=True):
        launch = choose(_pool_choices(job, sweeps, addresses, geometry), geometry)
        scalings = launch.steps if job.op is Op.POOL_BWD else launch.steps // launch.window
        divisions = scalings * _DIVISION_CYCLES[launch.lanes.average]
        waits = divisions or _reciprocal_waits(job, launch, sweeps, geometry)
        worst = scalings * reciprocals * _RECIPROCAL_CYCLES
        yield launch._replace(cycles=launch.cycles + divisions, lane_waits=waits, worst_wait=worst)


def _reciprocal_waits(job: Job, launch: Launch, sweeps: Sweeps, geometry: Geometry) -> float:
    """The lanes that need the same new reciprocal get it together. The first panels stand for all."""
    if launch.op not in (EngineOp.AVG, EngineOp.AVG_BWD):
        return 0
    table = window_counts(job) if not launch.divisor else np.full((1, 1, 1), launch.divisor)
    if table.min() == table.max():
        return _RECIPROCAL_BITS + int(table.max()).bit_length()
    panels = ceil_div(launch.rows, geometry.rows)
    sampled = min(panels, max(1, _SAMPLED_TAPS // launch.window))
    pixels = (np.arange(sampled) * panels // sampled)[:, None] * geometry.rows + np.arange(geometry.rows)
    if launch.op is EngineOp.AVG:  # a lane's count changes only with the panel
        taps = np.stack([table.ravel()[(pixels + step) % table.size] for step in (-geometry.rows, 0)], axis=1)
        repeats = 1
    else:
        taps, repeats = np.tile(_counts_at_taps(table, sweeps, pixels), (1, 2, 1)), launch.cols
    last = np.maximum.accumulate(np.where(taps > 0, np.arange(taps.shape[1])[:, None], 0), axis=1)
    known = np.take_along_axis(taps, last, axis=1)
    missing = np.sort(np.where(known[:, 1:] != known[:, :-1], taps[:, 1:], 0)[:, taps.shape[1] // 2 - 1 :], axis=2)
    fetched = missing[np.diff(missing, axis=2, prepend=0) > 0]
    return float((_RECIPROCAL_BITS + np.ceil(np.log2(fetched))).sum()) * repeats * panels / sampled


def _counts_at_taps(table: NDArray[np.int32], sweeps: Sweeps, pixels: NDArray[np.int64]) -> NDArray[np.int32]:
    """By panel, tap and lane; 0 where the tap meets no window."""
    pixel, tap = pixels[:, None, :], np.arange(math.prod(len(sweep.taps) for sweep in sweeps))[:, None]
    inside, at = np.True_, []
    for sweep in sweeps:
        (pixel, position), (tap, offset) = np.divmod(pixel, len(sweep.positions)), np.divmod(tap, len(sweep.taps))
        coordinate = sweep.origin + position * sweep.step + offset * sweep.tap_step
        inside = inside & (coordinate >= 0) & (coordinate < sweep.extent)
        at.append(coordinate % sweep.extent)
    return np.where(inside, table[tuple(at[::-1])], 0)


def _arithmetic(job: Job, addresses: Mapping[str, int]) -> tuple[LaneSetup, Epilogue]:
    if job.x_scale is not None:
        assert job.out_scale and job.clamp
        lanes = LaneSetup(average=Average.DEQUANTISED, row_scale=job.x_scale, col_scale=job.out_scale)
        return lanes, rounding_floats(job.clamp, job.out_zero)
    if job.requant:
        return LaneSetup(whole=True), requantising(job, addresses)
    if job.rounding:
        in_quarters = Requant(job.rounding, (job.dtype.int_format.low, job.dtype.int_format.high), shift=2)
        return LaneSetup(whole=True, average=Average.EXACT), Epilogue(sum_dtype=DType.INT32, requant=in_quarters)
    return LaneSetup(), Epilogue(Arithmetic.RAW if job.op is Op.POOL_FWD and job.pool == "max" else Arithmetic.CONVERT)


def _pool_choices(job: Job, sweeps: Sweeps, addresses: Mapping[str, int], geometry: Geometry) -> Iterator[Launch]:
    spec, forward, is_max = job.operands[0], job.op is Op.POOL_FWD, job.pool == "max"
    source, target = view_of(spec, addresses[spec.name], job.x_zero), view_of(job.result, addresses["out"])
    setup, epilogue = _arithmetic(job, addresses)
    if is_unreached(sweeps):
        result = positions(target, sweeps, job.n, job.c)
        nothing = all_padding(source, trips(result.pixels), job.c)
        yield from lane_launches(EngineOp.SUM, nothing, None, result, epilogue, geometry)
        return

    side = None
    settings: dict[str, object] = {"live_cols": job.c, "lanes": setup}
    if is_max and not job.mask:
        op = EngineOp.MAX
    elif is_max:
        op, mask = EngineOp.MAX if forward else EngineOp.MAX_BWD, view_of(stored_mask(job), addresses["mask"])
        settings |= {"plane_index": _plane_index(job, sweeps), "mask_address": mask.base}
        side = None if forward else windows(mask, sweeps, job.n)
    elif job.requant and job.x_scale is None:  # the scale holds the division
        op = EngineOp.SUM
    elif needs_counts(job):
        op, counts = (
            EngineOp.AVG if forward else EngineOp.AVG_BWD,
            _plane(job.out_size, WORD_BYTES, addresses["counts"]),
        )
        settings["lanes"] = setup._replace(counts_beside=forward)
        side = _at_every_tap(counts, sweeps, job.n) if forward else windows(counts, sweeps, job.n)
    else:
        op = EngineOp.AVG if forward else EngineOp.AVG_BWD
        settings["divisor"] = math.prod(job.filter) if job.count_pad else 0

    # The windows of channels that lie next to each other are loaded together.
    stored_channels = ceil_div(job.c, lanes(spec)) * lanes(spec)
    for together in (1, 2, 4, 8, 16, 32):
        if stored_channels % together or together > lanes(spec):
            break
        channels = ceil_div(job.c, together) * together
        data, beside = (
            access and access._replace(channels=around_taps(access.channels, together, channels, channels=1))
            for access in (windows(source, sweeps, job.n), side)
        )
        assert data
        result = positions(target, sweeps, job.n, channels)
        for launch in lane_launches(op, data, beside, result, epilogue, geometry, together):
            yield launch._replace(**settings)  # type: ignore[arg-type]


def _at_every_tap(view: View, sweeps: Sweeps, batch: int) -> Access:
    """Each result position's own element, once for every tap of its window."""
    return positions(view, sweeps, batch, 1)._replace(channels=tuple(Loop(len(sweep.taps)) for sweep in sweeps))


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
