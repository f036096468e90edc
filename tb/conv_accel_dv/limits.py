"""States the jobs that conv_accel takes: every float and int8 job, and the quantised ones of 8 bits that saturate."""

from typing import Any


def _any(*keys: str) -> dict[str, Any]:
    """Return limits that allow every value of these keys."""
    return dict.fromkeys(keys)


NARROW_FLOATS = ["e4m3", "e5m2", "float16", "bfloat16"]
FLOATS = [*NARROW_FLOATS, "float32"]
BYTES = ["int8", "uint8"]
_RULES = ["float", "floor", "toward_zero", "half_up", "half_away", "half_even", "double"]

_TENSORS = _any("dims", "layout", "out_layout")
_WINDOW = _TENSORS | _any("stride", "dilation", "pad", "pad_end")
_CONV = _WINDOW | _any("groups", "mode", "filter_layout", "bias", "relu", "split_k", "split_k_mode")
_BLEND = _any("out_dtype", "alpha", "beta")
_INTEGERS = {"dtype": BYTES, "w_dtype": BYTES, **_any("x_zero", "w_zero")}
_INTEGER_CONV = {**_CONV, "op": ["conv_fprop", "conv_dgrad"], **_INTEGERS}
_MATMUL = {"op": ["matmul"]} | _any("batch", "shared_w", "x_transposed", "w_transposed", "bias", "relu")
_REQUANT = {"out_dtype": BYTES} | _any("per_channel", "scale", "multiplier", "shift", "out_zero", "clamp")

LIMITS = [
    {"op": ["conv_fprop", "conv_dgrad", "conv_wgrad"], "dtype": FLOATS, **_any("dy_dtype"), **_CONV, **_BLEND},
    {"op": ["conv_wgrad"], "dtype": ["int8"], **_CONV, **_BLEND},
    {**_INTEGER_CONV, **_BLEND},
    {**_INTEGER_CONV, "requant": _RULES, **_REQUANT},
    {
        "op": ["pool_fwd", "pool_bwd"],
        "dtype": [*BYTES, *FLOATS],
        **_WINDOW,
        **_any("count_pad", "ceil_mode", "halo_in", "halo_out"),
        **_REQUANT,
        **_any("mask", "rounding", "requant", "x_zero", "x_scale", "out_scale"),
    },
    {"op": ["transpose"], "dtype": ["int8", *NARROW_FLOATS], **_any("vector", "direction", "alpha", "beta")},
    {
        "op": ["add"],
        "dtype": [*BYTES, *FLOATS],
        **_TENSORS,
        **_any("a_zero", "a_scale", "a_multiplier", "a_shift"),
        **_any("b_zero", "b_scale", "b_multiplier", "b_shift"),
        **_any("relu", "requant", "left_shift", "multiplier", "shift", "out_zero", "clamp"),
    },
    {**_MATMUL, "dtype": FLOATS, **_BLEND},
    {**_MATMUL, **_INTEGERS, **_BLEND},
    {**_MATMUL, **_INTEGERS, "requant": _RULES, **_REQUANT},
]
