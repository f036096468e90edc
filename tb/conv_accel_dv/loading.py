"""How an operand goes from bus beats into its buffer: the shape of its pieces, and roughly what they cost."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .configs import Geometry
from .nests import Access, ceil_div, contiguous_channels, fitted, spanning, trips
from .views import WORD_BYTES

# With the bench's memory timing, 16 bursts in flight cover 34 cycles.
_CYCLES_A_BURST = 34 / 16


class Traffic(NamedTuple):
    """A piece takes a cycle, and lies within one beat."""

    pieces: float
    beats: float
    bursts: float

    def times(self, factor: float) -> "Traffic":
        return Traffic(self.pieces * factor, self.beats * factor, self.bursts * factor)

    @property
    def bus_cycles(self) -> float:
        return max(self.beats, _CYCLES_A_BURST * self.bursts)


class Loader(NamedTuple):
    """One operand's set-up, with the rough traffic of a mean slot."""

    access: Access
    panels: int
    pixels_inner: bool
    piece_pixels: int
    piece_bytes: int  # of one pixel; a power of two
    traffic: Traffic


class Forms(NamedTuple):
    """An access, fitted to the walkers in the two ways that piece shapes need."""

    merged: Access
    by_words: Access | None  # with blocks of one word, which keep every piece inside a beat


def forms_of(access: Access) -> Forms | None:
    merged = fitted(access)
    has_words = access.view.block > 1 and access.view.block * access.view.dtype.size == WORD_BYTES
    return Forms(merged, fitted(access, keep_blocks=True) if has_words else None) if merged else None


def cheapest_loader(
    forms: Forms, geometry: Geometry, banks: int, panels: int, lines: int, depth: int, share: float = 1
) -> Loader:
    """For slots of `lines` by `depth`, in a buffer of `banks` lines. A mean slot has this `share` of that."""
    pixels, channels = (depth, lines) if forms.merged.transposed else (lines, depth)
    loaders = []
    for access, pixels_inner, piece_pixels, piece_bytes in _shapes(forms, geometry, banks, panels):
        cost = _pixels_inner_cost if pixels_inner else _channels_inner_cost
        pieces, beats, bursts = cost(access, geometry.bus_bytes, piece_pixels, piece_bytes, pixels, channels)
        traffic = Traffic(pieces, beats, max(bursts, beats / geometry.burst_beats)).times(share)
        loaders.append(Loader(access, panels, pixels_inner, piece_pixels, piece_bytes, traffic))
    return min(loaders, key=lambda one: max(one.traffic.pieces, one.traffic.bus_cycles) + one.traffic.bus_cycles / 8)


def fullness(total: int, size: int) -> float:
    """Of a mean part, if `total` is cut into parts of at most `size`."""
    return total / (ceil_div(total, size) * min(total, size))


@lru_cache(maxsize=16)
def rough_store(result: Access, geometry: Geometry) -> Traffic:
    """For one tile: the drain's own pace, or the beats that the tile is scattered over."""
    element, bus, tile = result.view.dtype.size, geometry.bus_bytes, geometry.rows * geometry.cols
    stride = result.pixels[0].stride
    if result.packs_lines:
        beats = tile * element / bus if stride == element else geometry.rows * WORD_BYTES
    else:
        pixels, channels = (geometry.cols, geometry.rows) if result.transposed else (geometry.rows, geometry.cols)
        pixels, channels = min(pixels, trips(result.pixels)), min(channels, trips(result.channels))
        span = min(channels, contiguous_channels(result)) * element
        a_run = max(1, pixels * stride / bus) if 0 < stride < bus else max(1, span / bus) * pixels
        beats = a_run * channels * element / span
    return Traffic(max(tile / geometry.store_lanes, geometry.cols, beats), beats, min(beats, geometry.rows))


def _shapes(forms: Forms, geometry: Geometry, banks: int, panels: int) -> Iterator[tuple[Access, bool, int, int]]:
    element = forms.merged.view.dtype.size

    def has_no_conflict(pixels: int, piece_bytes: int) -> bool:
        if forms.merged.packs_lines:
            return pixels == 1 or (piece_bytes <= WORD_BYTES and pixels <= banks)
        by_pixel = (piece_bytes // element, pixels * element) if forms.merged.transposed else (pixels, piece_bytes)
        return _fits_banks(*by_pixel, banks, panels)

    for access, piece_bytes in ((forms.merged, element), (forms.by_words, WORD_BYTES)):
        if access and (piece_bytes == element or contiguous_channels(access) > 1):
            pixels = geometry.bus_bytes // piece_bytes
            while pixels and not has_no_conflict(pixels, piece_bytes):
                pixels //= 2
            if pixels:
                yield access, True, pixels, piece_bytes

    for access in (forms.merged, spanning(forms.merged)):
        if access:
            piece_bytes = geometry.bus_bytes if contiguous_channels(access) > 1 else element
            while not has_no_conflict(1, piece_bytes):
                piece_bytes //= 2
            yield access, False, 1, piece_bytes


def _fits_banks(lines: int, width: int, banks: int, panels: int) -> bool:
    """Each line starts four banks after the one before, and each panel one bank later still."""
    if lines == 1:
        return True
    if panels == 1 or width > WORD_BYTES:
        return width <= WORD_BYTES
    return lines <= {1: 2 * banks, 2: banks, 4: banks - 1}[width]


def _segments(length: int, run: int) -> float:
    """Into how many runs of a loop a stretch of it falls, on average."""
    return max(1, length / run) if run % length == 0 or length % run == 0 else 1 + (length - 1) / run


def _beats(span: float, grain: int, bus: int, aligned: bool) -> float:
    return max(1, span / bus) if aligned else max(1, (span + bus - grain) / bus)


def _pixels_inner_cost(
    access: Access, bus: int, piece_pixels: int, piece_bytes: int, pixels: int, channels: int
) -> tuple[float, float, float]:
    inner, outer = access.pixels[:2]
    passes = channels / min(piece_bytes // access.view.dtype.size, contiguous_channels(access), channels)
    segments = _segments(pixels, inner.count)
    length = pixels / segments
    pieces = length / piece_pixels
    if 0 <= inner.stride <= bus:
        loops = (*access.pixels[1:], *access.channels)
        aligned = inner.axis is None and all(loop.stride % bus == 0 for loop in loops)
        beats = _beats(length * inner.stride, inner.stride, bus, aligned and access.view.block_stride % bus == 0)
        bursts = 1 if outer.stride == inner.count * inner.stride else segments
    else:
        beats, bursts = length, pixels
    padding = pixels / inner.count / 2 if inner.axis is not None else 0
    return passes * (segments * max(beats, pieces) + padding), passes * segments * beats, passes * bursts


def _channels_inner_cost(
    access: Access, bus: int, piece_pixels: int, piece_bytes: int, pixels: int, channels: int
) -> tuple[float, float, float]:
    element = access.view.dtype.size
    runs = _segments(channels, contiguous_channels(access))
    span = channels / runs * element
    aligned = all(loop.stride % min(bus, span) == 0 for loop in (*access.pixels, *access.channels[1:]))
    beats = _beats(span, element, bus, aligned and (span % bus == 0 or bus % span == 0))
    cycles = pixels * runs * max(beats, span / piece_bytes)
    if runs == 1 and access.pixels[0].stride == span:
        return cycles, pixels * span / bus, 1
    return cycles, pixels * runs * beats, pixels * runs
