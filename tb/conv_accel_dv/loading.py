"""How an operand goes from bus beats into its buffer: the shape of its pieces, and roughly what they cost."""

from collections.abc import Iterator
from typing import NamedTuple

from .configs import Geometry
from .nests import Access, contiguous_channels, fitted, spanning
from .views import WORD_BYTES

# With the bench's memory timing, 16 bursts in flight cover 34 cycles.
_CYCLES_A_BURST = 34 / 16


class Loader(NamedTuple):
    """One operand's set-up, with the estimated cost of a slot in the loader's cycles and in the bus's."""

    access: Access
    panels: int
    pixels_inner: bool
    piece_pixels: int
    piece_bytes: int  # of one pixel; a power of two
    cycles: float
    bus_cycles: float


class Forms(NamedTuple):
    """An access, fitted to the walkers in the two ways that piece shapes need."""

    merged: Access
    by_words: Access | None  # with blocks of one word, which keep every piece inside a beat


def forms_of(access: Access) -> Forms | None:
    merged = fitted(access)
    has_words = access.view.block > 1 and access.view.block * access.view.dtype.size == WORD_BYTES
    return Forms(merged, fitted(access, keep_blocks=True) if has_words else None) if merged else None


def cheapest_loader(forms: Forms, geometry: Geometry, banks: int, panels: int, lines: int, depth: int) -> Loader:
    """For slots of `lines` by `depth`, in a buffer of `banks` lines."""
    pixels, channels = (depth, lines) if forms.merged.transposed else (lines, depth)
    loaders = []
    for access, pixels_inner, piece_pixels, piece_bytes in _shapes(forms, geometry, banks, panels):
        cost = _pixels_inner_cost if pixels_inner else _channels_inner_cost
        cycles, beats, bursts = cost(access, geometry.bus_bytes, piece_pixels, piece_bytes, pixels, channels)
        bus_cycles = max(beats, _CYCLES_A_BURST * bursts)
        loaders.append(Loader(access, panels, pixels_inner, piece_pixels, piece_bytes, cycles, bus_cycles))
    return min(loaders, key=lambda loader: max(loader.cycles, loader.bus_cycles) + loader.bus_cycles / 8)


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

    for access in (forms.merged, spanning(forms.merged) if geometry.revision > 1 else None):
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
