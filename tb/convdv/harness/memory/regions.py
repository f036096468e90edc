"""Python's end of convdv_regions.cpp, which is linked into the running simulator."""

import ctypes
from collections.abc import Iterable

import numpy as np

from convdv.core.errors import SetupError

from .address_space import Region


class RegionTable:
    """The simulator's table of regions. `read` and `write` make it a target for cocotbext-axi's AxiSlave."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(None)
        if not hasattr(self._library, "convdv_set_regions"):
            raise SetupError("the simulator must be built with convdv_regions.cpp, and linked with -rdynamic")
        word, pointer = ctypes.c_uint32, ctypes.c_void_p
        self._library.convdv_set_regions.argtypes = [pointer, word, ctypes.c_uint64]
        self._library.convdv_read.argtypes = [word, ctypes.c_uint64, word, pointer]
        self._library.convdv_store.argtypes = [ctypes.c_uint64, word, pointer]
        self._library.convdv_note_read.argtypes = [word, ctypes.c_uint64, word]
        self._library.convdv_take_stale_reads.restype = ctypes.c_uint64
        self._library.convdv_memory_name.restype = ctypes.c_char_p

    def publish(self, regions: Iterable[Region], seed: int) -> None:
        """Replace the table. `seed` gives the bytes outside every region."""
        _published[:] = regions
        rows = [(*_row(region), self._number(region.memory), region.address, region.size) for region in _published]
        table = np.array(rows, np.uint64)
        self._library.convdv_set_regions(table.ctypes.data, len(_published), seed)

    def set_rules(self, check_reads: bool, allow_any_access: bool) -> None:
        self._library.convdv_set_rules(check_reads, allow_any_access)

    def note_read(self, memory: str, address: int, size: int) -> None:
        """Count a read by the host among the stale ones, if a write to those bytes still waits for its response."""
        self._library.convdv_note_read(self._number(memory), address, size)

    def take_stale_reads(self) -> tuple[int, int]:
        """Return how many beats have got old data since the last call, and the address of the first."""
        address = ctypes.c_uint64()
        return self._library.convdv_take_stale_reads(ctypes.byref(address)), address.value

    def reaches(self, memory: str) -> list[int]:
        """Return how many bytes each port of a memory can address. The ports are known once time has passed."""
        last_addresses = ctypes.POINTER(ctypes.c_uint64)()
        count = self._library.convdv_ports(self._number(memory), ctypes.byref(last_addresses))
        return [last_addresses[port] + 1 for port in range(count)]

    def memory_name(self, number: int) -> str:
        return bytes(self._library.convdv_memory_name(number)).decode()

    def _number(self, memory: str) -> int:
        return int(self._library.convdv_memory_number(memory.encode()))

    async def read(self, address: int, length: int) -> bytes:
        data = ctypes.create_string_buffer(length)
        self._library.convdv_read(0, address, length, data)
        return data.raw

    async def write(self, address: int, data: bytes) -> None:
        self._library.convdv_store(address, len(data), data)


# The C++ table is global and holds bare pointers, so its arrays have to outlive whoever published them.
_published: list[Region] = []


def _row(region: Region) -> tuple[int, int, int, int]:
    shadow = region.shadow.ctypes.data if region.writable and region.shadow is not None else 0
    return region.span[0], region.data.size, region.data.ctypes.data, shadow
