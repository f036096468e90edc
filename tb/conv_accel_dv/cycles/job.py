"""Adds up the cycles of a job's launches, and the host's work between them."""

from collections.abc import Sequence
from itertools import pairwise

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.launch import Launch
from convdv import MemoryTiming

from .model import launch_cycles, sampled_counts

_WRITE_CYCLES = 4  # for the host to write a register
_WRITES_OF_A_REPEAT = 3  # the bases of the operands and the result
_BETWEEN_LAUNCHES = 30  # cycles from an interrupt to the next start


def job_cycles(launches: Sequence[Launch], geometry: Geometry, memory: MemoryTiming) -> float:
    """Return a job's cycles. The host writes the registers that change while the launch before runs."""
    cycles = [launch_cycles(launch, sampled_counts(launch, geometry), geometry, memory) for launch in launches]
    repeated = sum(
        (launch.repeats - 1) * _until_the_next(own, _WRITES_OF_A_REPEAT)
        for launch, own in zip(launches, cycles, strict=True)
    )
    if len(launches) > 1:
        for number, (before, after) in enumerate(pairwise(map(encode, launches))):
            writes = sum(before.get(path) != values for path, values in after.items())
            cycles[number] = _until_the_next(cycles[number], writes)
    return sum(cycles) + repeated


def _until_the_next(cycles: float, writes: int) -> float:
    """Return the cycles from a launch's start to that of the next, which needs so many registers written."""
    return max(cycles, writes * _WRITE_CYCLES) + _BETWEEN_LAUNCHES
