"""TRANSITION: what keeps callers working until they have moved. CONVDV_STRICT_JOBS=1 turns it off."""

import os
from typing import Any

STRICT = bool(os.environ.get("CONVDV_STRICT_JOBS"))
_CONSTANTS = {
    **dict(groups=1, mode="cross", alpha=1.0, beta=0.0, bias=False, relu=False, split_k=1, split_k_mode="serial"),  # noqa: C408
    **dict(pool="avg", count_pad=True, vector="c", direction="forward", x_zero=0, w_zero=0, acc_bits=32),  # noqa: C408
    **dict(requant=None, scale=1.0, multiplier=1, shift=0, per_channel=False, out_zero=0, overflow="saturate"),  # noqa: C408
    **dict(clamp=None, rounding=None, ceil_mode=False, mask=True, x_scale=None, out_scale=None, a_zero=0),  # noqa: C408
    **dict(b_zero=0, a_scale=1.0, b_scale=1.0, left_shift=0, a_multiplier=1, a_shift=0, b_multiplier=1),  # noqa: C408
    **dict(b_shift=0, compare="exact"),  # noqa: C408
}
_CLASSES = {"is_conv": "ConvJob", "is_pool": "PoolJob", "is_add": "AddJob"}
_ONES = ("filter", "stride", "dilation")
_ZEROS = ("pad", "pad_end", "halo_in", "halo_out")
_LAYOUTS = ("layout", "filter_layout", "out_layout")
_OTHERS = ("k", "parts", "out_dtype", "dy_dtype", "w_dtype")
NAMES = set() if STRICT else {*_CONSTANTS, *_CLASSES, *_ONES, *_ZEROS, *_LAYOUTS, *_OTHERS}
in_use: Any = None


def neutral_value(job: Any, name: str) -> Any:
    from .tensors.layouts import Layout

    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in _CLASSES:
        return type(job).__name__ == _CLASSES[name]
    if name in _ONES or name in _ZEROS:
        return (int(name in _ONES),) * len(job.size)
    if name in _LAYOUTS:
        return job.get("layout", Layout.NCHW)
    return {"k": job.c, "parts": (range(job.c),)}.get(name, job.dtype)


def use_additions(additions: Any) -> None:
    global in_use
    in_use = None if STRICT else additions


def additions_in_use() -> Any:
    return in_use
