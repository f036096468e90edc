"""Many results from short sums, for the arithmetic that only quantised, depthwise and narrow jobs use."""

import numpy as np

from convdv import RandomJobsTest, add_jobs, conv_jobs, pool_jobs
from convdv.core.opt_in import is_plain
from convdv.core.timing import PROMPT, BusTiming
from convdv.stimulus.randomizer import UsualTypes
from convdv.stimulus.shared import FLOATS
from convdv.testlib import needs
from convdv.testlib.corners import CornersTest
from convdv.testlib.requant_corners import RequantCornersTest

_INTEGERS = {"opt_in": True, "dtype": UsualTypes(["int8"])}
_RULES = ["float", "double", "double", "floor", "toward_zero", "half_up", "half_away", "half_even"]
# Channels last gives the most results a cycle. The rarer values here and below are for devices that have no others.
_LAST = {"dims": 2, "n": 1, **dict.fromkeys(("layout", "out_layout"), ["nhwc"] * 9 + ["nchw"])}
_NARROW = ["e4m3", "e5m2", "float16", "bfloat16"]
_UNPADDED = {"stride": 1, "dilation": 1, "pad": 0, "pad_end": 0}
_IS_QUANTISED = (needs.opt_in_limits, needs.a_job_with("quantised job", lambda job: not is_plain(job)))


class CornersRequant(RequantCornersTest):
    """Products of every width that lie on a tie, or a single bit beside it, under each rounding rule."""

    jobs = conv_jobs(
        **_INTEGERS,
        **_LAST,
        **_UNPADDED,
        c=[1, 1, 2],
        k=[32, 48] * 5 + [4],
        size=[4, 5, 6],
        filter=[1] * 15 + [3],
        bias=True,
        per_channel=True,
        requant=_RULES,
    )
    count = 40
    _needs = (needs.opt_in_limits, needs.a_job_with("scale by channel", lambda job: bool(job.per_channel)))


class _Volume(RandomJobsTest):
    count = 40
    mutant_shares = 3
    _needs = _IS_QUANTISED

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT


class CornersQuantisedAdd(_Volume):
    """Adds of enough codes that a wrong low bit of a scaled operand tips some over."""

    jobs = add_jobs(**_INTEGERS, **_LAST, c=[8, 12], size=range(9, 15))
    data = ("normal", "ties")


class CornersAverages(_Volume):
    """Integer averages of two to nine taps, by each way of dividing, with ties and both signs."""

    jobs = pool_jobs(
        **_INTEGERS, **_LAST, pool="avg", c=[2, 4], size=range(6, 10), filter=[1, 2, 3], stride=1, dilation=1
    )


class CornersDepthwise(CornersTest):
    """Awkward floats in depthwise convolutions, for which a device may have multipliers and adders apart."""

    jobs = conv_jobs(
        **_LAST,
        **_UNPADDED,
        dtype=["float32"] * 4 + list(FLOATS),
        groups=[8, 16],
        channels_per_group=1,
        filters_per_group=1,
        size=range(8, 13),
        filter=[1, 2],
        out_dtype="float32",
        alpha=1,
        beta=0,
        bias=False,
        relu=False,
        split_k=1,
    )
    count = 20


class CornersFormats(CornersTest):
    """Awkward values of each narrow float through windows of one tap, where no larger neighbour hides them."""

    jobs = pool_jobs(
        **_LAST, **_UNPADDED, pool=["max", "max", "avg"], dtype=_NARROW, c=[4, 8], size=range(7, 11), filter=1
    )
    count = 30
    mutant_shares = 2
