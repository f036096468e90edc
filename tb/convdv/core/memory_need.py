"""Tells a job that is too large for the machine from a fault of the device."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from convdv_golden import Job, JobError, TensorSpec

from .results import Result

YOUNG_OBJECTS = 50_000  # between two runs of the garbage collector; most objects die at once or live for ever
TOO_LARGE = "the job needs more memory than this machine gives"
GIB = 2**30

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_COPIES_OF_EACH_ARRAY = 2
# For each byte of a result a simulator holds the byte itself, its role, its old value and the cycle of its write.
_SIMULATOR_BYTES_PER_RESULT_BYTE = 7


def check_memory(job: Job, simulated: bool) -> None:
    """Raise JobError for a job that cannot fit. The kernel would not say so: it would kill the process."""
    input_bytes = _array_bytes(job.inputs.values())
    result_bytes = _array_bytes(job.results.values())
    needed = _COPIES_OF_EACH_ARRAY * (input_bytes + result_bytes)
    if simulated:
        needed += sum(spec.nbytes for spec in job.inputs.values())
        needed += _SIMULATOR_BYTES_PER_RESULT_BYTE * job.result.nbytes + result_bytes
    if needed > machine_memory():
        raise JobError(f"{TOO_LARGE}: about {needed / GIB:.1f} GiB, of {machine_memory() / GIB:.1f}")


def _array_bytes(specs: Iterable[TensorSpec]) -> int:
    """Return the bytes that NumPy needs for these tensors."""
    return sum(math.prod(spec.shape) * spec.dtype.holder.itemsize for spec in specs)


def unless_out_of_memory(result: Result) -> Result:
    """Return the result, or an invalid one if its simulator ran out of memory: that says nothing of the device."""
    if result.failure and result.failure.kind == "crash" and "MemoryError" in result.failure.summary:
        return replace(result, failure=None, invalid=f"{result.name}: {TOO_LARGE}")
    return result


@cache
def machine_memory() -> int:
    """Return the bytes of memory that this machine, or this container, has."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it reads "max" without a limit
            limits.append(int(Path(path).read_text()))
    return min(limits)
