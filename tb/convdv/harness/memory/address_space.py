"""The device's memories: named tensors at random addresses, and which of their bytes it may write."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from convdv.core.errors import SetupError
from convdv.core.results import BY_THE_HOST
from convdv.device.windows import Choices, place
from convdv.device.windows import Span as WindowSpan

from .address_picker import BLOCK, SPACE, Span, allocate, span_of

MAX_BYTES = 3 << 30
HOST_STAMP = (1 << 32) - 1  # the shadow entry of a byte that the host wrote last
_FIRST_CYCLE = 2  # a shadow entry is 0 for forbidden, 1 for allowed, and this plus the cycle once written
_NEARBY = 1 << 16  # further from a tensor than this, an address has nothing to do with it
_REMEMBERED = 64  # regions that are gone, and that a stray access may still be aimed at


@dataclass(frozen=True)
class Region:
    """A tensor or a driver's buffer, and the old bytes around it up to whole blocks.

    `data` is a view of an array that has at least a block more on either side of the tensor.
    """

    address: int
    size: int
    data: NDArray[np.uint8]
    shadow: NDArray[np.uint32] | None = None  # an entry for each byte of `data`
    writable: bool = False
    memory: str = ""
    tight: bool = False  # it has no bytes around it, since a small window has no room for them
    is_buffer: bool = False  # the driver has allocated it
    is_lasting: bool = False  # it is a buffer that outlives jobs
    is_protected: bool = False  # it is an input, which not even the driver may write

    @property
    def span(self) -> Span:
        return (self.address, self.address + self.size) if self.tight else span_of(self.address, self.size)

    @property
    def tensor(self) -> slice:
        """Where the tensor lies in `data` and in `shadow`."""
        start = self.address - self.span[0]
        return slice(start, start + self.size)

    def relate(self, address: int, name: str) -> tuple[int, str]:
        """Return how far an address is from the tensor, which has this name, and the same in words."""
        offset = address - self.address
        if 0 <= offset < self.size:
            return 0, f"byte {offset:,} of {name}"
        distance, side = (-offset, "before the start") if offset < 0 else (offset - self.size + 1, "past the end")
        return distance, f"{distance:,} {'byte' if distance == 1 else 'bytes'} {side} of {name}"


class AddressSpace:
    """Holds the regions. `on_change` is called whenever the simulator's table of them has gone stale."""

    def __init__(self, on_change: Callable[[], None] = lambda: None) -> None:
        self._regions: dict[str, Region] = {}
        self.former = deque[tuple[str, Region]](maxlen=_REMEMBERED)  # each with its name, and why it is gone
        self.changes = 0
        self._on_change = on_change
        self.can_be_kept = True  # the tensors lie so that another job can read them
        self.checks_reads = self.allows_any_access = False

    @property
    def regions(self) -> Mapping[str, Region]:
        return MappingProxyType(self._regions)

    def lay_out(
        self, sizes: Mapping[str, int], seed: int, pinned: Mapping[str, int] = MappingProxyType({}), alignment: int = 4
    ) -> dict[str, int]:
        """Add read-only tensors full of old bytes, and return their addresses. `pinned` fixes some, for a replay."""
        self._check_request(sizes, alignment)
        addresses = {name: pinned[name] for name in sizes if name in pinned}
        taken = {name: region.span for name, region in self._regions.items()}
        for name, address in addresses.items():
            taken[name] = _pinned_span(name, address, sizes[name], taken)
        free = {name: size for name, size in sizes.items() if name not in pinned}
        addresses |= allocate(free, taken.values(), alignment, np.random.default_rng(seed))
        for name, size in sizes.items():
            self._regions[name] = Region(addresses[name], size, _old_bytes(name, addresses[name], size, seed))
        self._changed()
        return {name: addresses[name] for name in sizes}

    def lay_out_in_windows(
        self, sizes: Mapping[str, int], choices: Choices, seed: int, pinned: Mapping[str, int], alignment: int
    ) -> None:
        """Add such tensors within their windows."""
        self._check_request(sizes, alignment)
        taken = [WindowSpan(region.memory, *region.span) for region in self._regions.values()]
        for name, address in place(sizes, choices, seed, alignment, pinned, taken).items():
            old = _old_bytes(name, 0, sizes[name], seed)[: sizes[name]]
            self._regions[name] = Region(address, sizes[name], old, memory=choices[name][0].memory, tight=True)
        self._changed()

    def give_to_driver(self, name: str, is_lasting: bool) -> None:
        """Mark a region as one of the driver's buffers."""
        self._regions[name] = replace(self._regions[name], is_buffer=True, is_lasting=is_lasting)

    def protect(self, name: str) -> None:
        """Mark a tensor as an input that the driver may not write, until `allow_writes`."""
        self._regions[name] = replace(self._regions[name], is_protected=True)
        self.changes += 1  # the simulator's table does not hold this

    def is_free_of_buffers(self, address: int, size: int) -> bool:
        """Return whether a tensor could lie here without sharing a block with one of the driver's buffers."""
        start, end = span_of(address, size)
        spans = (region.span for region in self._regions.values() if region.is_buffer)
        return all(end <= other_start or other_end <= start for other_start, other_end in spans)

    def release(self, keep: Collection[str] = ()) -> None:
        """Drop all but the lasting buffers and the tensors that are named. Views of them stay valid."""
        passing = [name for name, region in self._regions.items() if region.is_buffer and not region.is_lasting]
        self.take_out(passing, "which was freed when its job ended")
        self._regions = {name: region for name, region in self._regions.items() if name in keep or region.is_lasting}
        self._changed()

    def take_out(self, names: Iterable[str], why: str) -> "AddressSpace":
        """Put regions out of the device's reach, and return a space that holds them. `why` follows their names."""
        gone = AddressSpace()
        gone._regions = {name: self._regions.pop(name) for name in list(names)}
        if gone._regions:
            self.former.extend((f"{name}, {why}", region) for name, region in gone._regions.items())
            self._changed()
        return gone

    def address(self, name: str) -> int:
        return self._regions[name].address

    def view(self, name: str) -> NDArray[np.uint8]:
        """Return the tensor's bytes, which are shared with the simulator."""
        region = self._regions[name]
        return region.data[region.tensor]

    def allow_writes(self, name: str, allowed: NDArray[np.bool_] | None = None) -> None:
        """Let the device write the tensor, or the bytes of it that `allowed` marks, and forget earlier writes."""
        region = self._regions[name]
        if allowed is not None and allowed.size != region.size:
            raise ValueError(f"{name} has {region.size} bytes, but its mask has {allowed.size} entries")
        shadow = np.zeros(region.data.size, np.uint32)
        shadow[region.tensor] = True if allowed is None else allowed.ravel().astype(bool, copy=False)
        self._regions[name] = replace(region, shadow=shadow, writable=True, is_protected=False)
        self._changed()

    def forbid_writes(self) -> None:
        """Make every tensor read-only, but no buffer. `written_at` still tells of the writes so far."""
        for name, region in self._regions.items():
            if not region.is_buffer:
                self._regions[name] = replace(region, writable=False)
        self._changed()

    def check_reads(self, checked: bool = True) -> None:
        """Make a read that touches no tensor a fault."""
        if checked != self.checks_reads:
            self.checks_reads = checked
            self._changed()

    def allow_any_access(self) -> None:
        """Until the next job begins, no read or write is a fault. A write that would be one is dropped."""
        self.allows_any_access = True
        self._changed()

    def written_at(self, name: str) -> NDArray[np.int64]:
        """Return for each byte the job's cycle of its last write since `allow_writes`, `BY_THE_HOST`, or -1."""
        region = self._regions[name]
        if region.shadow is None:
            return np.full(region.size, -1, np.int64)
        cycles = np.subtract(region.shadow[region.tensor], _FIRST_CYCLE, dtype=np.int64)
        np.maximum(cycles, -1, out=cycles)
        cycles[cycles == HOST_STAMP - _FIRST_CYCLE] = BY_THE_HOST
        return cycles

    def never_written(self, name: str) -> NDArray[np.bool_]:
        """Return the bytes for which `written_at` gives -1."""
        region = self._regions[name]
        return np.ones(region.size, bool) if region.shadow is None else region.shadow[region.tensor] < _FIRST_CYCLE

    def bytes_from_host(self, name: str) -> int:
        """Return for how many bytes `written_at` gives `BY_THE_HOST`."""
        region = self._regions[name]
        return 0 if region.shadow is None else int(np.count_nonzero(region.shadow[region.tensor] == HOST_STAMP))

    def describe(self, address: int, memory: str = "") -> str:
        """Say where an address lies from the nearest tensor. The byte right after one is 1 byte past its end."""
        places = [region.relate(address, name) for name, region in self._regions.items() if region.memory == memory]
        distance, words = min(places, default=(SPACE, ""))
        for name, region in reversed(self.former) if distance else ():
            if region.memory == memory and 0 <= address - region.address < region.size:
                return region.relate(address, name)[1]
        return words if distance <= _NEARBY else "far from every tensor"

    def _changed(self) -> None:
        self.changes += 1
        self._on_change()

    def _check_request(self, sizes: Mapping[str, int], alignment: int) -> None:
        if alignment < 1 or alignment & (alignment - 1):
            raise SetupError(f"the alignment must be a power of two, not {alignment}")
        if held := sizes.keys() & self._regions.keys():
            raise ValueError(f"already laid out and not released: {', '.join(sorted(held))}")
        total = sum(sizes.values()) + sum(region.size for region in self._regions.values())
        if total > MAX_BYTES:
            raise SetupError(f"the tensors need {total:,} bytes of device memory, and the limit is {MAX_BYTES:,}")


def _pinned_span(name: str, address: int, size: int, taken: Mapping[str, Span]) -> Span:
    start, end = span_of(address, size)
    if start < 0 or end > SPACE:
        raise SetupError(f"{name} ({size:,} bytes) at {address:#x} does not fit in the 32-bit address space")
    for other, (other_start, other_end) in taken.items():
        if start < other_end and other_start < end:
            raise SetupError(f"{name} at {address:#x} overlaps {other}, or shares a block of {BLOCK} bytes with it")
    return start, end


def _old_bytes(name: str, address: int, size: int, seed: int) -> NDArray[np.uint8]:
    """Return noise for a tensor and its surroundings. It is the same at any address."""
    source = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=tuple(name.encode())))
    noise = np.asarray(source.random_raw((size + 2 * BLOCK) // 8 + 1)).view(np.uint8)
    start, end = span_of(address, size)
    first = BLOCK - (address - start)
    return noise[first : first + end - start]
