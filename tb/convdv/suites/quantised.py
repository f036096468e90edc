"""Tests of the keys and types that a device gets only where its limits name them."""

from dataclasses import replace

from convdv import RandomJobsTest, around, conv_jobs, pool_jobs
from convdv.core.opt_in import is_plain
from convdv.stimulus.randomizer import UsualTypes
from convdv.testlib import needs
from convdv_golden import Job

_INTEGERS = {"opt_in": True, "dtype": UsualTypes(["int8"])}
_ANY_SHAPE = {"dims": [2, 2, 2, 3], "groups": [1, 1, 1, 1, 2, 3, 8], "split_k": [1, 1, 1, 1, 2, 3]}


def _overhangs(job: Job) -> bool:
    return any(up > down for up, down in zip(job.out_size, replace(job, ceil_mode=False).out_size, strict=True))


class _Quantised(RandomJobsTest):
    _needs = (needs.opt_in_limits, needs.a_job_with("quantised job", lambda job: not is_plain(job)))
    _has_ties_in_turn = True


class QuantisedFprop(_Quantised):
    """Forward convolution with zero points, an integer bias, each rounding rule, scales by channel and clamps."""

    jobs = conv_jobs(**_INTEGERS, **_ANY_SHAPE)
    count = 100


class QuantisedDgrad(_Quantised):
    """The same as a transposed convolution, whose bias and scales go by the channels of dx."""

    jobs = conv_jobs(op="conv_dgrad", **_INTEGERS, **_ANY_SHAPE)


class QuantisedDepthwise(_Quantised):
    """The same with a group for each channel, so that neighbouring groups differ in their scales."""

    jobs = conv_jobs(
        op=["conv_fprop", "conv_fprop", "conv_dgrad"],
        **_INTEGERS,
        groups=[2, 6, 12, *around(4, 8, 16)],
        channels_per_group=1,
        filters_per_group=[1, 1, 1, 2, 3],
    )


class QuantisedPool(_Quantised):
    """Integer averages that are divided exactly, requantised or dequantised, and maxima without a mask."""

    jobs = pool_jobs(pool=["avg", "avg", "avg", "max"], **_INTEGERS)
    count = 100


class PoolCeil(RandomJobsTest):
    """Pooling with ceil_mode, forward and backward, whose last windows overhang the input and its padding."""

    jobs = pool_jobs(op=["pool_fwd", "pool_fwd", "pool_bwd"], ceil_mode=True)
    _needs = (needs.a_job_with("window that overhangs", _overhangs),)
