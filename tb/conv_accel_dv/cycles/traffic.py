"""Counts a launch's pieces, beats and bursts as gather.sv and tile_drain.sv make them, on a sample of its addresses.

Every tensor is taken to start at a whole beat, so the counts do not depend on where it lies.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import NO_TRAFFIC, EngineOp, Launch, Loader, Traffic
from conv_accel_dv.driver.nests import Access, drain_run_log
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div
from conv_accel_dv.driver.walk import Integers, is_inside, walk

Flags = NDArray[np.bool_]

# An operand's walk is sampled in stretches. Each starts with a lead, which sets up its state and does not count.
_STRETCHES = 96
_LEAD_STEPS = 32
_COUNTED_STEPS = 128
_SAMPLED_TILES = 64


class _Slots(NamedTuple):
    """Says how an operand is cut into slots."""

    groups: int
    lines: int
    slot_lines: int
    depth: int
    slot_depth: int

    @property
    def grid(self) -> tuple[int, int, int]:
        """Return the number of slots along the groups, the lines and the depth."""
        return self.groups, ceil_div(self.lines, self.slot_lines), ceil_div(self.depth, self.slot_depth)


class _Sample(NamedTuple):
    """Holds some steps of an operand's walk. Each step is one pixel, and `grain` channels of it."""

    grain: int
    group: Integers
    pixel: Integers
    channel: Integers
    inner: Integers  # the place in the slot, along the pieces
    outer: Integers  # and across them
    exists: Flags  # false past the operand's edge
    counts: Flags  # false in a lead
    scale: float  # from the sample to a mean slot


def read_traffic(launch: Launch, geometry: Geometry) -> tuple[Traffic, Traffic]:
    """Return the traffic of a mean slot of the row operand, and of the column operand."""
    row = launch.row_operand
    col = launch.col_operand
    lines = row.access.lines if launch.sliding else launch.rows
    slot_lines = geometry.rows * (WORD_BYTES if row.access.packs_lines else row.panels)
    row_slots = col_slots = _Slots(launch.groups, lines, slot_lines, launch.depth, launch.chunk)
    if launch.op is EngineOp.MATMUL and col:
        col_slots = col_slots._replace(lines=launch.cols, slot_lines=geometry.cols * col.panels)
    elif launch.sliding:  # its depth is in whole slots
        col_depth = 1 if launch.op is EngineOp.DEPTHWISE else launch.depth
        row_slots = row_slots._replace(depth=launch.depth * launch.chunk)
        col_slots = col_slots._replace(depth=col_depth * launch.block, slot_depth=launch.block)

    def traffic_of(loader: Loader, slots: _Slots) -> Traffic:
        return _gathered(loader._replace(access=_at_address_zero(loader.access)), slots, geometry)

    return traffic_of(row, row_slots), traffic_of(col, col_slots) if col else NO_TRAFFIC


