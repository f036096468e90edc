"""Chooses addresses for tensors, and seeks out the ones that break address arithmetic."""

from collections.abc import Iterable, Mapping

import numpy as np

from convdv.core.errors import SetupError

SPACE = 1 << 32
BLOCK = 64  # no two tensors share a block of this many bytes

_PAGE_BITS = 12
# Each place gets the share of the tensors between its bound and the one before. The rest cross a power of two.
_AT_THE_BOTTOM, _AT_THE_TOP, _ANYWHERE, _ACROSS_A_PAGE = 0.04, 0.08, 0.4, 0.6

Span = tuple[int, int]  # the first address, and the one past the last


def span_of(address: int, size: int) -> Span:
    """Return the whole blocks that a tensor touches."""
    return _round_down(address, BLOCK), _round_up(address + max(size, 1), BLOCK)


def allocate(
    sizes: Mapping[str, int], taken: Iterable[Span], alignment: int, rng: np.random.Generator
) -> dict[str, int]:
    """Return an address for each tensor, clear of `taken` and of the others."""
    taken = list(taken)
    # Scattered tensors can leave no gap for a large one. Packed from the bottom of each gap, they waste nothing.
    for scatter in (rng, None):
        addresses = _try_to_allocate(sizes, taken, alignment, scatter)
        if addresses is not None:
            return addresses
    raise SetupError(f"no room for {sum(sizes.values()):,} bytes of tensors between those that are already placed")


def _try_to_allocate(
    sizes: Mapping[str, int], taken: list[Span], alignment: int, rng: np.random.Generator | None
) -> dict[str, int] | None:
    addresses: dict[str, int] = {}
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        size = max(sizes[name], 1)
        ranges = _free_ranges(taken, size, alignment)
        if not ranges:
            return None
        wish = 0 if rng is None else _round_down(_wish(size, rng), alignment)
        nearest = (min(max(wish, lowest), highest) for lowest, highest in ranges)
        _, addresses[name] = min((abs(address - wish), address) for address in nearest)
        taken = [*taken, span_of(addresses[name], size)]
    return addresses


def _free_ranges(taken: list[Span], size: int, alignment: int) -> list[tuple[int, int]]:
    """Return the lowest and the highest address that the tensor could have, for each gap that holds it."""
    spans = sorted(taken)
    gaps = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), SPACE], strict=True)
    ranges = [(_round_up(start, alignment), _round_down(end - size, alignment)) for start, end in gaps]
    return [(lowest, highest) for lowest, highest in ranges if lowest <= highest]


def _wish(size: int, rng: np.random.Generator) -> int:
    """Draw the address that a tensor should have, if there is room."""
    roll = rng.random()
    if roll < _AT_THE_BOTTOM:
        return 0
    if roll < _AT_THE_TOP:
        return SPACE
    if roll < _ANYWHERE:
        return int(rng.integers(SPACE))
    # An odd multiple of 2**bit, so that the carry into that bit falls inside the tensor.
    bit = _PAGE_BITS if roll < _ACROSS_A_PAGE else int(rng.integers(_PAGE_BITS, 32))
    boundary = (int(rng.integers(SPACE >> bit)) | 1) << bit
    return boundary - int(rng.integers(1, max(size, 2)))


def _round_down(value: int, step: int) -> int:
    return value // step * step


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
