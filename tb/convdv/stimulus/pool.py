"""The keys of random poolings."""

from typing import Any

from convdv_golden import DType, Layout, Op

from ..core.limits import operation_of
from .quantised import pool_keys
from .randomizer import Jobs, Keys, Randomizer
from .shared import FLOATS, windows


def pool_jobs(**constraints: Any) -> Jobs:
    """Random poolings, forward unless `op` says otherwise. The keys are as for `conv_jobs`."""
    return Jobs(_pool, {"op": Op.POOL_FWD} | constraints)


def _pool(rand: Randomizer) -> Keys:
    op, dims, layout = rand.key("op", Op.known()), rand.key("dims", [2, 2, 3]), rand.key("layout", list(Layout))
    types = [*FLOATS, DType.BFLOAT16, DType.BFLOAT16, DType.INT8, DType.INT8]
    halos = [0, 1, 2] if rand.chance(0.3) else [0]
    keys: Keys = {
        "op": op,
        "pool": rand.key("pool", ["max", "avg"]),
        "n": rand.key("n", [1, 1, 2, 3]),
        "c": rand.count("c"),
        **windows(rand, dims, in_padding=False),
        "count_pad": rand.key("count_pad", [True, False]),
        "halo_in": [rand.key("halo_in", halos) for _ in range(dims)],
        "halo_out": [rand.key("halo_out", halos) for _ in range(dims)],
        "dtype": rand.dtype("dtype", [dtype for dtype in types if operation_of(op).takes(dtype)]),
        "layout": layout,
        "out_layout": rand.key("out_layout", [layout] if rand.chance(0.5) else list(Layout)),
    }
    return keys | pool_keys(rand, op, keys["pool"], keys["dtype"])
