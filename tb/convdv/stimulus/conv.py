"""The keys of random convolutions."""

from typing import Any

from convdv_golden import DType, Layout, Op

from ..core.opt_in import takes_dgrad_bias
from .quantised import conv_keys, draw_rule, without_plain_scales
from .randomizer import Jobs, Keys, Randomizer
from .shared import scales, windows

CONVOLUTIONS = [Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD]
_LAYOUTS = [Layout.NCHW, Layout.NCHW, Layout.NCHW_VECT_C, Layout.NCHW_VECT_C, *Layout]


def conv_jobs(**constraints: Any) -> Jobs:
    """Random convolutions; by default 2-D, int8, forward and with one group.

    Give any job key a value or a list of choices. Besides those there are `dims` (2 or 3), `channels_per_group` and
    `filters_per_group`. The choices of a per-axis key hold for each axis.
    """
    return Jobs(_conv, {"op": Op.CONV_FPROP} | constraints)


def _conv(rand: Randomizer) -> Keys:
    op, dtype, groups = rand.key("op", Op.known()), rand.dtype("dtype", [DType.INT8]), rand.key("groups", [1])
    rule = draw_rule(rand, op, dtype)
    result_types = Op.CONV_FPROP.operation.result_types(dtype)
    out_dtype = dtype if rule else rand.plain("out_dtype").dtype("out_dtype", result_types)
    has_bias = op == Op.CONV_FPROP or (op == Op.CONV_DGRAD and takes_dgrad_bias(rand.limits))
    layout = rand.key("layout", _LAYOUTS)
    keys: Keys = {
        "op": op,
        "n": rand.key("n", [1, 1, 1, 2, 3, 5]),
        "c": _channels(rand, "c", "channels_per_group", groups),
        "k": _channels(rand, "k", "filters_per_group", groups),
        "groups": groups,
        **windows(rand, rand.key("dims", [2]), in_padding=True),
        "mode": rand.key("mode", ["cross", "cross", "conv"]),
        "dtype": dtype,
        "out_dtype": out_dtype,
        "layout": layout,
        "filter_layout": rand.key("filter_layout", [layout] if rand.chance(0.4) else _LAYOUTS),
        "out_layout": rand.key("out_layout", [layout] if rand.chance(0.4) else _LAYOUTS),
        **(
            {name: rand.key(name, []) for name in ("alpha", "beta") if name in rand.constraints}
            if rule
            else scales(rand, out_dtype, narrows=out_dtype.is_operand and not out_dtype.is_float)
        ),
        "bias": has_bias and rand.key("bias", [False, True]),
        "relu": rand.key("relu", [False, False, False, True]),
        "split_k": rand.key("split_k", [1]),
        "split_k_mode": rand.key(
            "split_k_mode", ["serial", "parallel"] if "split_k" in rand.constraints else ["serial"]
        ),
    }
    if op != Op.CONV_FPROP and dtype == DType.E4M3:
        keys["dy_dtype"] = rand.key("dy_dtype", [DType.E4M3, DType.E5M2])
    return without_plain_scales(keys | conv_keys(rand, op, dtype, rule))


def _channels(rand: Randomizer, name: str, per_group: str, groups: int) -> int:
    if per_group in rand.constraints or (groups > 1 and name not in rand.constraints):
        return groups * rand.key(per_group, [1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 12, 17])
    return rand.count(name)
