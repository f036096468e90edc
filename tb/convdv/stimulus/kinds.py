"""The keys of random convolutions, poolings and transposes."""

from typing import Any

from convdv_golden import DType, Layout, Op

from .randomizer import Jobs, Keys, Randomizer

FLOATS = [DType.E4M3, DType.E5M2, DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32]
CONVOLUTIONS = [Op.CONV_FPROP, Op.CONV_DGRAD, Op.CONV_WGRAD]
_LAYOUTS = [Layout.NCHW, Layout.NCHW, Layout.NCHW_VECT_C, Layout.NCHW_VECT_C, *Layout]
_LARGEST = 255  # of a window's keys


def conv_jobs(**constraints: Any) -> Jobs:
    """Random convolutions; by default 2-D, int8, forward and with one group.

    Give any job key a value or a list of choices. Besides those there are `dims` (2 or 3), `channels_per_group` and
    `filters_per_group`. The choices of a per-axis key hold for each axis.
    """
    return Jobs(_conv, {"op": Op.CONV_FPROP} | constraints)


def pool_jobs(**constraints: Any) -> Jobs:
    """Random poolings, forward unless `op` says otherwise. The keys are as for `conv_jobs`."""
    return Jobs(_pool, {"op": Op.POOL_FWD} | constraints)


def transpose_jobs(**constraints: Any) -> Jobs:
    """Random runs of the transposer. The keys are as for `conv_jobs`."""
    return Jobs(_transpose, {"op": Op.TRANSPOSE} | constraints)


def _conv(rand: Randomizer) -> Keys:
    op, dtype, groups = rand.key("op", list(Op)), rand.key("dtype", [DType.INT8]), rand.key("groups", [1])
    out_dtype = rand.key("out_dtype", [DType.INT32, DType.INT8, DType.FLOAT32] if dtype == DType.INT8 else FLOATS)
    layout = rand.key("layout", _LAYOUTS)
    keys: Keys = {
        "op": op,
        "n": rand.key("n", [1, 1, 1, 2, 3, 5]),
        "c": _channels(rand, "c", "channels_per_group", groups),
        "k": _channels(rand, "k", "filters_per_group", groups),
        "groups": groups,
        **_windows(rand, rand.key("dims", [2]), in_padding=True),
        "mode": rand.key("mode", ["cross", "cross", "conv"]),
        "dtype": dtype,
        "out_dtype": out_dtype,
        "layout": layout,
        "filter_layout": rand.key("filter_layout", [layout] if rand.chance(0.4) else _LAYOUTS),
        "out_layout": rand.key("out_layout", [layout] if rand.chance(0.4) else _LAYOUTS),
        **_scales(rand, out_dtype, to_int8=dtype == out_dtype == DType.INT8),
        "bias": op == Op.CONV_FPROP and rand.key("bias", [False, True]),
        "relu": rand.key("relu", [False, False, False, True]),
        "split_k": rand.key("split_k", [1]),
        "split_k_mode": rand.key(
            "split_k_mode", ["serial", "parallel"] if "split_k" in rand.constraints else ["serial"]
        ),
    }
    if op != Op.CONV_FPROP and dtype == DType.E4M3:
        keys["dy_dtype"] = rand.key("dy_dtype", [DType.E4M3, DType.E5M2])
    return keys


def _channels(rand: Randomizer, name: str, per_group: str, groups: int) -> int:
    if per_group in rand.constraints or (groups > 1 and name not in rand.constraints):
        return groups * rand.key(per_group, [1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 12, 17])
    return rand.count(name)


def _pool(rand: Randomizer) -> Keys:
    op, dims, layout = rand.key("op", list(Op)), rand.key("dims", [2, 2, 3]), rand.key("layout", list(Layout))
    types = [*FLOATS, DType.BFLOAT16, DType.BFLOAT16, *[DType.INT8] * (2 if op == Op.POOL_FWD else 0)]
    halos = [0, 1, 2] if rand.chance(0.3) else [0]
    return {
        "op": op,
        "pool": rand.key("pool", ["max", "avg"]),
        "n": rand.key("n", [1, 1, 2, 3]),
        "c": rand.count("c"),
        **_windows(rand, dims, in_padding=False),
        "count_pad": rand.key("count_pad", [True, False]),
        "halo_in": [rand.key("halo_in", halos) for _ in range(dims)],
        "halo_out": [rand.key("halo_out", halos) for _ in range(dims)],
        "dtype": rand.key("dtype", types),
        "layout": layout,
        "out_layout": rand.key("out_layout", [layout] if rand.chance(0.5) else list(Layout)),
    }


