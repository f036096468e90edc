"""Turns a job into the launches that compute it. The host only describes: strides, trip counts and tile sizes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Launch
from convdv_golden import AddJob, ConvJob, Job, JobError, MatmulJob, PoolJob, TransposeJob

from .add import add_launch
from .choice import THOROUGH, Chooser
from .conv import conv_launches
from .matmul import matmul_launch
from .pool import pool_launches
from .transpose import transpose_launch


def plan(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser = THOROUGH) -> Iterator[Launch]:
    """Return a job's launches, in order. The choices do not depend on the addresses.

    Args:
        job: A job within the device's limits.
        addresses: Where each of its tensors lies, by name.
        geometry: The device's parameters.
        choose: Picks one of the ways to do a launch.
    """
    return (each for launch in _launches(job, addresses, geometry, choose) for each in launch.unrolled())


def plan_anywhere(job: Job, geometry: Geometry, choose: Chooser = THOROUGH) -> list[Launch]:
    """Return a job's launches with every tensor at address 0, to estimate their cycles. Each counts `repeats` times."""
    return list(_launches(job, defaultdict(int), geometry, choose))


def _launches(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Iterator[Launch]:
    if isinstance(job, MatmulJob):
        return iter([matmul_launch(job, addresses, geometry, choose)])
    if isinstance(job, ConvJob):
        return conv_launches(job, addresses, geometry, choose)
    if isinstance(job, PoolJob):
        return pool_launches(job, addresses, geometry, choose)
    if isinstance(job, AddJob):
        return iter([add_launch(job, addresses, geometry, choose)])
    if isinstance(job, TransposeJob):
        return iter([transpose_launch(job, addresses, geometry, choose)])
    raise JobError(f"op: conv_accel's planner has no launches for {job.op}")
