"""Chooses the shape of the pieces in which an operand goes from bus beats into its buffer."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from conv_accel_dv.configs import Geometry
from conv_accel_dv.cycles.rough import load_along_channels, load_along_pixels
from conv_accel_dv.driver.launch import Loader, Traffic
from conv_accel_dv.driver.nests import Access, contiguous_channels, fitted, spanning
from conv_accel_dv.driver.views import WORD_BYTES

PANELS = (1, 2, 4, 8)  # the numbers of panels that a slot may have
LONGEST_CHUNK = 0xFFFF  # elements of a line in a slot
_REMEMBERED = 256  # answers: the choices of one launch share most operands, and so do jobs that differ in one size
_BUS_WEIGHT = 1 / 8  # between loaders that are about as fast, the one that leaves more of the bus to others wins


class Forms(NamedTuple):
    """Holds an access, fitted to the walkers in the two ways that the shapes of pieces need."""

    merged: Access
    by_words: Access | None  # with blocks of one word, which keep every piece inside a beat


class _PieceShape(NamedTuple):
    access: Access
    pixels_inner: bool
    pixels: int
    pixel_bytes: int


@lru_cache(maxsize=_REMEMBERED)
def forms_of(access: Access) -> Forms | None:
    """Return an access's forms, or None if it does not fit the walkers."""
    merged = fitted(access)
    if not merged:
        return None
    has_words = access.view.block > 1 and access.view.block * access.view.dtype.size == WORD_BYTES
    return Forms(merged, fitted(access, keep_blocks=True) if has_words else None)


@lru_cache(maxsize=_REMEMBERED)
def cheapest_loader(
    forms: Forms, geometry: Geometry, buffer_lines: int, panels: int, lines: int, depth: int, fullness: float
) -> Loader:
    """Return the loader whose pieces fill a slot soonest.

    Args:
        forms: The operand.
        geometry: The device's parameters.
        buffer_lines: The lines of one panel: the array's rows, or its columns.
        panels: The panels in a slot.
        lines: The lines of a full slot.
        depth: The elements of each of those lines.
        fullness: A mean slot's share of a full one.
    """
    pixels, channels = (depth, lines) if forms.merged.transposed else (lines, depth)
    bus = geometry.bus_bytes
    loaders = []
    for access, pixels_inner, piece_pixels, piece_bytes in _piece_shapes(forms, bus, buffer_lines, panels):
        if pixels_inner:
            traffic = load_along_pixels(access, bus, piece_pixels, piece_bytes, pixels, channels)
        else:
            traffic = load_along_channels(access, bus, piece_bytes, pixels, channels)
        traffic = Traffic(traffic.pieces, traffic.beats, max(traffic.bursts, traffic.beats / geometry.burst_beats))
        loaders.append(Loader(access, panels, pixels_inner, piece_pixels, piece_bytes, traffic.times(fullness)))
    return min(loaders, key=_cost)


def _cost(loader: Loader) -> float:
    bus_cycles = loader.traffic.bus_cycles
    return max(loader.traffic.pieces, bus_cycles) + bus_cycles * _BUS_WEIGHT


def _piece_shapes(forms: Forms, bus: int, buffer_lines: int, panels: int) -> Iterator[_PieceShape]:
    """Yield the largest piece of each kind whose bytes all go to different banks."""
    element = forms.merged.view.dtype.size

    def fits(pixels: int, pixel_bytes: int) -> bool:
        if forms.merged.packs_lines:
            return pixels == 1 or (pixel_bytes <= WORD_BYTES and pixels <= buffer_lines)
        if forms.merged.transposed:
            return _fits_banks(pixel_bytes // element, pixels * element, buffer_lines, panels)
        return _fits_banks(pixels, pixel_bytes, buffer_lines, panels)

    # An element, or a word, of each of several pixels.
    for access, pixel_bytes in ((forms.merged, element), (forms.by_words, WORD_BYTES)):
        if access and (pixel_bytes == element or contiguous_channels(access) > 1):
            pixels = bus // pixel_bytes
            while pixels and not fits(pixels, pixel_bytes):
                pixels //= 2
            if pixels:
                yield _PieceShape(access, True, pixels, pixel_bytes)

    # A run of one pixel's channels.
    for access in (forms.merged, spanning(forms.merged)):
        if access:
            pixel_bytes = bus if contiguous_channels(access) > 1 else element
            while not fits(1, pixel_bytes):
                pixel_bytes //= 2
            yield _PieceShape(access, False, 1, pixel_bytes)


def _fits_banks(lines: int, width: int, buffer_lines: int, panels: int) -> bool:
    """Return whether `width` bytes of each of `lines` lines lie in different banks.

    Each line starts four banks after the one before, and each panel one bank later still.
    """
    if lines == 1:
        return True
    if panels == 1 or width > WORD_BYTES:
        return width <= WORD_BYTES
    most_lines = {1: 2 * buffer_lines, 2: buffer_lines, 4: buffer_lines - 1}
    return lines <= most_lines[width]
