"""Convolution tests."""

from convdv import RandomJobsTest, around, conv_jobs
from convdv.stimulus.kinds import ANY, DEPTHWISE
from convdv.testlib import needs

_DIRECTIONS = ["conv_fprop", "conv_dgrad", "conv_wgrad"]
_AROUND_BLOCKS = [1, 2, *around(4, 32, 64)]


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

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, **DEPTHWISE).preferring(filters_per_group=[1, 1, 1, 2, 3, 4])


class ConvGrouped(RandomJobsTest):
    """Groups in all three directions, whose channels start anywhere in a block."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY).preferring(groups=range(2, 65_536))
    _needs = (needs.a_job_with("second group", lambda job: job.groups > 1),)


class Conv3d(RandomJobsTest):
    """3-D convolution in all three directions."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, dims=3, groups=ANY)


class ConvSplitK(RandomJobsTest):
    """Serial and parallel split-K in all three directions, with more slices than the axis holds too."""

    jobs = conv_jobs(op=_DIRECTIONS, dtype=ANY, groups=ANY, split_k=range(2, 65))
    _needs = (needs.a_job_with("sum in several parts", lambda job: len(job.parts) > 1),)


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
    _needs = (needs.several("layouts", lambda job: (job.layout, job.filter_layout, job.out_layout)),)
