"""Bounds a simulator's time without progress, its log, and the memory of all simulators together."""

import math
import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import psutil

from convdv.core.errors import SetupError, waiver_hint
from convdv.core.memory_need import GIB, machine_memory
from convdv.core.results import Failure

# Set for a task on a cluster: the worker's process, all of whose tasks share the machine's memory.
WORKER_VARIABLE = "CONVDV_WORKER_PID"
_STALL_VARIABLE = "CONVDV_STALL_SECONDS"
_STALL_SECONDS = 60
_LOADING_SECONDS = 600  # before the first message; a large netlist loads slowly
_LOOK_SECONDS = 0.1
_LONGEST_COUNTED_GAP = 1.0  # a longer one means that this process was suspended, or busy with something else
_MIB = 1 << 20
_LOG_BYTES_WITHOUT_PROGRESS = 32 * _MIB
_LOG_BYTES = 1024 * _MIB
_LOG_BYTES_PER_JOB = 4096  # more, for the bench's own lines
_KEPT_LOG_BYTES = _MIB // 4  # at each end
_MEMORY_SHARE = 0.9  # the share of the machine's, which the simulators may take

_memory_by_process: dict[int, int] = {}  # the bytes of each watched simulator, at its last look


def stall_seconds() -> float:
    """Return how long a simulator may go without progress."""
    text = os.environ.get(_STALL_VARIABLE) or str(_STALL_SECONDS)
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise SetupError(f"{_STALL_VARIABLE} is {text!r}, but must be a number of seconds above 0")


class RunawayWatch:
    """Watches one simulator. Any message from it is progress."""

    def __init__(self, pid: int, log: Path, bounds_log: bool) -> None:
        self._pid = pid
        self._log = log
        self._most_log_bytes = _LOG_BYTES if bounds_log else math.inf
        self._usual_seconds = stall_seconds()
        self._allowed_seconds = max(_LOADING_SECONDS, self._usual_seconds)
        self._last_look = time.monotonic()
        self._has_progressed = False
        self._stalled_seconds = 0.0
        self._log_bytes_at_progress = 0

    def note_progress(self, is_result: bool) -> None:
        self._has_progressed = True
        self._allowed_seconds = self._usual_seconds
        if is_result:
            self._most_log_bytes += _LOG_BYTES_PER_JOB

    def allow(self, seconds: float) -> None:
        """From now on, give the simulator at least so long for work in which it sends nothing."""
        self._usual_seconds = max(seconds, self._usual_seconds)
        self.note_progress(is_result=False)

    def failure(self) -> Failure | None:
        """Return why the simulator must be ended now, or None. Raise SetupError if there are too many simulators."""
        gap = time.monotonic() - self._last_look
        if gap < _LOOK_SECONDS:
            return None
        self._last_look += gap
        log_bytes = self._log_bytes()
        if self._has_progressed:
            self._has_progressed = False
            self._stalled_seconds = 0
            self._log_bytes_at_progress = log_bytes
        else:
            self._stalled_seconds += min(gap, _LONGEST_COUNTED_GAP)

        if log_bytes - self._log_bytes_at_progress > _LOG_BYTES_WITHOUT_PROGRESS:
            return self._timeout(
                f"the simulator logged {_LOG_BYTES_WITHOUT_PROGRESS // _MIB} MiB and made no progress",
                "a loop in zero time does that; the log's end shows what it prints",
            )
        if self._stalled_seconds > self._allowed_seconds:
            return self._timeout(
                f"the simulator made no progress for {self._allowed_seconds:g} s",
                f"look for an endless loop or wait in the design or the adapter; {_STALL_VARIABLE} sets the limit",
            )
        if log_bytes > self._most_log_bytes:
            return self._timeout(f"the simulator's log passed {_LOG_BYTES // _MIB:,} MiB", waiver_hint("log_size"))
        return self._lack_of_memory()

    def shorten_log(self) -> None:
        """Keep only the start and the end of the log of a simulator that has been ended."""
        with suppress(OSError), self._log.open("r+b") as log:
            surplus = self._log_bytes() - 2 * _KEPT_LOG_BYTES
            if surplus > 0:
                log.seek(-_KEPT_LOG_BYTES, os.SEEK_END)
                end = log.read(_KEPT_LOG_BYTES)
                log.seek(_KEPT_LOG_BYTES)
                log.write(f"\nconvdv: {surplus:,} bytes are left out here\n".encode() + end)
                log.truncate()

    def close(self) -> None:
        _memory_by_process.pop(self._pid, None)

    def _log_bytes(self) -> int:
        try:
            return self._log.stat().st_size
        except OSError:
            return 0

    def _timeout(self, summary: str, advice: str) -> Failure:
        return Failure("timeout", summary, (("note", advice), ("log", str(self._log))))

    def _lack_of_memory(self) -> Failure | None:
        """Make the largest simulator give way if memory runs out. The kernel would kill any process, in silence."""
        own = _private_memory(self._pid)
        _memory_by_process[self._pid] = own
        watched = list(_memory_by_process.values())
        limit = _MEMORY_SHARE * machine_memory()
        if own > limit:
            summary = f"MemoryError: the simulator took more than {limit / GIB:.1f} GiB"
            return Failure("crash", summary, (("log", str(self._log)),))
        is_largest = own == max(watched)
        if is_largest and max(sum(watched), _memory_of_all(int(time.monotonic()))) > limit:
            raise SetupError(
                f"the simulators together need more than the {limit / GIB:.1f} GiB of memory "
                "that this machine gives; use fewer --workers"
            )
        return None


@lru_cache(maxsize=1)
def _memory_of_all(second: int) -> int:
    """Return what all of the command's programs hold, forks and compilers too. `second` makes the cache expire."""
    try:
        programs = psutil.Process(int(os.environ.get(WORKER_VARIABLE, os.getpid()))).children(recursive=True)
    except psutil.Error:
        return 0
    return sum(_private_memory(program.pid) for program in programs)


def _private_memory(pid: int) -> int:
    try:
        usage = psutil.Process(pid).memory_info()
    except psutil.Error:  # it has ended
        return 0
    return int(usage.rss - getattr(usage, "shared", 0))
