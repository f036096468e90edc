"""Works out traffic from a few formulas: fast enough to try on every choice that the planner has.

The loaders fill the buffers a slot at a time, and the drain stores a tile at a time. The glossary has these words.
"""

from functools import lru_cache

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Traffic
from conv_accel_dv.driver.nests import Access, contiguous_channels, trips
from conv_accel_dv.driver.views import WORD_BYTES, ceil_div


def fullness(total: int, size: int) -> float:
    """Return how full a mean part is, if `total` is cut into parts of at most `size`."""
    return total / (ceil_div(total, size) * min(total, size))


@lru_cache(maxsize=16)
def rough_store(result: Access, geometry: Geometry) -> Traffic:
    """Return a tile's traffic: the drain's own pace, or the beats that the tile is scattered over."""
    element = result.view.dtype.size
    bus = geometry.bus_bytes
    tile = geometry.rows * geometry.cols
    stride = result.pixels[0].stride
    if result.packs_lines:
        beats = tile * element / bus if stride == element else geometry.rows * WORD_BYTES
    else:
        pixels = min(geometry.cols if result.transposed else geometry.rows, trips(result.pixels))
        channels = min(geometry.rows if result.transposed else geometry.cols, trips(result.channels))
        run_bytes = min(channels, contiguous_channels(result)) * element
        pixels_share_beats = 0 < stride < bus
        run_beats = max(1, pixels * stride / bus) if pixels_share_beats else max(1, run_bytes / bus) * pixels
        beats = run_beats * channels * element / run_bytes
    drain_cycles = max(tile / geometry.store_lanes, geometry.cols)
    return Traffic(pieces=max(drain_cycles, beats), beats=beats, bursts=min(beats, geometry.rows))


def load_along_pixels(
    access: Access, bus: int, piece_pixels: int, piece_bytes: int, pixels: int, channels: int
) -> Traffic:
    """Return the traffic of a slot of `pixels` by `channels`, whose pieces run along the pixels."""
    inner, outer = access.pixels[:2]
    passes = channels / min(piece_bytes // access.view.dtype.size, contiguous_channels(access), channels)
    runs = _runs_touched(pixels, inner.count)
    length = pixels / runs
    pieces = length / piece_pixels
    if 0 <= inner.stride <= bus:
        aligned = (
            inner.axis is None
            and all(loop.stride % bus == 0 for loop in (*access.pixels[1:], *access.channels))
            and access.view.block_stride % bus == 0
        )
        beats = _beats(length * inner.stride, inner.stride, bus, aligned)
        bursts = 1 if outer.stride == inner.count * inner.stride else runs
    else:
        beats = length
        bursts = pixels
    padding = pixels / inner.count / 2 if inner.axis is not None else 0
    return Traffic(
        pieces=passes * (runs * max(beats, pieces) + padding),
        beats=passes * runs * beats,
        bursts=passes * bursts,
    )


def load_along_channels(access: Access, bus: int, piece_bytes: int, pixels: int, channels: int) -> Traffic:
    """Return the traffic of a slot of `pixels` by `channels`, whose pieces run along the channels."""
    element = access.view.dtype.size
    runs = _runs_touched(channels, contiguous_channels(access))
    run_bytes = channels / runs * element
    starts_aligned = all(loop.stride % min(bus, run_bytes) == 0 for loop in (*access.pixels, *access.channels[1:]))
    ends_aligned = run_bytes % bus == 0 or bus % run_bytes == 0
    beats = _beats(run_bytes, element, bus, starts_aligned and ends_aligned)
    pieces = pixels * runs * max(beats, run_bytes / piece_bytes)
    if runs == 1 and access.pixels[0].stride == run_bytes:  # the whole slot is one run of memory
        return Traffic(pieces, beats=pixels * run_bytes / bus, bursts=1)
    return Traffic(pieces, beats=pixels * runs * beats, bursts=pixels * runs)


def _runs_touched(length: int, run: int) -> float:
    """Return into how many runs of a loop a stretch of it falls, on average."""
    if run % length == 0 or length % run == 0:  # every stretch then starts where a run does, or lies within one
        return max(1, length / run)
    return 1 + (length - 1) / run


def _beats(span: float, grain: int, bus: int, aligned: bool) -> float:
    """Return how many beats `span` bytes touch on average, if they start at any multiple of `grain`."""
    return max(1, span / bus) if aligned else max(1, (span + bus - grain) / bus)
