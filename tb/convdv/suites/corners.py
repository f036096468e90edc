"""Many results from short sums, for faults that only one value in thousands shows."""

from typing import ClassVar

import numpy as np

from convdv import RandomJobsTest, add_jobs, conv_jobs, pool_jobs, transpose_jobs
from convdv.core.timing import PROMPT, BusTiming
from convdv.stimulus.data import EDGES
from convdv.stimulus.kinds import CONVOLUTIONS, FLOATS, INTEGERS, POOLINGS

_DEPTHWISE = {"groups": range(4, 33), "channels_per_group": 1, "filters_per_group": 1}
_SCALES = [1, -1, 1 + 2**-23, 2**-24 - 1, 0.3, -1.7, 1.5, 2**-20, 3 * 2**20, 1.1 * 2**-126, 5 * 2**-149, 1.9 * 2**127]
_AWKWARD_SCALES = {"alpha": _SCALES, "beta": [0, *_SCALES]}
_BARE_SUMS = {"out_dtype": "float32", "alpha": 1, "beta": 0, "bias": False, "relu": False}


class _Corners(RandomJobsTest):
    data = (EDGES,)
    count = 150
    mutant_shares = 15
    _layer_share = 0
    _extents: ClassVar = {"short sums": 1}

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT


class CornersFloats(_Corners):
    """Floats of every exponent and with awkward fractions, through each adder, multiplier and conversion."""

    jobs = (
        conv_jobs(op=CONVOLUTIONS, dtype=FLOATS).preferring(**_BARE_SUMS),
        conv_jobs(dtype="float32").preferring(**_BARE_SUMS),
        conv_jobs(dtype=FLOATS),
        conv_jobs(dtype=FLOATS).preferring(**_AWKWARD_SCALES),
        conv_jobs(dtype=FLOATS, **_DEPTHWISE).preferring(**_BARE_SUMS),
        pool_jobs(op=POOLINGS, dtype=FLOATS),
        add_jobs(dtype=FLOATS),
        transpose_jobs(dtype=FLOATS).preferring(**_AWKWARD_SCALES),
    )


class CornersIntegers(_Corners):
    """Integer sums, scaled operands and quotients at a saturation, on a tie, and one unit beside it."""

    jobs = (
        *[conv_jobs(dtype=INTEGERS)] * 3,
        conv_jobs(dtype=INTEGERS, **_DEPTHWISE),
        *[pool_jobs(dtype=INTEGERS).preferring(pool="avg")] * 2,
        *[add_jobs(dtype=INTEGERS)] * 3,
        transpose_jobs(dtype=INTEGERS),
    )
