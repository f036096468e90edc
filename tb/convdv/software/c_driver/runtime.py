"""Python's end of convdv_runtime.cpp: a driver's library in this process, and calls that can be suspended."""

import ctypes
import os
import platform
import struct
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from convdv.core.errors import SetupError
from convdv.tools.runner import run_tool
from convdv.tools.toolchain import build_tool

from .build import BuiltDriver

_MOST_INTEGERS = 16
_MOST_FLOATS = 8
_FRAMES = 32
_WORD_MASK = (1 << 64) - 1
_LIBC = ctypes.CDLL(None)

Request = IntEnum(
    "Request",
    "RETURNED READ WRITE INTERRUPT WAIT ALLOCATE FREE ADDRESS POINTER"
    " POLLING COMPUTING STRAY_LOAD STRAY_STORE SIGNAL ASSERTION EXIT",
    start=0,
)


class Call(ctypes.Structure):
    """One call of the driver, which Python reads and writes in place. Its `frames` are those of its last request."""

    _fields_ = (
        ("function", ctypes.c_uint64),
        ("integers", ctypes.c_uint64 * _MOST_INTEGERS),
        ("floats", ctypes.c_uint64 * _MOST_FLOATS),  # their bits
        *((name, ctypes.c_uint64) for name in ("mapped_start", "mapped_size")),
        *((name, ctypes.c_uint64) for name in ("request", "first", "second", "bytes", "answer", "frame_count")),
        ("frames", ctypes.c_uint64 * _FRAMES),
    )


class _ObjectInfo(ctypes.Structure):
    """What `dladdr` says of an address."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in ("file_name", "base", "symbol_name", "symbol"))


class Library:
    """A driver's shared library. It is a copy in memory, so a rebuild meanwhile does not change it.

    `mapped` holds the pointers that lead to registers.
    """

    def __init__(self, built: BuiltDriver, mapped: range) -> None:
        _require_unused(mapped)
        self._mapped = mapped
        descriptor = os.memfd_create(built.library.name)
        with open(descriptor, "wb", closefd=False) as copy:
            copy.write(built.library.read_bytes())
        self._files = set(map(str, built.files))
        self._path = f"/proc/{os.getpid()}/fd/{descriptor}"
        self._calls: dict[int, Call] = {}
        self._load()

    def restart(self) -> None:
        """Drop the calls that are under way, and give the driver's variables their first values again."""
        for call in list(self._calls.values()):
            self.end(call)
        if self._library.convdv_driver_resumes():
            _LIBC.dlclose(ctypes.c_void_p(self._library._handle))
            self._load()
            if self._library.convdv_driver_resumes():
                raise SetupError("the driver cannot be unloaded for a reset, as with a thread_local object")

    def begin(self, name: str, arguments: Sequence[int | float | np.float32]) -> Call:
        """Return a call of a function, which has not run yet."""
        try:
            function = self._library[name]
        except AttributeError:
            raise SetupError(f'the driver has no function {name}; it must not be static, and is extern "C"') from None
        integers = [value & _WORD_MASK for value in arguments if isinstance(value, int)]
        floats = [_float_bits(value) for value in arguments if not isinstance(value, int)]
        if len(integers) > _MOST_INTEGERS or len(floats) > _MOST_FLOATS:
            raise SetupError(f"{name} may get {_MOST_INTEGERS} integers or pointers and {_MOST_FLOATS} floats at most")
        if not (address := self._library.convdv_driver_new_call()):
            raise MemoryError
        call = self._calls[address] = Call.from_address(address)
        call.function = ctypes.cast(function, ctypes.c_void_p).value
        call.mapped_start, call.mapped_size = self._mapped.start, self._mapped.stop - self._mapped.start
        call.integers[: len(integers)] = integers
        call.floats[: len(floats)] = floats
        return call

    def resume(self, call: Call) -> Request:
        """Run a call until it has a request."""
        self._library.convdv_driver_resume(ctypes.byref(call))
        return Request(call.request)

    def is_alive(self, call: Call) -> bool:
        """Return False once a call has been ended or dropped."""
        return self._calls.get(ctypes.addressof(call)) is call

    def end(self, call: Call) -> None:
        """Free a call, wherever it has got to."""
        if self.is_alive(call):
            del self._calls[ctypes.addressof(call)]
            self._library.convdv_driver_delete_call(ctypes.byref(call))

    def set_regions(self, table: NDArray[np.uint64]) -> None:
        """Say which of this process's memory is the device's. The table must outlive its use."""
        self._library.convdv_driver_set_regions(ctypes.c_void_p(table.ctypes.data), ctypes.c_uint64(len(table)))

    def stack(self, call: Call) -> list[tuple[str, str]]:
        """Return the function and the line of each of a call's frames in the user's files, the innermost first."""
        # A frame holds the address after its instruction. A fault's is its very own, which is never a line's first.
        offsets = [frame - self._base - 1 for frame in call.frames[: call.frame_count] if _base_of(frame) == self._base]
        frames = _symbolised(self._path, tuple(offsets))
        return [(function, line) for function, line in frames if line.rpartition(":")[0] in self._files]

    def _load(self) -> None:
        try:
            self._library = ctypes.CDLL(self._path)
        except OSError as error:
            raise SetupError(f"cannot load the driver: {error}") from None
        self._library.convdv_driver_new_call.restype = ctypes.c_void_p
        self._library.convdv_driver_resumes.restype = ctypes.c_uint64
        self._base = _base_of(ctypes.cast(self._library.convdv_driver_resume, ctypes.c_void_p).value or 0)


def _require_unused(mapped: range) -> None:
    """Raise SetupError unless an access through any of these pointers faults, and can then be carried out."""
    if not mapped:
        return
    if platform.machine() != "x86_64":
        raise SetupError("mapped registers need an x86-64 machine; use convdv_read_register and convdv_write_register")
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if start < mapped.stop and mapped.start < end:
            raise SetupError(
                f"the simulator's own memory at {start:#x} lies among the driver's mapped registers;"
                " give the driver another address for them, and make up for it with `base`"
            )


def _float_bits(value: float | np.float32) -> int:
    return int.from_bytes(struct.pack("<f" if isinstance(value, np.float32) else "<d", value), "little")


def _base_of(address: int) -> int:
    """Return where the library lies that holds an address, or 0."""
    info = _ObjectInfo()
    return int(info.base) if _LIBC.dladdr(ctypes.c_void_p(address), ctypes.byref(info)) else 0


@cache
def _symbolised(library: str, offsets: tuple[int, ...]) -> list[tuple[str, str]]:
    """Return the function and the line of each offset into a library."""
    if not offsets:
        return []
    tool = build_tool("addr2line")
    command = [str(tool.path), "--functions", "--demangle", "--exe", library, *map(hex, offsets)]
    lines = run_tool(command, environment=tool.environment).output.splitlines()
    places = [os.path.normpath(line.partition(" (discriminator")[0]) for line in lines[1::2]]
    return list(zip(lines[::2], places, strict=False))
