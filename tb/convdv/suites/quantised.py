"""Tests of requantised jobs, and of pooling that rounds its output size up."""

from dataclasses import replace

from convdv import RandomJobsTest, conv_jobs, pool_jobs
from convdv.device.values import Where
from convdv.stimulus.kinds import ANY, DEPTHWISE, INTEGERS
from convdv.testlib import needs
from convdv_golden import Job

_A_RULE = Where(lambda rule: rule is not None, "a rule")
_ANY_SHAPE = {"dims": ANY, "groups": ANY, "split_k": ANY}


def _overhangs(job: Job) -> bool:
    return any(up > down for up, down in zip(job.out_size, replace(job, ceil_mode=False).out_size, strict=True))


def _is_quantised(job: Job) -> bool:
    has_other_types = job.dtype != "int8" or job.w_dtype != job.dtype
    return bool(job.requant or job.rounding or job.x_zero or job.w_zero or has_other_types)


class _Quantised(RandomJobsTest):
    _needs = (needs.a_job_with("quantised job", _is_quantised),)


class QuantisedFprop(_Quantised):
    """Forward convolution with zero points, an integer bias, each rounding rule, scales by channel and clamps."""

    jobs = conv_jobs(dtype=INTEGERS, **_ANY_SHAPE).preferring(requant=_A_RULE)
    count = 100


class QuantisedDgrad(_Quantised):
    """The same as a transposed convolution, whose bias and scales go by the channels of dx."""

    jobs = conv_jobs(op="conv_dgrad", dtype=INTEGERS, **_ANY_SHAPE).preferring(requant=_A_RULE)


class QuantisedDepthwise(_Quantised):
    """The same with a group for each channel, so that neighbouring groups differ in their scales."""

    jobs = conv_jobs(op=["conv_fprop", "conv_fprop", "conv_dgrad"], dtype=INTEGERS, **DEPTHWISE).preferring(
        requant=_A_RULE, filters_per_group=[1, 1, 1, 2, 3]
    )


class QuantisedPool(_Quantised):
    """Integer averages that are divided exactly, requantised or dequantised, and maxima without a mask."""

    jobs = pool_jobs(pool=["avg", "avg", "avg", "max"], dtype=INTEGERS)
    count = 100


class PoolCeil(RandomJobsTest):
    """Pooling with ceil_mode, forward and backward, whose last windows overhang the input and its padding."""

    jobs = pool_jobs(op=["pool_fwd", "pool_fwd", "pool_bwd"], ceil_mode=True)
    _needs = (needs.a_job_with("window that overhangs", _overhangs),)
