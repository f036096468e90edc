"""Plans pooling, on the pooling lanes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Arithmetic, Average, EngineOp, Epilogue, LaneSetup, Launch, PlaneIndex, Requant
from conv_accel_dv.driver.nests import PIXEL_AXES, Access, Loop, Loops, around_taps, fit
from conv_accel_dv.driver.views import WORD_BYTES, View, adjacent_channels, ceil_div, view_of, whd
from convdv_golden import DType, Op, PoolJob, TensorSpec

from .averages import most_reciprocals, needs_counts, scale_holds_the_division, with_lane_waits
from .choice import Chooser
from .lanes import lane_launches
from .requant import requantising, rounding_floats
from .sweeps import Sweeps, all_padding, backward_phases, forward_sweeps, is_unreached, positions, windows

_INTERLEAVES = (1, 2, 4, 8, 16, 32)
_QUOTIENT_FRACTION_BITS = 2  # the fraction bits of an exact average: one for a half, and one for any rest


class _Reduction(NamedTuple):
    """Says what the lanes do with a window."""

    op: EngineOp
    beside: Access | None = None  # the column operand: a mask, or counts
    divisor: int = 0
    mask_address: int | None = None
    plane_index: PlaneIndex | None = None


def stored_mask(job: PoolJob) -> TensorSpec:
    """Return how the mask lies in memory: as y or dy does, with 4-byte elements."""
    pooled = job.result if job.op is Op.POOL_FWD else job.operands[0]
    return replace(pooled, name="mask", dtype=DType.INT32, lanes=adjacent_channels(pooled))


def pool_launches(job: PoolJob, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Iterator[Launch]:
    """Yield the launch of a forward job, or one for each stride phase of a backward one."""
    reciprocals = most_reciprocals(job, geometry)
    # Reversed taps meet the output positions in ascending order, which is the order of the sum.
    phases = [forward_sweeps(job)] if job.op is Op.POOL_FWD else backward_phases(job, reverse_taps=True)
    for sweeps in phases:
        launch = choose(_choices(job, sweeps, addresses, geometry), geometry)
        yield with_lane_waits(job, launch, sweeps, reciprocals, geometry)


def _choices(job: PoolJob, sweeps: Sweeps, addresses: Mapping[str, int], geometry: Geometry) -> Iterator[Launch]:
    """Yield each launch that could do these sweeps of a pooling job."""
    operand = job.operands[0]
    source = view_of(operand, addresses[operand.name], job.x_zero)
    target = view_of(job.result, addresses["out"])
    lanes, epilogue = _arithmetic(job, addresses)
    if is_unreached(sweeps):
        result = positions(target, sweeps, job.n, job.c)
        yield from lane_launches(
            EngineOp.SUM, all_padding(source, result.lines, job.c), None, result, epilogue, geometry
        )
        return

    reduction = _maximum(job, sweeps, addresses) if job.pool == "max" else _average(job, sweeps, addresses)
    lanes = lanes._replace(counts_beside=reduction.op is EngineOp.AVG and reduction.beside is not None)
    # The windows of channels that lie next to each other are loaded together.
    adjacent = adjacent_channels(operand)
    stored_channels = ceil_div(job.c, adjacent) * adjacent
    for interleave in _INTERLEAVES:
        if stored_channels % interleave or interleave > adjacent:
            break
        channels = ceil_div(job.c, interleave) * interleave
        taps = _for_channels(windows(source, sweeps, job.n), interleave, channels)
        beside = _for_channels(reduction.beside, interleave, channels) if reduction.beside else None
        result = positions(target, sweeps, job.n, channels)
        for launch in lane_launches(reduction.op, taps, beside, result, epilogue, geometry, interleave):
            yield launch._replace(
                live_cols=job.c,
                lanes=lanes,
                divisor=reduction.divisor,
                mask_address=reduction.mask_address,
                plane_index=reduction.plane_index,
            )


def _for_channels(taps: Access, interleave: int, channels: int) -> Access:
    """Return a matrix of windows with each line running over all channels, `interleave` at a time."""
    return taps._replace(channels=around_taps(taps.channels, interleave, channels, channels=1))


def _arithmetic(job: PoolJob, addresses: Mapping[str, int]) -> tuple[LaneSetup, Epilogue]:
    if job.x_scale is not None:
        assert job.out_scale and job.clamp
        lanes = LaneSetup(average=Average.DEQUANTISED, row_scale=job.x_scale, col_scale=job.out_scale)
        return lanes, rounding_floats(job.clamp, job.out_zero)
    if job.requant:
        return LaneSetup(whole=True), requantising(job, addresses)
    if job.rounding:
        clamp = (job.dtype.int_format.low, job.dtype.int_format.high)
        rounding = Requant(job.rounding, clamp, shift=_QUOTIENT_FRACTION_BITS)
        return LaneSetup(whole=True, average=Average.EXACT), Epilogue(sum_dtype=DType.INT32, requant=rounding)
    copies_bits = job.op is Op.POOL_FWD and job.pool == "max"
    return LaneSetup(), Epilogue(Arithmetic.RAW if copies_bits else Arithmetic.CONVERT)


def _maximum(job: PoolJob, sweeps: Sweeps, addresses: Mapping[str, int]) -> _Reduction:
    if not job.mask:
        return _Reduction(EngineOp.MAX)
    mask = view_of(stored_mask(job), addresses["mask"])
    reduction = _Reduction(EngineOp.MAX, mask_address=mask.base, plane_index=_plane_index(job, sweeps))
    if job.op is Op.POOL_FWD:
        return reduction
    return reduction._replace(op=EngineOp.MAX_BWD, beside=windows(mask, sweeps, job.n))


def _average(job: PoolJob, sweeps: Sweeps, addresses: Mapping[str, int]) -> _Reduction:
    if scale_holds_the_division(job):
        return _Reduction(EngineOp.SUM)
    op = EngineOp.AVG if job.op is Op.POOL_FWD else EngineOp.AVG_BWD
    if not needs_counts(job):
        return _Reduction(op, divisor=math.prod(job.filter) if job.count_pad else 0)
    counts = _plane(job.out_size, WORD_BYTES, addresses["counts"])
    if op is EngineOp.AVG_BWD:
        return _Reduction(op, windows(counts, sweeps, job.n))
    # Each result position's own count, once for every tap of its window.
    every_tap = tuple(Loop(len(sweep.taps)) for sweep in sweeps)
    return _Reduction(op, positions(counts, sweeps, job.n, 1)._replace(channels=every_tap))


def _plane(size: tuple[int, ...], element_bytes: int, base: int) -> View:
    """Return the view of one [D]HW plane, which every image and channel shares."""
    width, height, _ = whd(size, 1)
    strides = (element_bytes, element_bytes * width, element_bytes * width * height)
    return View(base, DType.INT32, outer_stride=0, block_stride=0, strides=strides)


def _plane_index(job: PoolJob, sweeps: Sweeps) -> PlaneIndex:
    """Return nests whose addresses are indices, since they walk a plane of one-byte elements at address 0."""
    plane = _plane(job.size, 1, 0)
    taps: Loops = ()
    if job.op is Op.POOL_FWD:
        access = windows(plane, sweeps, job.n)
        taps = access.channels
    else:
        access = positions(plane, sweeps, job.n, job.c)
    row_loops = fit(access.pixels, PIXEL_AXES)
    tap_loops = fit(taps, PIXEL_AXES)
    assert row_loops and tap_loops
    return PlaneIndex(access.view.base, row_loops, tap_loops)
