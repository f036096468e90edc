"""Which of this process's memory stands for the device's, so that a driver can use plain pointers."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from convdv.harness.memory.address_picker import BLOCK
from convdv.harness.memory.address_space import AddressSpace, Region

_MOST_GONE = 256  # regions, whose memory is held back so that a pointer that is left over can be told


class Pointers:
    """Follows the regions of an address space, and converts between pointers and addresses."""

    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._seen_changes = -1
        self._live: dict[int, tuple[str, Region]] = {}  # by the pointer to the first byte
        self._gone = deque[tuple[str, Region]](maxlen=_MOST_GONE)
        self._table = np.zeros((0, 5), np.uint64)

    def table(self) -> NDArray[np.uint64]:
        """Return the regions as they are now, in the rows that convdv_runtime.cpp reads."""
        if self._seen_changes != self._space.changes:
            self._seen_changes = self._space.changes
            live = {_first_byte(region): (label, region) for label, region in self._space.regions.items()}
            self._gone.extend(named for pointer, named in self._live.items() if pointer not in live)
            self._live = live
            rows = [
                (_first_byte(region), region.size, _shadow(region), is_gone, region.is_protected)
                for _, region, is_gone in self._all()
            ]
            self._table = np.array(sorted(rows), np.uint64)
        return self._table

    def pointer_to(self, address: int, memory: str | None = None) -> int | None:
        """Return the pointer to a device address, or None if nothing lies there. `memory` narrows the search."""
        for region in self._space.regions.values():
            if memory in (None, region.memory) and 0 <= address - region.address < region.size:
                return _first_byte(region) + address - region.address
        return None

    def address_of(self, pointer: int) -> int | None:
        """Return the device address of a pointer, which may be just past a region's end, or None."""
        for region in self._space.regions.values():
            if 0 <= (offset := pointer - _first_byte(region)) <= region.size:
                return region.address + offset
        return None

    def describe(self, pointer: int) -> str:
        """Say where a pointer leads."""
        for label, region, is_gone in self._all():
            if -BLOCK <= (offset := pointer - _first_byte(region)) < region.size + BLOCK:
                _, words = region.relate(region.address + offset, label)
                if is_gone:
                    return f"{words}, which {'has been freed' if region.is_buffer else 'has ended'}"
                return words
        return "a pointer that leads to no device memory"

    def is_protected(self, pointer: int) -> bool:
        """Return whether a pointer leads into an input that the driver may not write."""
        regions = self._space.regions.values()
        return any(region.is_protected and 0 <= pointer - _first_byte(region) < region.size for region in regions)

    def _all(self) -> Iterator[tuple[str, Region, bool]]:
        """Yield each region with its label, and whether it is gone."""
        yield from ((label, region, False) for label, region in self._live.values())
        yield from ((label, region, True) for label, region in self._gone)


def _first_byte(region: Region) -> int:
    return int(region.data.ctypes.data) + int(region.tensor.start)


def _shadow(region: Region) -> int:
    return int(region.shadow[region.tensor].ctypes.data) if region.writable and region.shadow is not None else 0
