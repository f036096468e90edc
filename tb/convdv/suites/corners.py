"""Many results from short sums, for faults that only one value in thousands shows."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from convdv.core.timing import PROMPT, BusTiming
from convdv.stimulus.data import EDGES
from convdv.stimulus.kinds import (
    CONVOLUTIONS,
    FLOATS,
    INTEGERS,
    POOLINGS,
    add_jobs,
    conv_jobs,
    matmul_jobs,
    pool_jobs,
    transpose_jobs,
)
from convdv.testlib.random_test import RandomJobsTest

_DEPTHWISE = {"groups": range(4, 33), "channels_per_group": 1, "filters_per_group": 1}
_SCALES = [1, -1, 1 + 2**-23, 2**-24 - 1, 0.3, -1.7, 1.5, 2**-20, 3 * 2**20, 1.1 * 2**-126, 5 * 2**-149, 1.9 * 2**127]
_AWKWARD_SCALES = {"alpha": _SCALES, "beta": [0, *_SCALES]}
_ROUNDINGS = ("floor", "toward_zero", "half_up", "half_away", "half_even")
_RULES = ("float", "double", *_ROUNDINGS)
_BOTH_SIGNS = {"relu": [False, False, False, False, False, True]}  # since ReLU hides half of the edges
_WHOLE_EPILOGUE = {"out_dtype": "float32", "bias": True, **_BOTH_SIGNS}
_BARE_SUMS = {"out_dtype": "float32", "alpha": 1, "beta": 0, "bias": False, "relu": False}
_PAST_FLOAT32 = {"channels_per_group": range(600, 2400)}  # enough bytes for a sum that a float32 cannot hold


class _Corners(RandomJobsTest):
    """Runs small jobs of edge data without stalls, and takes its kinds in turn."""

    data: ClassVar[Sequence[str]] = (EDGES,)
    count = 150
    mutant_shares = 100
    _mutant_runs = 3
    _layer_share = 0
    _reuse_share = 0
    _takes_turns = True
    _extents: ClassVar = {"short sums": 1}

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT


class CornersFloats(_Corners):
    """Floats of every exponent and with awkward fractions, through each adder, multiplier and conversion."""

    jobs = (
        # Only float32 operands and results reach and show every bit of a float32 unit.
        conv_jobs(dtype="float32").preferring(**_BARE_SUMS),
        conv_jobs(dtype="float32").preferring(**_WHOLE_EPILOGUE, **_AWKWARD_SCALES),
        pool_jobs(op=POOLINGS, dtype="float32", pool="avg").preferring(filter=([1, 2, 3], [1, 2])),
        add_jobs(dtype="float32"),
        conv_jobs(dtype="float32", **_DEPTHWISE).preferring(**_BARE_SUMS),
        conv_jobs(dtype="float32").preferring(**_WHOLE_EPILOGUE, alpha=1, beta=[0, 1, 1]),
        conv_jobs(dtype="float32").preferring(bias=True, **_BOTH_SIGNS),
        conv_jobs(op=CONVOLUTIONS, dtype=FLOATS).preferring(**_BARE_SUMS),
        conv_jobs(dtype=FLOATS),
        conv_jobs(dtype=FLOATS).preferring(**_AWKWARD_SCALES),
        conv_jobs(dtype=FLOATS, **_DEPTHWISE).preferring(**_BARE_SUMS),
        pool_jobs(op=POOLINGS, dtype=FLOATS),
        add_jobs(dtype=FLOATS),
        transpose_jobs(dtype=FLOATS).preferring(**_AWKWARD_SCALES),
    )


class CornersIntegers(_Corners):
    """Integer sums, scaled operands and quotients at a saturation, on a tie, and one unit beside it."""

    data = (EDGES, EDGES, EDGES, "ties", "ties")
    _mutant_runs = 6  # a job has one set of scales, and most edges need their own
    jobs = (
        *(conv_jobs(dtype=INTEGERS, requant=rule).preferring(**_BOTH_SIGNS) for rule in (*_RULES, None)),
        *(add_jobs(dtype=INTEGERS, requant=rule).preferring(**_BOTH_SIGNS) for rule in ("float", "float", *_RULES)),
        *(pool_jobs(dtype=INTEGERS, pool="avg", requant=rule) for rule in ("float", *_RULES, None)),
        *(pool_jobs(dtype=INTEGERS, pool="avg", rounding=rule) for rule in _ROUNDINGS),
        conv_jobs(dtype=INTEGERS, op=CONVOLUTIONS),
        conv_jobs(dtype=INTEGERS).preferring(**_BARE_SUMS, **_PAST_FLOAT32),
        conv_jobs(dtype=INTEGERS, **_DEPTHWISE),
        pool_jobs(dtype=INTEGERS, pool="max"),
        transpose_jobs(dtype=INTEGERS),
    )


class CornersMatmul(_Corners):
    """The same edges of floats and integers, in matrix products."""

    data = (EDGES, EDGES, EDGES, EDGES, "ties")
    count = 60
    _mutant_runs = 1
    jobs = (
        matmul_jobs(dtype=FLOATS).preferring(**_BARE_SUMS),
        matmul_jobs(dtype=FLOATS),
        matmul_jobs(dtype=FLOATS).preferring(**_AWKWARD_SCALES),
        *(matmul_jobs(dtype=INTEGERS, requant=rule).preferring(**_BOTH_SIGNS) for rule in (*_RULES, None)),
    )
