"""Jobs that are too large for the machine."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from convdv_golden import Job, JobError

from .results import Result

TOO_LARGE = "the job needs more memory than this machine gives"
_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(job: Job, simulated: bool) -> None:
    """Refuse what cannot fit. The kernel would not say so: it would kill the process."""
    inputs, results = (
        sum(math.prod(spec.shape) * spec.dtype.holder.itemsize for spec in specs.values())
        for specs in (job.inputs, job.results)
    )
    # A simulator also holds device memory, and for each byte of a result its role, its old value and its write cycle.
    stored = sum(spec.nbytes for spec in job.inputs.values()) + 7 * job.result.nbytes + results
    if (least := 2 * (inputs + results) + simulated * stored) > machine_memory():
        raise JobError(f"{TOO_LARGE}: about {least / 2**30:.1f} GiB, of {machine_memory() / 2**30:.1f}")


def unless_out_of_memory(result: Result) -> Result:
    """A simulator that ran out of memory says nothing about the device."""
    if result.failure and result.failure.kind == "crash" and "MemoryError" in result.failure.summary:
        return replace(result, failure=None, invalid=f"{result.name}: {TOO_LARGE}")
    return result


@cache
def machine_memory() -> int:
    """Return the bytes of memory that this machine, or this container, has."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _GROUP_LIMITS:
        with suppress(OSError, ValueError):  # it reads "max" without a limit
            limits.append(int(Path(path).read_text()))
    return min(limits)
