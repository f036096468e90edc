"""Tests of pooling."""

from dataclasses import replace

from convdv.stimulus.kinds import INTEGERS, pool_jobs
from convdv.testlib import needs
from convdv.testlib.random_test import RandomJobsTest
from convdv_golden import PoolJob


def _overhangs(job: PoolJob) -> bool:
    return job.out_size != replace(job, ceil_mode=False).out_size


def _is_quantised(job: PoolJob) -> bool:
    return bool(job.requant or job.rounding or job.x_zero or job.dtype != "int8")


class PoolMax(RandomJobsTest):
    """Max pooling and its mask, in every type and layout, with halos, ties and NaNs."""

    jobs = pool_jobs(pool="max")


class PoolAvg(RandomJobsTest):
    """Average pooling, with and without padding in the divisor."""

    jobs = pool_jobs(pool="avg")


class PoolBwd(RandomJobsTest):
    """Max and average pooling backward, with windows that overlap and windows that leave gaps."""

    jobs = pool_jobs(op="pool_bwd")


class PoolCeil(RandomJobsTest):
    """Pooling with ceil_mode, forward and backward, whose last windows overhang the input and its padding."""

    jobs = pool_jobs(op=["pool_fwd", "pool_fwd", "pool_bwd"], ceil_mode=True)
    _needs = (needs.a_job_with("window that overhangs", PoolJob, _overhangs),)


class QuantisedPool(RandomJobsTest):
    """Integer averages that are divided exactly, requantised or dequantised, and maxima without a mask."""

    jobs = pool_jobs(pool=["avg", "avg", "avg", "max"], dtype=INTEGERS)
    count = 100
    _needs = (needs.a_job_with("quantised job", PoolJob, _is_quantised),)
