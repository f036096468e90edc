"""Device memory as a driver sees it: it allocates buffers there, and reads and writes by address."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.errors import CheckError, waiver_hint
from convdv.device.base import Device
from convdv.device.windows import choices_for
from convdv.ports.registers.host import users_line

from .address_space import HOST_STAMP, AddressSpace, Region
from .tensors import Reaches, windows_within_reach

Data = bytes | bytearray | memoryview | NDArray[Any]

WROTE_AN_INPUT = f"which is an input of the job ({waiver_hint('input_writes')})"

_MOST_BUFFERS = 1024
_NOT_WRITTEN = 1  # a shadow entry
_FORBIDDEN = 0


class Buffer:
    """A piece of device memory that the driver has allocated.

    Attributes:
        address: Where the device finds its first byte.
        size: Its length in bytes.
    """

    def __init__(self, memory: "DriverMemory", label: str, region: Region) -> None:
        self.address = region.address
        self.size = region.size
        self._memory = memory
        self._label = label
        self._region = region

    @property
    def data(self) -> NDArray[np.uint8]:
        """Its bytes, with no checks. Those that nothing has written hold noise."""
        return self._region.data[self._region.tensor]

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Return its bytes from `offset` on, or `size` of them. One that nothing has written fails the job."""
        size = self.size - offset if size is None else size
        return self._memory.read(self._checked("read", offset, size), size, self._region.memory)

    def write(self, data: Data, offset: int = 0) -> None:
        """Write bytes, or those of an array, from `offset` on."""
        values = _as_bytes(data)
        self._memory.write(self._checked("wrote", offset, values.size), values, self._region.memory)

    def free(self) -> None:
        """Give it back. Any later access by the device is a stray one."""
        self._checked("freed", 0, 0)
        self._memory.space.take_out([self._label], "which the driver has freed")

    def _checked(self, verb: str, offset: int, size: int) -> int:
        """Return the address of an access, or fail the job if that is not within the buffer."""
        current = self._memory.space.regions.get(self._label)
        if not current or current.data is not self._region.data:
            raise _driver_error(f"{verb} {self._label}, which had been freed")
        if offset < 0 or size < 0 or offset + size > self.size:
            raise _driver_error(f"{verb} {size:,} bytes at offset {offset:,} of {self._label}, which has {self.size:,}")
        return self.address + offset


