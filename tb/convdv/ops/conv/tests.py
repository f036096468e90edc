"""Tests of convolutions."""

from convdv.ops.shared.weighted.needs import A_QUANTISED_JOB, A_RULE
from convdv.stimulus.kinds import ANY, INTEGERS, SEVERAL, around, conv_jobs
from convdv.stimulus.space import SIZE_KEYS
from convdv.testlib import needs
from convdv.testlib.random_test import RandomJobsTest
from convdv_golden import ConvJob

_DIRECTIONS = ["conv_fprop", "conv_dgrad", "conv_wgrad"]
_AROUND_BLOCKS = [1, 2, *around(4, 32, 64)]
_DEPTHWISE = {"groups": SEVERAL, "channels_per_group": 1}
_ANY_SHAPE = {"dims": ANY, "groups": ANY, "split_k": ANY}


class ConvFprop(RandomJobsTest):
    """Integer forward convolution of every shape, with the whole epilogue."""

    jobs = conv_jobs()
    count = 200


class ConvDgrad(RandomJobsTest):
    """Integer input gradients, with stride phases that meet many taps, one or none."""

    jobs = conv_jobs(op="conv_dgrad")


class ConvWgrad(RandomJobsTest):
    """Integer filter gradients, reduced over the batch and the positions."""

    jobs = conv_jobs(op="conv_wgrad")


class ConvDepthwise(RandomJobsTest):
    """Depthwise convolution in all three directions, with and without a channel multiplier."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, **_DEPTHWISE).preferring(filters_per_group=[1, 1, 1, 2, 3, 4])


class ConvGrouped(RandomJobsTest):
    """Groups in all three directions, whose channels start anywhere in a block."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY).preferring(groups=SEVERAL)
    _needs = (needs.a_job_with("second group", ConvJob, lambda job: job.groups > 1),)


class Conv3d(RandomJobsTest):
    """3-D convolution in all three directions."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, dims=3, groups=ANY)


class ConvSplitK(RandomJobsTest):
    """Serial and parallel split-K in all three directions, with more slices than the axis holds too."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, groups=ANY, split_k=SIZE_KEYS["split_k"][1:])
    _needs = (needs.a_job_with("sum in several parts", ConvJob, lambda job: len(job.parts) > 1),)


class ConvFp8(RandomJobsTest):
    """e4m3 and e5m2, and e5m2 gradients beside e4m3, on ties, cancellation, subnormals and overflow."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=["e4m3", "e5m2"], dims=ANY, groups=ANY)


class ConvBf16(RandomJobsTest):
    """bfloat16 in all three directions, on ties, cancellation, subnormals and overflow."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=["bfloat16"], dims=ANY, groups=ANY)


class ConvFp16(RandomJobsTest):
    """float16 in all three directions, on ties, cancellation, subnormals and overflow."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=["float16"], dims=ANY, groups=ANY)


class ConvFp32(RandomJobsTest):
    """float32 in all three directions, on ties, cancellation, subnormals and overflow."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=["float32"], dims=ANY, groups=ANY)


class ConvLayouts(RandomJobsTest):
    """Every layout for inputs, filters and results, with channel counts around each block size."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY).preferring(c=_AROUND_BLOCKS, k=_AROUND_BLOCKS)
    _needs = (needs.several("layouts", ConvJob, lambda job: (job.layout, job.filter_layout, job.out_layout)),)


class _Quantised(RandomJobsTest):
    _needs = (A_QUANTISED_JOB,)


class QuantisedFprop(_Quantised):
    """Forward convolution with zero points, an integer bias, each rounding rule, scales by channel and clamps."""

    jobs = conv_jobs(dtype=INTEGERS, **_ANY_SHAPE).preferring(requant=A_RULE)
    count = 100


class QuantisedDgrad(_Quantised):
    """The same as a transposed convolution, whose bias and scales go by the channels of dx."""

    jobs = conv_jobs(op="conv_dgrad", dtype=INTEGERS, **_ANY_SHAPE).preferring(requant=A_RULE)


class QuantisedDepthwise(_Quantised):
    """The same with a group for each channel, so that neighbouring groups differ in their scales."""

    jobs = conv_jobs(op=["conv_fprop", "conv_fprop", "conv_dgrad"], dtype=INTEGERS, **_DEPTHWISE).preferring(
        requant=A_RULE, filters_per_group=[1, 1, 1, 2, 3]
    )
