"""Values and sizes that ordinary jobs seldom or never have."""

from convdv import conv_jobs, pool_jobs, transpose_jobs
from convdv.stimulus.corners import CornersTest
from convdv.stimulus.large import LargeJobsTest, aliased_jobs, far_jobs, long_jobs

_FLOATS = ["float32", "float32", "float32", "float32", "bfloat16", "float16", "e4m3", "e5m2"]
_POINTWISE = {"n": 1, "filter": 1, "stride": 1, "dilation": 1, "pad": 0, "pad_end": 0}
# Channels last, so that nearly every cycle gives two results.
_OUTER_PRODUCT = {**_POINTWISE, "k": [16, 32], "size": range(11, 17), "layout": "nhwc", "out_layout": "nhwc"}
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


class LargePlanes(LargeJobsTest):
    """Axes of up to 65,535 under long strides, for the high bits of coordinates and of the mask."""

    jobs = far_jobs()
    count = 10


class LargeCounts(LargeJobsTest):
    """Up to 8,191 images, channels, filters or groups, for the high bits of the counters."""

    jobs = long_jobs()
    count = 10


class LargeStrides(LargeJobsTest):
    """Channels that lie a power of two apart, from 4 to 256 KiB, so that one address bit tells them apart."""

    jobs = aliased_jobs()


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