class DriverMemory:
    """What an adapter has as `self.memory`, in the simulator.

    Args:
        device: The adapter.
        space: The device's memories.
        reaches: How far the ports of each memory reach.
        note_read: Is told of each read, by the memory's name, the address and the size.
    """

    def __init__(
        self,
        device: Device,
        space: AddressSpace,
        reaches: Reaches,
        note_read: Callable[[str, int, int], None] = lambda *_: None,
    ) -> None:
        self.space = space
        self._device = device
        self._reaches = reaches
        self._note_read = note_read
        self._rng = np.random.default_rng(0)
        self._is_resetting = False

    def allocate(
        self,
        contents: Data | int,
        *,
        writable: bool | None = None,
        keep: bool = False,
        alignment: int = 64,
        name: str = "buffer",
    ) -> Buffer:
        """Return a buffer at a random address. It lasts until it is freed, or until no job is in flight.

        Args:
            contents: Its bytes or an array, or else its size. It then holds noise.
            writable: Whether the device may write it. By default it may if only the size is given.
            keep: Whether it outlives jobs, up to the next reset. One that the adapter's `reset` makes always does.
            alignment: Its address is a multiple of this power of two.
            name: Its name in messages, and its key in `address_windows`.
        """
        if isinstance(contents, int | np.integer):
            return self.new_buffer(int(contents), writable is not False, keep, alignment, name, users_line())
        values = _as_bytes(contents)
        buffer = self.new_buffer(values.size, bool(writable), keep, alignment, name, users_line())
        buffer.write(values)
        return buffer

    def read(self, address: int, size: int, memory: str = "") -> bytes:
        """Return bytes of one tensor or buffer. `memory` is the name of the memory, if the ports give it one."""
        label, region, span = self._find("read", int(address), int(size), memory)
        if region.is_buffer and region.shadow is not None:
            for offset in np.flatnonzero(region.shadow[span] == _NOT_WRITTEN)[:1]:
                byte = address - region.address + offset
                raise _driver_error(f"read byte {byte:,} of {label}, which was never written")
        self._note_read(memory, address, size)
        return region.data[span].tobytes()

    def write(self, address: int, data: Data, memory: str = "") -> None:
        """Write bytes, or those of an array, into one tensor or buffer. That may be the job's result."""
        values = _as_bytes(data)
        label, region, span = self._find("wrote", int(address), values.size, memory)
        if region.is_protected and values.size:
            raise _driver_error(f"wrote byte {address - region.address:,} of {label}, {WROTE_AN_INPUT}")
        if region.writable and region.shadow is not None:
            for offset in np.flatnonzero(region.shadow[span] == _FORBIDDEN)[:1]:
                byte = address - region.address + offset
                raise _driver_error(f"wrote byte {byte:,} of {label}, which must stay as it is")
            region.shadow[span] = HOST_STAMP
        region.data[span] = values

    # For the rest of convdv.

    def new_buffer(self, size: int, writable: bool, keep: bool, alignment: int, name: str, line: str | None) -> Buffer:
        """Allocate as `allocate` does. `line` is the file and the line that ask for it."""
        if size < 1:
            raise _driver_error(f"asked for a buffer of {size} bytes", line)
        if len(self._buffers()) >= _MOST_BUFFERS:
            raise _driver_error(f"holds {_MOST_BUFFERS:,} buffers, and asked for another; it must free some", line)
        # The label seeds the noise in the buffer, so it has no folder, which would differ on another machine.
        origin = f" (from {PurePath(line).name})" if line else ""
        labels = (f"{name} {number}{origin}" for number in count(1))
        label = next(label for label in labels if label not in self.space.regions)
        seed = int(self._rng.integers(1 << 32))
        if windows := windows_within_reach(self._device, [name], self._reaches):
            allowed = tuple(window.aligned_to(alignment) for window in choices_for(windows, [name])[name])
            self.space.lay_out_in_windows({label: size}, {label: allowed}, seed, {}, alignment)
        else:
            self.space.lay_out({label: size}, seed, alignment=alignment)
        self.space.give_to_driver(label, is_lasting=keep or self._is_resetting)
        if writable:
            self.space.allow_writes(label)
        return Buffer(self, label, self.space.regions[label])

    def begin(self, seed: int) -> None:
        """Let the addresses of the buffers that follow depend only on a job's seed."""
        self._rng = np.random.default_rng([seed, 1])

    @contextmanager
    def resetting(self, seed: int) -> Iterator[None]:
        """Free every buffer, and keep those that the block allocates. They lie the same way after each reset."""
        self.space.take_out(self._buffers(), "which a reset has freed")
        self.begin(seed)
        self._is_resetting = True
        try:
            yield
        finally:
            self._is_resetting = False

    def _buffers(self) -> list[str]:
        return [label for label, region in self.space.regions.items() if region.is_buffer]

    def _find(self, verb: str, address: int, size: int, memory: str) -> tuple[str, Region, slice]:
        """Return the region that holds all bytes of an access, with its label and their place in its `data`."""
        outside = address
        for label, region in self.space.regions.items():
            end = region.address + region.size
            if region.memory == memory and region.address <= address <= end - min(size, 1):
                if address + size <= end:
                    start = address - region.span[0]
                    return label, region, slice(start, start + size)
                outside = end
        raise _driver_error(f"{verb} {outside:#010x} ({self.space.describe(outside, memory)})")


def _as_bytes(data: Data) -> NDArray[np.uint8]:
    """Return the bytes of any buffer or array, last axis fastest."""
    return np.frombuffer(data.tobytes() if isinstance(data, np.ndarray) else memoryview(data).tobytes(), np.uint8)


def _driver_error(what: str, line: str | None = None) -> CheckError:
    line = line or users_line()
    return CheckError(f"the driver {what}" + (f", at {line}" if line else ""), "driver")
