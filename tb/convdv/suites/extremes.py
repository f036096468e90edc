"""Values and sizes that ordinary jobs seldom or never have."""

import math

import numpy as np

from convdv import RandomJobsTest, conv_jobs, pool_jobs, transpose_jobs
from convdv.core.timing import BusTiming, back_pressure
from convdv.testlib import needs
from convdv.testlib.at_limits import LimitsTest, at_limit
from convdv.testlib.corners import CornersTest
from convdv.testlib.large import LargeJobsTest, aliased_jobs, dilated_jobs, far_jobs, global_jobs, long_jobs

_FLOATS = ["float32", "float32", "float32", "float32", "bfloat16", "float16", "e4m3", "e5m2"]
_POINTWISE = {"n": 1, "filter": 1, "stride": 1, "dilation": 1, "pad": 0, "pad_end": 0}
# Channels last, so that nearly every cycle gives two results.
_OUTER_PRODUCT = {**_POINTWISE, "k": [16, 32], "size": range(11, 17), "layout": "nhwc", "out_layout": "nhwc"}
_GRADIENT = {"op": "conv_wgrad", "size": 2, "layout": "nchw", "out_dtype": "int32", "beta": 0}
_MOST = 65_535
_ONE_PIXEL = {**_POINTWISE, "dims": 2, "c": 1, "size": 1}
_FEW_PIXELS = {**_ONE_PIXEL, "size": [1, 2], "layout": ["nchw", "nhwc"]}
_POOLS, _GRADIENTS = ["pool_fwd", "pool_bwd"], ["conv_dgrad", "conv_wgrad"]
_SCALES = [1, -1, 1 + 2**-23, 2**-24 - 1, 0.3, -1.7, 1.5, 2**-20, 3 * 2**20, 1.1 * 2**-126, 5 * 2**-149, 1.9 * 2**127]


class CornersArray(CornersTest):
    """Sums of one to three float products, whose operands have every exponent and awkward fractions."""

    jobs = conv_jobs(
        **_OUTER_PRODUCT, c=[1, 2, 2, 3], dtype=_FLOATS, out_dtype="float32", alpha=1, beta=0, bias=False, relu=False
    )


class CornersEpilogue(CornersTest):
    """The same floats through scaling, blending, the bias, ReLU and every conversion."""

    jobs = (
        *[conv_jobs(**_OUTER_PRODUCT, c=1, dtype="float32", out_dtype=_FLOATS, alpha=_SCALES, beta=[0, *_SCALES])] * 3,
        conv_jobs(**_OUTER_PRODUCT, c=1, out_dtype=["int8", "float32"], alpha=_SCALES, beta=[0, *_SCALES]),
        *[transpose_jobs(n=1, c=8, size=range(11, 17), alpha=_SCALES, beta=[0, *_SCALES])] * 2,
    )
    _needs = (
        needs.a_job_with(
            "floats that are scaled or blended", lambda job: job.dtype.is_float and (job.alpha != 1 or job.beta)
        ),
    )


class CornersPooling(CornersTest):
    """The same floats in pooling windows of one to four taps, forward and backward."""

    jobs = pool_jobs(
        op=["pool_fwd", "pool_bwd"],
        pool=["avg", "avg", "max"],
        dtype=_FLOATS,
        dims=2,
        n=1,
        c=[4, 8],
        size=range(11, 17),
        filter=[1, 2, 3],
        stride=1,
        dilation=1,
    )


class CornersPadding(RandomJobsTest):
    """Padding of every width up to two bus beats beside rows that are read a beat at a time."""

    jobs = conv_jobs(
        op=["conv_fprop", "conv_wgrad"],
        n=1,
        c=[1, 2, 3],
        k=[1, 4],
        size=[1, 2, 9],
        filter=[1, 2],
        stride=1,
        dilation=1,
        pad=range(17),
        pad_end=[0, 1, 5],
        layout="nchw",
    )
    _needs = (needs.a_job_with("padding wider than 1", lambda job: max(job.pad + job.pad_end) > 1),)


class LargePlanes(LargeJobsTest):
    """Axes of up to 65,535 under long strides, for the high bits of coordinates and of the mask."""

    jobs = far_jobs()
    count = 10


class LargeCounts(LargeJobsTest):
    """Up to 8,191 images, channels, filters or groups, for the high bits of the counters."""

    jobs = long_jobs()
    count = 10


