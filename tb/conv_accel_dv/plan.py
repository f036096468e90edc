"""From a job to the launches that compute it. The host only describes: strides, trip counts and tile sizes."""

from collections.abc import Iterator, Mapping

from convdv_golden import Job

from .configs import Geometry
from .estimate import Chooser, fastest
from .launch import Launch
from .plan_add import add_launch
from .plan_conv import conv_launches
from .plan_lanes import transpose_launch
from .plan_pool import pool_launches


def plan(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser = fastest) -> Iterator[Launch]:
    """The choices depend on the job and the geometry alone, so a job runs the same way at any address."""
    if job.is_conv:
        return conv_launches(job, addresses, geometry, choose)
    if job.is_pool:
        return pool_launches(job, addresses, geometry, choose)
    return iter([(add_launch if job.is_add else transpose_launch)(job, addresses, geometry, choose)])
