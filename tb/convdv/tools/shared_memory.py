"""Puts one bound on the memory of all the solvers that this process runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from convdv.core.memory_need import machine_memory

_SHARE = 0.5  # the share of the machine's memory
_bytes_by_process: dict[int, int] = {}


def memory_limit() -> float:
    """Return the bytes that all solvers may hold together."""
    return _SHARE * machine_memory()


@contextmanager
def memory_watch(pid: int) -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether this solver must give way: all are over the limit, and it is the largest.

    The process counts from the first call of that function.
    """

    def must_give_way() -> bool:
        own_bytes = _resident_bytes(pid)
        _bytes_by_process[pid] = own_bytes
        sizes = list(_bytes_by_process.values())
        return own_bytes == max(sizes) and sum(sizes) > memory_limit()

    try:
        yield must_give_way
    finally:
        _bytes_by_process.pop(pid, None)


def _resident_bytes(pid: int) -> int:
    import psutil  # most commands run no solver

    total = 0
    with suppress(psutil.Error):  # a process may end at any moment
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            total += process.memory_info().rss
    return total