def _transpose(rand: Randomizer) -> Keys:
    dtype = rand.key("dtype", [DType.INT8, DType.INT8, *FLOATS[:-1]])
    blends = rand.chance(0.5) or "alpha" in rand.constraints or "beta" in rand.constraints
    return {
        "op": rand.key("op", list(Op)),
        "n": rand.key("n", [1, 1, 2, 3, 4, 5, 8, 9]),
        "c": rand.count("c"),
        "size": [rand.count("size"), rand.count("size")],
        "dtype": dtype,
        "vector": rand.key("vector", ["c", "n"]),
        "direction": rand.key("direction", ["forward", "backward"]),
        **(_scales(rand, dtype, to_int8=False) if blends else {}),
    }


def _windows(rand: Randomizer, dims: int, in_padding: bool) -> Keys:
    """With `in_padding`, a window may lie wholly in the padding."""
    shape = rand.one_of(["pointwise"] * 3 + ["one output"] + ["any"] * 20)
    extreme_axis = rand.one_of(range(dims)) if rand.chance(0.08) else None
    axes = [_axis(rand, shape, axis == extreme_axis, dims, in_padding) for axis in range(dims)]
    return {name: [axis[name] for axis in axes] for name in axes[0]}


def _axis(rand: Randomizer, shape: str, extreme: bool, dims: int, in_padding: bool) -> dict[str, int]:
    taps, strides, dilations = [1, 2, 3, 3, 3, *[4, 5, 7][: 3 * (dims == 2)]], [1, 1, 1, 2, 2, 3, 5], [1, 1, 1, 1, 2, 3]
    pointwise = shape == "pointwise"
    far = [17, 64, 129, _LARGEST]
    if pointwise:
        taps, strides = [1], [1, 1, 1, 2]
    elif extreme:
        rand.one_of([taps, strides, dilations])[:] = far
    size, stride, dilation = rand.key("filter", taps), rand.key("stride", strides), rand.key("dilation", dilations)
    span = (size - 1) * dilation + 1
    pads = [0, 0, 0, span // 2, span // 2, span // 2, span - 1, min(1, span - 1)]
    if in_padding:
        pads += [span, span + 2, *(far if extreme else ())]
    pads = [0] if pointwise and rand.chance(0.8) else [min(pad, _LARGEST) for pad in pads]
    pad = rand.key("pad", pads)
    pad_end = rand.key("pad_end", [pad] if rand.chance(0.6) else [*pads, -1, -2, -min(span, _LARGEST)])
    outputs = [1] if shape == "one output" else [1, 2, 3, 4, 5]
    if shape != "one output" and dims == 2 and not extreme:
        outputs += [6, 7, 8, 9, *([15, 16, 17] if rand.chance(0.5) else ())]
    # Any remainder below the stride gives the same number of outputs.
    sizes = [max(1, (out - 1) * stride + span - pad - pad_end + rand.one_of(range(stride))) for out in outputs]
    extent = rand.key("size", sizes)
    return {"size": extent, "filter": size, "stride": stride, "dilation": dilation, "pad": pad, "pad_end": pad_end}


def _scales(rand: Randomizer, out_dtype: DType, to_int8: bool) -> Keys:
    scales: list[float]
    if out_dtype == DType.INT32:
        anything = int(rand.rng.integers(-(2**31), 2**31))
        scales = [1, -1, 2, 3, -7, anything, anything, 2**31 - 1, -(2**31)]
    else:
        anything_near_1 = float(rand.rng.normal())
        scales = [1, -1, 0.5, 2, 1.5, anything_near_1, anything_near_1, anything_near_1]
    alphas = [1] * 5 + scales * 2 + [0]
    if to_int8 and rand.chance(0.8):  # or nearly every result would saturate
        alphas = [scale * 2.0 ** -rand.one_of(range(7, 13)) for scale in scales]
    return {"alpha": rand.key("alpha", alphas), "beta": rand.key("beta", scales if rand.chance(0.4) else [0])}
