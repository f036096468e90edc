"""Puts a job's tensors where the job before had its own, so that whatever a device has kept of those is stale."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from convdv.core.cases import Predecessor
from convdv.device.windows import Windows, choices_for, place

from .address_picker import SPACE, allocate, span_of


def reused_addresses(
    before: Predecessor, sizes: Mapping[str, int], windows: Windows | None, seed: int, alignment: int, out: str
) -> dict[str, int]:
    """Each tensor that can lies where its namesake did. `windows` are the device's, if it has any, and `out` is the
    name of the result.

    A tensor of another size may also begin in the old one's last word, which the device may have read last.
    """
    old = _placed(before.sizes, windows, before.seed, alignment, out)
    rng = np.random.default_rng(seed)
    wanted = {key: old[key] for key in sizes if key in old}
    for key in wanted:
        if sizes != before.sizes and rng.random() < 0.5:
            wanted[key] += max(before.sizes[key] - 1, 0) // alignment * alignment
    addresses = _placed(sizes, windows, seed, alignment, out)
    for moves in (wanted, *({key: address} for key, address in wanted.items())):
        if _fit(addresses | moves, sizes, windows):
            addresses |= moves
    return addresses


def _placed(sizes: Mapping[str, int], windows: Windows | None, seed: int, alignment: int, out: str) -> dict[str, int]:
    """Lay tensors out as `AddressSpace` does, which orders those of equal size by their names."""
    names = {key: key for key in sizes} | ({} if out in sizes else {"out": out})
    named = {names[key]: size for key, size in sizes.items()}
    if windows:
        choices = {names[key]: own for key, own in choices_for(windows, list(sizes)).items()}
        addresses = place(named, choices, seed, alignment, {})
    else:
        addresses = allocate(named, (), alignment, np.random.default_rng(seed))
    return {key: addresses[names[key]] for key in sizes}


def _fit(addresses: Mapping[str, int], sizes: Mapping[str, int], windows: Windows | None) -> bool:
    if windows:
        return place(sizes, choices_for(windows, list(sizes)), 0, 1, addresses) == addresses
    spans = sorted(span_of(addresses[key], size) for key, size in sizes.items())
    _, last_end = spans[-1]
    return last_end <= SPACE and all(end <= start for (_, end), (start, _) in pairwise(spans))
