"""Tests of the elementwise add."""

from convdv import RandomJobsTest, add_jobs
from convdv.stimulus.shared import FLOATS
from convdv.testlib.at_limits import LimitsTest, at_limit
from convdv.testlib.corners import CornersTest

_MOST = 65_535
_ONE_ELEMENT = {"dims": 2, "n": 1, "c": 1, "size": 1, "layout": ["nchw", "nhwc"], "out_layout": ["nchw", "nhwc"]}


class Add(RandomJobsTest):
    """Adds in every type and layout, by each rule, with a model's scales, with ties, and with extreme parameters."""

    jobs = add_jobs()
    count = 100


class CornersAdd(CornersTest):
    """Adds of floats that have every exponent and awkward fractions."""

    jobs = add_jobs(dtype=FLOATS, dims=2, n=1, c=[4, 8], size=range(11, 17))
    count = 20


class LargeAdd(LimitsTest):
    """Adds with the batch, the channels, the height and the width at their limits in turn."""

    jobs = (
        at_limit(add_jobs(**_ONE_ELEMENT), c=_MOST),
        at_limit(add_jobs(**_ONE_ELEMENT), [-1], size=_MOST),
        at_limit(add_jobs(**_ONE_ELEMENT), [-2], size=_MOST),
        at_limit(add_jobs(**_ONE_ELEMENT), n=_MOST),
    )
    count = len(jobs)
