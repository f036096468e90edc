"""Jobs whose speed each depends on another part of conv_accel. `make baseline` records their cycles anew."""

from typing import Any, ClassVar

from convdv import CycleCountTest
from convdv_golden import Job, make_job


def _conv(**keys: Any) -> Job:
    usual = {"op": "conv_fprop", "n": 1, "dtype": "int8", "layout": "nchw_vect_c", "filter": 3, "pad": 1}
    return make_job(**usual | keys)


def _pool(**keys: Any) -> Job:
    return make_job(**{"op": "pool_fwd", "n": 1, "c": 16, "size": [16, 16], "filter": 3, "stride": 2} | keys)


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
