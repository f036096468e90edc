"""Python's end of convdv_streams.cpp, which is linked into the running simulator or loaded by it."""

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from cocotb.simtime import convert
from numpy.typing import NDArray

NEVER = (1 << 64) - 1
WITHDRAWN, CHANGED, UNKNOWN_BIT, OVERRUN = 1, 2, 3, 4  # faults
_STATE = (
    "chance longest shortest junk ready_waits strict is_fifo resting stall_random junk_random byte_qualifiers wake_at "
    "passed queued stalled last_beat_time fault fault_signal fault_beat fault_time"
)


class State(ctypes.Structure):
    """One stream's settings and counters, which Python reads and writes in place. The C++ describes each."""

    _fields_ = tuple((name, ctypes.c_uint64) for name in _STATE.split())


@cache
def _library() -> ctypes.CDLL:
    """Return the engine's functions in the running simulator, with their types declared."""
    library = ctypes.CDLL(None)
    pointer, number = ctypes.c_void_p, ctypes.c_uint64
    for name, result, arguments in (
        ("streams_wake_on", None, [ctypes.c_char_p]),
        ("clock_start", pointer, [ctypes.c_char_p, number]),
        ("stream_add", pointer, [pointer, number, pointer, number]),
        ("stream_state", pointer, [pointer]),
        ("stream_send", None, [pointer, pointer, number]),
        ("stream_take", None, [pointer, pointer, number]),
        ("stream_end_stall", None, [pointer]),
        ("stream_rest", None, [pointer]),
    ):
        function = getattr(library, f"convdv_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _path(pin: Any) -> bytes | None:
    return None if pin is None else str(pin._path).encode()


def wake_on(news: Any) -> None:
    """Name the signal that the engine changes to wake Python."""
    _library().convdv_streams_wake_on(_path(news))


def start_clock(pin: Any, period_ps: int) -> int:
    """Have the engine drive a clock on a pin, and return its handle."""
    return int(_library().convdv_clock_start(_path(pin), convert(period_ps, "ps", to="step")))


class Channel:
    """One stream in the engine. `pins` are valid and ready, which may be None, and then the signals of a beat."""

    def __init__(self, clock: int, is_input: bool, pins: Sequence[Any]) -> None:
        paths = (ctypes.c_char_p * len(pins))(*map(_path, pins))
        self._handle = _library().convdv_stream_add(clock, is_input, paths, len(pins))
        self.state = State.from_address(_library().convdv_stream_state(self._handle))
        self.state.wake_at = NEVER

    def send(self, rows: NDArray[np.uint32]) -> None:
        rows = np.ascontiguousarray(rows, np.uint32)
        _library().convdv_stream_send(self._handle, rows.ctypes.data, len(rows))

    def take(self, beats: int, words: int) -> NDArray[np.uint32]:
        assert beats <= self.state.queued
        rows = np.empty((beats, words), np.uint32)
        _library().convdv_stream_take(self._handle, rows.ctypes.data, beats)
        return rows

    def end_stall(self) -> None:
        _library().convdv_stream_end_stall(self._handle)

    def rest(self) -> None:
        _library().convdv_stream_rest(self._handle)
