"""Works out the counts that an average divides by, and how long the pooling lanes wait for their divisions."""

import math

import numpy as np
from numpy.typing import NDArray

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Average, EngineOp, Launch
from conv_accel_dv.driver.views import ceil_div, whd
from convdv_golden import Op, PoolJob

from .sweeps import Sweeps, forward_sweeps

TapCounts = NDArray[np.int32]

_LONGEST_RECIPROCAL = 52  # cycles
_RECIPROCAL_BITS = 27  # a reciprocal takes a cycle for each of these, and for each bit of the count
_DIVISION_CYCLES = {Average.RECIPROCAL: 0, Average.EXACT: 12, Average.DEQUANTISED: 57}
_SAMPLED_TAPS = 1024


def scale_holds_the_division(job: PoolJob) -> bool:
    """Return whether a quantised average is only a sum, which is then requantised."""
    return bool(job.requant) and job.x_scale is None


def needs_counts(job: PoolJob) -> bool:
    """Return whether the host supplies a table of counts. Going forward, the lanes can count the taps in the input."""
    if job.pool != "avg" or scale_holds_the_division(job):
        return False
    return _overhangs(job) if job.count_pad else job.op is Op.POOL_BWD


def window_counts(job: PoolJob) -> TapCounts:
    """Return, for each output position, how many of its taps count in an average."""
    counts = np.ones((), np.int32)
    for sweep, pad_end in zip(reversed(forward_sweeps(job)), reversed(whd(job.pad_end, 0)), strict=True):
        starts = sweep.origin + np.array(sweep.positions) * sweep.step
        coordinates = np.add.outer(starts, np.array(sweep.taps) * sweep.tap_step)
        if job.count_pad:
            counted = coordinates < sweep.extent + max(pad_end, 0)
        else:
            counted = (coordinates >= 0) & (coordinates < sweep.extent)
        counts = np.multiply.outer(counts, counted.sum(axis=1, dtype=np.int32))
    return counts


def most_reciprocals(job: PoolJob, geometry: Geometry) -> int:
    """Return how many new reciprocals the lanes may need each time that they scale. A lane keeps only one."""
    counts_may_differ = job.pool == "avg" and (job.ceil_mode or not job.count_pad)
    different = len(np.unique(window_counts(job))) if counts_may_differ else 1
    return min(different, geometry.rows) if different > 1 else 0


def with_lane_waits(job: PoolJob, launch: Launch, sweeps: Sweeps, reciprocals: int, geometry: Geometry) -> Launch:
    """Return the launch with its expected and its worst waits. `reciprocals` is what `most_reciprocals` gives."""
    scalings = launch.steps if job.op is Op.POOL_BWD else launch.steps // launch.window
    divisions = scalings * _DIVISION_CYCLES[launch.lanes.average]
    return launch._replace(
        cycles=launch.cycles + divisions,
        lane_waits=divisions or _reciprocal_waits(job, launch, sweeps, geometry),
        worst_wait=scalings * reciprocals * _LONGEST_RECIPROCAL,
    )


def _overhangs(job: PoolJob) -> bool:
    """Return whether a last window reaches past the padding."""
    axes = zip(job.out_size, job.stride, job.filter, job.dilation, job.pad, job.size, job.pad_end, strict=True)
    return any(
        (out_size - 1) * stride + (taps - 1) * dilation >= pad + size + pad_end
        for out_size, stride, taps, dilation, pad, size, pad_end in axes
    )


def _reciprocal_waits(job: PoolJob, launch: Launch, sweeps: Sweeps, geometry: Geometry) -> float:
    """Return the cycles spent on reciprocals, from a sample of the panels. Lanes that need the same one share it."""
    if launch.op not in (EngineOp.AVG, EngineOp.AVG_BWD):
        return 0
    table = np.full((1, 1, 1), launch.divisor) if launch.divisor else window_counts(job)
    if table.min() == table.max():
        return _RECIPROCAL_BITS + int(table.max()).bit_length()
    panels = ceil_div(launch.rows, geometry.rows)
    sampled = min(panels, max(1, _SAMPLED_TAPS // launch.window))
    pixels = (np.arange(sampled) * panels // sampled)[:, None] * geometry.rows + np.arange(geometry.rows)

    # The count that each lane needs, by panel, turn and lane. The first half of the turns only sets what it keeps.
    if launch.op is EngineOp.AVG:  # a lane's count changes only with the panel
        needed = np.stack([table.ravel()[(pixels + step) % table.size] for step in (-geometry.rows, 0)], axis=1)
        repeats = 1
    else:  # it changes from tap to tap, and again for each channel
        needed = np.tile(_counts_at_taps(table, sweeps, pixels), (1, 2, 1))
        repeats = launch.cols
    turns = needed.shape[1]
    latest_need = np.maximum.accumulate(np.where(needed > 0, np.arange(turns)[:, None], 0), axis=1)
    kept = np.take_along_axis(needed, latest_need, axis=1)
    missing = np.where(kept[:, 1:] != kept[:, :-1], needed[:, 1:], 0)[:, turns // 2 - 1 :]
    missing = np.sort(missing, axis=2)
    distinct = missing[np.diff(missing, axis=2, prepend=0) > 0]
    return float((_RECIPROCAL_BITS + np.ceil(np.log2(distinct))).sum()) * repeats * panels / sampled


def _counts_at_taps(table: TapCounts, sweeps: Sweeps, pixels: NDArray[np.int64]) -> TapCounts:
    """Return the count of the window that each tap meets, by panel, tap and lane, and 0 where it meets none."""
    pixel = pixels[:, None, :]
    tap = np.arange(math.prod(len(sweep.taps) for sweep in sweeps))[:, None]
    inside = np.array(True)
    coordinates = []
    for sweep in sweeps:
        pixel, axis_position = np.divmod(pixel, len(sweep.positions))
        tap, axis_tap = np.divmod(tap, len(sweep.taps))
        coordinate = sweep.origin + axis_position * sweep.step + axis_tap * sweep.tap_step
        inside = inside & (coordinate >= 0) & (coordinate < sweep.extent)
        coordinates.append(coordinate % sweep.extent)
    return np.where(inside, table[tuple(reversed(coordinates))], 0)
