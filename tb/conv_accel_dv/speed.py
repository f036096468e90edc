"""Holds conv_accel to recorded cycles, on jobs that each depend on another part. `make baseline` records them anew."""

from typing import Any, ClassVar

import numpy as np

from convdv import BusTiming, CycleCountTest
from convdv_golden import Job, make_job


def _conv(**keys: Any) -> Job:
    usual = {"op": "conv_fprop", "n": 1, "dtype": "int8", "layout": "nchw_vect_c", "filter": 3, "pad": 1}
    return make_job(**usual | keys)


def _pool(**keys: Any) -> Job:
    usual = {"op": "pool_fwd", "n": 1, "c": 16, "size": [16, 16], "filter": 3, "stride": 2}
    return make_job(**usual | keys)


class CycleCounts(CycleCountTest):
    """Fixed jobs without stalls, each held to its recorded cycles."""

    baseline = "cycles.json"
    jobs: ClassVar = {
        "array_bound": _conv(c=16, k=16, size=[10, 10]),
        "read_bound": _conv(c=256, k=4, size=[8, 8], filter=1, pad=0, layout="nhwc"),
        "write_bound": _conv(c=4, k=32, size=[16, 16], filter=1, pad=0, layout="nhwc"),
        "from_nchw": _conv(c=8, k=8, size=[16, 16], layout="nchw", out_dtype="int8", alpha=2**-9),
        "many_filters": _conv(c=32, k=96, size=[4, 4], filter=1, pad=0),
        "bias_and_prior": _conv(c=4, k=16, size=[12, 12], filter=1, pad=0, layout="nhwc", bias=True, beta=1),
        "long_sum": _conv(op="conv_wgrad", c=4, k=8, size=[32, 32], layout="nchw"),
        "stride_phases": _conv(op="conv_dgrad", c=8, k=8, size=[12, 12], stride=2),
        "depthwise": _conv(c=16, k=16, groups=16, size=[10, 10]),
        "floats": _conv(c=8, k=8, size=[6, 6], dtype="bfloat16"),
        "max_pool": _pool(pool="max", dtype="int8", layout="nhwc"),
        "average": _pool(pool="avg", dtype="bfloat16", pad=1, count_pad=False),
        "average_backward": _pool(op="pool_bwd", pool="avg", dtype="float32", c=4),
        "transpose": make_job(op="transpose", n=1, c=16, size=[24, 24], dtype="int8"),
    }


_WITHOUT_PADDING = {"pool": "avg", "count_pad": False}
_SMALL: dict[str, dict[str, Any]] = {
    "fprop": {"op": "conv_fprop", "c": 5, "k": 6, "size": [3, 11], "filter": [2, 3], "pad": 1},
    "strided": {"op": "conv_fprop", "c": 3, "k": 3, "size": [5, 19], "filter": 2, "stride": 2, "dilation": [1, 2]},
    "blend": {"op": "conv_fprop", "c": 2, "k": 21, "size": [3, 7], "filter": 1, "bias": True, "beta": 1},
    "deep": {"op": "conv_fprop", "c": 150, "k": 5, "size": [2, 4], "filter": 2},
    "grouped": {"op": "conv_fprop", "c": 9, "k": 6, "groups": 3, "size": [4, 5], "filter": 2},
    "depthwise": {"op": "conv_fprop", "c": 12, "k": 12, "groups": 12, "size": [4, 9], "filter": 3, "pad": 1},
    "dgrad": {"op": "conv_dgrad", "c": 5, "k": 7, "size": [4, 9], "filter": 2},
    "wgrad": {"op": "conv_wgrad", "c": 3, "k": 5, "size": [6, 13], "filter": 2, "pad": 1},
    "max": {"op": "pool_fwd", "pool": "max", "c": 8, "size": [5, 13], "filter": 3, "stride": 2},
    "average": {"op": "pool_fwd", "c": 4, "size": [4, 9], "filter": 3, "stride": 1, "pad": 1, **_WITHOUT_PADDING},
    "add": {"op": "add", "c": 8, "size": [3, 13]},
}
_TYPES_AND_LAYOUTS = (
    ("int8", "nchw"),
    ("int8", "nhwc"),
    ("int8", "nchw_vect_c"),
    ("bfloat16", "nhwc"),
    ("float32", "nchw"),
)
_PER_CHANNEL = {"requant": "double", "per_channel": True, "bias": True}
_QUANTISED: dict[str, dict[str, Any]] = {
    "fprop": _PER_CHANNEL,
    "depthwise": _PER_CHANNEL,
    "grouped": _PER_CHANNEL,
    "average": {"rounding": "half_away"},
    "add": {"requant": "float"},
}


def _small_jobs() -> dict[str, Job]:
    """Return each small job in each type and layout. The int8 ones in NHWC are quantised, and so is every int8 add."""
    jobs = {}
    for name, keys in _SMALL.items():
        for dtype, layout in _TYPES_AND_LAYOUTS:
            is_quantised = dtype == "int8" and (layout == "nhwc" or name == "add")
            quantisation = _QUANTISED.get(name, {}) if is_quantised else {}
            jobs[f"{name}_{dtype}_{layout}"] = make_job(**keys, **quantisation, n=1, dtype=dtype, layout=layout)
    for dtype in ("int8", "float16"):
        jobs[f"transpose_{dtype}"] = make_job(op="transpose", n=1, c=12, size=[5, 11], dtype=dtype)
    return jobs


class ExactCounts(CycleCountTest):
    """Small jobs of every kind, each held to its very cycles, traffic and counters, for faults of timing alone."""

    baseline = "counts.json"
    exact_counts = True
    jobs: ClassVar = _small_jobs()

    def timing(self, rng: np.random.Generator) -> BusTiming:
        """Draw a latency. A near memory shows the datapath's pace, and a far one the depth of the queues."""
        latency = int(rng.choice([1, 1, 8, 60]))
        return BusTiming(min_latency=latency, max_latency=latency, in_flight=64)