def write_traffic(launch: Launch, geometry: Geometry) -> Traffic:
    """Return the traffic of a mean tile, with its mask. A piece is a cycle of the beat packer."""
    result = _at_address_zero(launch.result)
    cols = launch.cols if launch.zero_tail or result.packs_lines else launch.live_cols or launch.cols
    values = _drained(result, launch.rows, cols, 1, geometry)
    if not launch.writes_mask:
        return values
    mask = _drained(result, launch.rows, cols, WORD_BYTES // result.view.dtype.size, geometry)
    return Traffic(values.pieces + mask.pieces, values.beats + mask.beats, values.bursts + mask.bursts)


@lru_cache(maxsize=256)
def _gathered(loader: Loader, slots: _Slots, geometry: Geometry) -> Traffic:
    """Return the traffic of a mean slot."""
    access = loader.access
    view = access.view
    sample = _sample(loader, slots)
    pixel = sample.pixel + access.first_pixel
    by_pixel = walk(access.pixels, pixel, view)
    by_channel = walk(
        access.channels, sample.channel, view, access.first_channel + sample.group * access.group.channels
    )
    address = view.base + by_pixel.offset + by_channel.offset + sample.group * access.group.stride
    beat = address // geometry.bus_bytes
    padding = ~is_inside(access, by_pixel, by_channel)

    # A piece ends at a cut, or when it is as long as it may be.
    piece_width = loader.piece_bytes // view.dtype.size // sample.grain
    begins_run = (sample.channel % access.channels[0].count == 0) | ((by_channel.lane == 0) & (view.block > 1))
    exists = sample.exists
    if loader.pixels_inner:
        exists = exists & (begins_run | (sample.outer == 0) | (piece_width == 1))
        along = access.pixels[0]
        cuts = (pixel % along.count == 0) | (~padding & (_changes(beat) | (along.stride < 0)))
        longest = loader.piece_pixels
    else:
        cuts = begins_run | _changes(beat)
        longest = piece_width
    cuts |= (sample.inner == 0) | _changes(padding)
    step = np.arange(len(cuts))
    begins_piece = (step - np.maximum.accumulate(step * cuts)) % longest == 0

    pieces = int(np.count_nonzero(begins_piece & exists & sample.counts))
    reads = exists & ~padding
    beats, bursts = _bus_use(beat[reads], sample.counts[reads], geometry)
    return Traffic(pieces, beats, bursts).times(sample.scale)


def _sample(loader: Loader, slots: _Slots) -> _Sample:
    """Return stretches of the walk over an operand, in the order in which the gather unit takes them."""
    access = loader.access
    element = access.view.dtype.size
    line_side = slots.lines, min(slots.lines, slots.slot_lines)
    depth_side = slots.depth, min(slots.depth, slots.slot_depth)
    pixels, slot_pixels = depth_side if access.transposed else line_side
    channels, slot_channels = line_side if access.transposed else depth_side

    # Channels that always share a piece are walked as one.
    grain = 1
    if not access.spans_pixels:
        strides = (loop.stride // element for loop in (*access.pixels, *access.channels[1:], access.group))
        sizes = (loader.piece_bytes // element, access.channels[0].count, slot_channels)
        grain = math.gcd(*sizes, access.first_channel, access.group.channels, *strides)
    slot_grains = slot_channels // grain

    total = math.prod(slots.grid) * slot_pixels * slot_grains
    stretch = np.arange(-_LEAD_STEPS, _COUNTED_STEPS)
    starts = _spread(ceil_div(total, _COUNTED_STEPS), _STRETCHES) * _COUNTED_STEPS
    step = (starts[:, None] + stretch).ravel()
    counts = np.tile(stretch >= 0, len(starts)) & (step < total)

    slot, within = np.divmod(step % total, slot_pixels * slot_grains)
    outer, inner = np.divmod(within, slot_pixels if loader.pixels_inner else slot_grains)
    group, line_slot, depth_slot = np.unravel_index(slot, slots.grid)
    pixel_slot, channel_slot = (depth_slot, line_slot) if access.transposed else (line_slot, depth_slot)
    pixel = pixel_slot * slot_pixels + (inner if loader.pixels_inner else outer)
    channel = channel_slot * slot_channels + (outer if loader.pixels_inner else inner) * grain
    exists = (pixel < pixels) & (channel < channels)

    # Slots at an edge are not full. Their share is known, and need not be left to the sample.
    sampled = max(1, int(np.count_nonzero(exists & counts)))
    scale = slots.groups * pixels * ceil_div(channels, grain) / sampled / math.prod(slots.grid)
    return _Sample(grain, group, pixel, channel, inner, outer, exists, counts, scale)


@lru_cache(maxsize=256)
def _drained(result: Access, rows: int, cols: int, widening: int, geometry: Geometry) -> Traffic:
    """Return the traffic of a mean tile. `widening` turns the result's offsets into those of its mask."""
    # A tile's elements, in the order in which the drain gives them out.
    channels_are_rows = result.transposed and not result.packs_lines
    channels, pixels = (geometry.rows, geometry.cols) if channels_are_rows else (geometry.cols, geometry.rows)
    run = min(1 << drain_run_log(result), channels)
    runs, pixel, lane = np.unravel_index(np.arange(pixels * channels), (channels // run, pixels, run))
    channel = runs * run + lane
    row, col = (channel, pixel) if channels_are_rows else (pixel, channel)

    tiles = (result.group.count, ceil_div(rows, geometry.rows), ceil_div(cols, geometry.cols))
    group, row_panel, col_panel = np.unravel_index(_spread(math.prod(tiles), _SAMPLED_TILES)[:, None], tiles)
    row = row_panel * geometry.rows + row
    col = col_panel * geometry.cols + col
    by_pixel = walk(result.pixels, col if result.transposed else row, result.view)
    by_channel = walk(result.channels, row if result.transposed else col, result.view, group * result.group.channels)
    address = result.view.base + by_pixel.offset + by_channel.offset + group * result.group.stride

    # The lanes' elements reach the packer together, and it takes a cycle for each beat among them.
    live = ((row < rows) & (col < cols)).reshape(-1, geometry.store_lanes)
    beat = (address * widening // geometry.bus_bytes).reshape(live.shape)
    is_earlier_lane = np.tri(geometry.store_lanes, k=-1, dtype=bool)
    shares_a_beat = (beat[:, :, None] == beat[:, None, :]) & live[:, None, :] & is_earlier_lane
    merges = live & ~shares_a_beat.any(axis=2)
    pieces = int(np.maximum(merges.sum(axis=1), 1).sum())
    beats, bursts = _bus_use(beat[merges], merges[merges], geometry)
    sampled = len(group)
    return Traffic(pieces / sampled, beats / sampled, bursts / sampled)


def _at_address_zero(access: Access) -> Access:
    """Return the access with its first element in memory at address 0, so that equal ones share a cached count."""
    base = sum(start * stride for start, stride in zip(access.origin, access.view.strides, strict=True))
    base -= sum((loop.count - 1) * loop.stride for loop in access.pixels if loop.stride < 0 and loop.axis is None)
    return access._replace(view=access.view._replace(base=base, zero=0))


def _spread(total: int, count: int) -> Integers:
    """Return `count` numbers below `total`, spaced by the golden ratio, which falls into step with no loop."""
    if total <= count:
        return np.arange(total)
    return np.array(np.arange(1, count + 1) * (math.sqrt(5) - 1) / 2 % 1 * total, np.int64)


def _changes(values: NDArray[np.generic]) -> Flags:
    """Return where a value differs from the one before."""
    return np.concatenate(([True], values[1:] != values[:-1]))


def _bus_use(beat: Integers, counts: Flags, geometry: Geometry) -> tuple[float, float]:
    """Return the beats and the bursts of accesses to these beats in a row, of which only some count."""
    step = np.diff(beat, prepend=beat[:1] - 2)[counts]  # the first access starts a burst
    beats = int(np.count_nonzero(step))
    jumps = int(np.count_nonzero((step != 0) & (step != 1)))
    return beats, max(jumps, beats / geometry.burst_beats)
