"""Counts a launch's pieces, beats and bursts as gather.sv and tile_drain.sv make them, on a sample of its addresses.

Every tensor is taken to start at a whole beat, so the counts do not depend on where it lies.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .configs import Geometry
from .launch import EngineOp, Launch
from .loading import Loader, Traffic
from .nests import Access, Loops, ceil_div, drain_run
from .views import WORD_BYTES, View

_Ints = NDArray[np.int64]
_STRETCHES, _LEAD, _COUNTED = 96, 32, 128  # a stretch of the walk counts only after a lead, which sets up its state
_TILES = 64


def read_traffic(launch: Launch, geometry: Geometry) -> tuple[Traffic, Traffic]:
    """Of a mean slot of the row operand, and of the column operand."""
    row, col, groups = launch.row_operand, launch.col_operand, launch.result.group.count
    lines = row.access.lines if launch.sliding else launch.rows
    slot_lines = geometry.rows * (WORD_BYTES if row.access.packs_lines else row.panels)
    rows = cols = (groups, lines, slot_lines, launch.depth, launch.chunk)
    if launch.op is EngineOp.MATMUL and col:
        cols = (groups, launch.cols, geometry.cols * col.panels, launch.depth, launch.chunk)
    elif launch.sliding:
        col_slots = 1 if launch.op is EngineOp.DEPTHWISE else launch.depth
        rows = (groups, lines, slot_lines, launch.depth * launch.chunk, launch.chunk)
        cols = (groups, lines, slot_lines, col_slots * launch.block, launch.block)

    def of(loader: Loader, shape: tuple[int, ...]) -> Traffic:
        return _gathered(loader._replace(access=_anywhere(loader.access)), shape, geometry)

    return of(row, rows), of(col, cols) if col else Traffic(0, 0, 0)


def write_traffic(launch: Launch, geometry: Geometry) -> Traffic:
    """Of a mean tile, with its mask. A piece is a cycle of the beat packer."""
    result = _anywhere(launch.result)
    shape = (launch.rows, launch.cols if launch.zero_tail or result.packs_lines else launch.live_cols or launch.cols)
    values = _drained(result, shape, 1, geometry)
    if not launch.writes_mask:
        return values
    mask = _drained(result, shape, WORD_BYTES // result.view.dtype.size, geometry)
    return Traffic(*(a + b for a, b in zip(values, mask, strict=True)))


def _anywhere(access: Access) -> Access:
    """With its first element in memory at address 0."""
    base = sum(start * stride for start, stride in zip(access.origin, access.view.strides, strict=True))
    base -= sum((loop.count - 1) * loop.stride for loop in access.pixels if loop.stride < 0 and loop.axis is None)
    return access._replace(view=access.view._replace(base=base, zero=0))


def _spread(total: int, count: int) -> _Ints:
    """By the golden ratio, which falls into step with no loop."""
    if total <= count:
        return np.arange(total)
    return np.array(np.arange(1, count + 1) * (math.sqrt(5) - 1) / 2 % 1 * total, np.int64)


def _walk(loops: Loops, index: _Ints, view: View, channel: _Ints | int = 0) -> tuple[_Ints, _Ints, list[_Ints]]:
    """The byte offsets, the lanes and the three coordinates at these trips of a nest."""
    offset = np.zeros_like(index)
    channels, coordinates = offset + channel, [offset] * 3
    for loop in loops:
        if loop.count > 1:
            index, trip = np.divmod(index, loop.count)
            offset = offset + trip * loop.stride
            if loop.channels:
                channels = channels + trip * loop.channels
            if loop.axis is not None:
                coordinates[loop.axis] = coordinates[loop.axis] + trip * loop.step
    lanes = channels & (view.block - 1)
    offset = offset + (channels - lanes) // view.block * view.block_stride + lanes * view.dtype.size
    return offset, lanes, coordinates


def _changes(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    return np.concatenate(([True], values[1:] != values[:-1]))


def _bus_use(beats: _Ints, counts: NDArray[np.bool_], geometry: Geometry) -> tuple[float, float]:
    """The beats and bursts for these accesses in a row, of which only some count."""
    step = np.diff(beats, prepend=beats[:1] - 2)[counts]
    new, runs = int(np.count_nonzero(step)), int(np.count_nonzero((step != 0) & (step != 1)))
    return new, max(runs, new / geometry.burst_beats)


@lru_cache(maxsize=256)
def _gathered(loader: Loader, shape: tuple[int, ...], geometry: Geometry) -> Traffic:
    access, view = loader.access, loader.access.view
    groups, lines, slot_lines, depth, chunk = shape
    sides = [(lines, min(lines, slot_lines)), (depth, min(depth, chunk))]
    (pixels, slot_pixels), (channels, slot_channels) = sides[::-1] if access.transposed else sides
    width, run = loader.piece_bytes // view.dtype.size, access.channels[0].count
    # Channels that always share a piece are walked as one.
    strides = (loop.stride // view.dtype.size for loop in (*access.pixels, *access.channels[1:], access.group))
    grain = math.gcd(width, run, slot_channels, access.first_channel, access.group.channels, *strides)
    grain = 1 if access.spans_pixels else grain
    width, across = width // grain, slot_channels // grain

    slots = (groups, ceil_div(lines, slot_lines), ceil_div(depth, chunk))
    total = math.prod(slots) * slot_pixels * across
    steps = np.arange(-_LEAD, _COUNTED)
    at = (_spread(ceil_div(total, _COUNTED), _STRETCHES)[:, None] * _COUNTED + steps).ravel()
    counts = np.tile(steps >= 0, len(at) // len(steps)) & (at < total)
    slot, within = np.divmod(at % total, slot_pixels * across)
    outer, inner = np.divmod(within, slot_pixels if loader.pixels_inner else across)
    group, *corner = np.unravel_index(slot, slots)
    pixel = corner[access.transposed] * slot_pixels + (inner if loader.pixels_inner else outer)
    channel = corner[not access.transposed] * slot_channels + (outer if loader.pixels_inner else inner) * grain
    exists = (pixel < pixels) & (channel < channels)

    pixel += access.first_pixel
    by_pixel, _, position = _walk(access.pixels, pixel, view)
    by_channel, lane, tap = _walk(access.channels, channel, view, access.first_channel + group * access.group.channels)
    beat = (view.base + by_pixel + by_channel + group * access.group.stride) // geometry.bus_bytes
    padding = np.zeros_like(exists)
    for origin, extent, *moves in zip(access.origin, access.extent, position, tap, strict=True):
        coordinate = origin + sum(moves)
        padding |= (coordinate < 0) | (coordinate >= extent)

    begins_run = (channel % run == 0) | ((lane == 0) & (view.block > 1))
    if loader.pixels_inner:
        exists &= begins_run | (outer == 0) | (width == 1)
        along, most = access.pixels[0], loader.piece_pixels
        cuts = (pixel % along.count == 0) | (~padding & (_changes(beat) | (along.stride < 0)))
    else:
        cuts, most = begins_run | _changes(beat), width
    cuts |= (inner == 0) | _changes(padding)
    index = np.arange(len(at))
    begins_piece = (index - np.maximum.accumulate(index * cuts)) % most == 0

    reads = exists & ~padding
    found = (np.count_nonzero(begins_piece & exists & counts), *_bus_use(beat[reads], counts[reads], geometry))
    # Slots at an edge are not full. Their share is known, and need not be left to the sample.
    real = (pixel - access.first_pixel < pixels) & (channel < channels) & counts
    scale = groups * pixels * ceil_div(channels, grain) / max(1, int(np.count_nonzero(real))) / math.prod(slots)
    return Traffic(*(float(count * scale) for count in found))


@lru_cache(maxsize=256)
def _drained(result: Access, shape: tuple[int, int], widening: int, geometry: Geometry) -> Traffic:
    """`widening` turns the result's offsets into those of its mask."""
    by_rows = result.transposed and not result.packs_lines
    channels, pixels = (geometry.rows, geometry.cols) if by_rows else (geometry.cols, geometry.rows)
    run = min(1 << (drain_run(result) - 1).bit_length(), channels)
    runs, pixel, lane = np.unravel_index(np.arange(pixels * channels), (channels // run, pixels, run))
    row, col = (runs * run + lane, pixel) if by_rows else (pixel, runs * run + lane)

    tiles = (result.group.count, ceil_div(shape[0], geometry.rows), ceil_div(shape[1], geometry.cols))
    group, row_panel, col_panel = np.unravel_index(_spread(math.prod(tiles), _TILES)[:, None], tiles)
    row, col = row_panel * geometry.rows + row, col_panel * geometry.cols + col
    by_pixel = _walk(result.pixels, col if result.transposed else row, result.view)[0]
    by_channel = _walk(result.channels, row if result.transposed else col, result.view, group * result.group.channels)[
        0
    ]
    beat = (result.view.base + by_pixel + by_channel + group * result.group.stride) * widening // geometry.bus_bytes

    live = ((row < shape[0]) & (col < shape[1])).reshape(-1, geometry.store_lanes)
    beat = beat.reshape(live.shape)
    earlier = (beat[:, :, None] == beat[:, None, :]) & live[:, None, :] & np.tri(live.shape[1], k=-1, dtype=bool)
    merges = live & ~earlier.any(axis=2)
    found = (np.maximum(merges.sum(axis=1), 1).sum(), *_bus_use(beat[merges], merges[merges], geometry))
    return Traffic(*(float(count / len(group)) for count in found))