class LargeLimits(LimitsTest):
    """Each key at its limit in turn, from 65,535 filters on, with the bias, alpha, beta and ReLU all in use."""

    jobs = (
        at_limit(conv_jobs(**_ONE_PIXEL, k=1), k=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1), c=_MOST, k=_MOST, groups=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=[1, 2], split_k=1), c=_MOST, split_k=64),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1), n=_MOST),
        at_limit(conv_jobs(**_FEW_PIXELS, k=1), [-1], size=_MOST, stride=255, pad=255, pad_end=255),
        at_limit(conv_jobs(**_FEW_PIXELS, k=1), [-2], size=_MOST, stride=255, pad=255, pad_end=255),
        at_limit(pool_jobs(**_ONE_PIXEL, pool="avg", count_pad=False), [-2, -1], size=255, filter=255),
        at_limit(conv_jobs(**_FEW_PIXELS, k=2), size=_MOST, filter=255, dilation=255, stride=255, pad_end=-255),
        at_limit(pool_jobs(**_FEW_PIXELS, op=_POOLS), filter=255, stride=255, pad=254, pad_end=254),
        at_limit(pool_jobs(**_FEW_PIXELS, op=_POOLS), halo_in=255, halo_out=255),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op="conv_dgrad"), c=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op="conv_wgrad"), k=_MOST),
        at_limit(pool_jobs(**_ONE_PIXEL, op=_POOLS), c=_MOST),
        at_limit(transpose_jobs(n=1, c=1, size=1), c=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op=_GRADIENTS), size=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op=_GRADIENTS), n=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op="conv_dgrad"), k=_MOST),
        at_limit(conv_jobs(**_ONE_PIXEL, k=1, op="conv_wgrad"), c=_MOST),
        at_limit(conv_jobs(**_FEW_PIXELS, k=2, op=_GRADIENTS), filter=255, pad=255, pad_end=255),
        at_limit(pool_jobs(**_FEW_PIXELS, op=_POOLS), size=_MOST, stride=255),
        at_limit(pool_jobs(**_ONE_PIXEL, op=_POOLS), n=_MOST),
    )
    count = len(jobs)


class LargeStrides(LargeJobsTest):
    """Channels that lie a power of two apart, from 4 to 256 KiB, so that one address bit tells them apart."""

    jobs = aliased_jobs(2, range(12, 19), size=[4, 6, 8])
    _needs = (needs.memory,)


class LargeVolumes(LargeJobsTest):
    """The same in 3-D, up to 4 MiB apart, and with a second image, so that the outermost loops take long jumps."""

    jobs = aliased_jobs(3, range(16, 23), n=2, size=[2, 4])
    count = 10
    scale = 8
    _needs = (needs.memory,)


class LargeIndices(LargeJobsTest):
    """Max pooling whose taps lie up to 2^29 elements from the window's start, for the high bits of the mask's sum."""

    jobs = dilated_jobs()
    count = 10


class LargeFilters(LargeJobsTest):
    """Gradients of thousands of padded channels, or of groups of thousands of filters in blocked layouts."""

    jobs = (
        conv_jobs(
            **_POINTWISE | {"filter": 2, "pad": 1}, **_GRADIENT, c=range(2_400, 4_096), k=[1, 2], filter_layout="nchw"
        ),
        conv_jobs(
            **_POINTWISE,
            **_GRADIENT,
            groups=6,
            channels_per_group=[1, 4],
            filters_per_group=range(2_100, 2_800),
            filter_layout="nc64hw64",
        ),
    )
    count = 4
    scale = 20


class LargeDepth(LargeJobsTest):
    """One gradient summed over more than 2^19 positions, as a first layer's is over a batch."""

    jobs = conv_jobs(**_POINTWISE, **_GRADIENT | {"size": range(725, 760)}, c=1, k=1)
    count = 2
    scale = 100


class LargeBlocks(RandomJobsTest):
    """So many short filters that they fill the column buffer with slots, under reads that the array must wait for."""

    jobs = conv_jobs(**_POINTWISE, c=range(1, 13), k=range(130, 400), size=[2, 3], beta=0, bias=False)
    count = 10

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return back_pressure("r", rng)


class LargeSums(LargeJobsTest):
    """Global pooling of planes of up to 100 by 100, for the high bits of the count of taps."""

    jobs = global_jobs()
    _needs = (needs.a_job_with("window of 256 taps", lambda job: math.prod(job.filter) >= 256),)
    count = 10


class LargeWindows(LargeJobsTest):
    """Backward averages over windows of up to 255 cubed, nearly all padding, for the high bits of the reciprocal."""

    jobs = pool_jobs(
        op="pool_bwd",
        pool="avg",
        count_pad=True,
        dtype="float32",
        dims=3,
        n=1,
        c=[2, 3],
        size=[1, 1, 2],
        filter=range(20, 256),
        stride=255,
        dilation=1,
        pad=range(10),
        pad_end=255,
    )
    count = 10
