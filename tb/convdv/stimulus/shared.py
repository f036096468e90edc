"""Random windows and scales, which several operations have."""

from collections.abc import Collection
from dataclasses import replace

from convdv_golden import DType

from ..core.opt_in import takes_same
from .randomizer import Keys, Randomizer

FLOATS = [dtype for dtype in DType if dtype.is_float]
_LARGEST = 255  # of a window's keys


def windows(rand: Randomizer, dims: int, in_padding: bool) -> Keys:
    """With `in_padding`, a window may lie wholly in the padding."""
    shape = rand.one_of(["pointwise"] * 3 + ["one output"] + ["any"] * 20)
    extreme_axis = rand.one_of(range(dims)) if rand.chance(0.08) else None
    same, rand = _pads_same(rand)
    axes = [_axis(rand, shape, axis == extreme_axis, dims, in_padding, same) for axis in range(dims)]
    keys: Keys = {name: [axis[name] for axis in axes] for name in axes[0]}
    return {name: keys[name] for name in keys if name != "pad_end"} | {"pad": "same"} if same else keys


def _pads_same(rand: Randomizer) -> tuple[bool, Randomizer]:
    """Whether `pad` is "same", which holds for all axes or none, and a randomiser for the numbers if it is not."""
    wanted = rand.constraints.get("pad", (rand.limits or {}).get("pad"))
    choices = [wanted] if isinstance(wanted, str) else wanted
    if not takes_same({"pad": choices if isinstance(choices, Collection) else None}):
        return False, rand
    numbers = [value for value in choices if value != "same"]
    return not numbers or rand.chance(0.5), replace(rand, constraints={**rand.constraints, "pad": numbers})


def _axis(rand: Randomizer, shape: str, extreme: bool, dims: int, in_padding: bool, same: bool) -> dict[str, int]:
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
    if same:
        pad, pad_end = (span - 1) // 2, span // 2
    else:
        pad = rand.key("pad", pads)
        pad_end = rand.key("pad_end", [pad] if rand.chance(0.6) else [*pads, -1, -2, -min(span, _LARGEST)])
    outputs = [1] if shape == "one output" else [1, 2, 3, 4, 5]
    if shape != "one output" and dims == 2 and not extreme:
        outputs += [6, 7, 8, 9, *([15, 16, 17] if rand.chance(0.5) else ())]
    # Any remainder below the stride gives the same number of outputs.
    sizes = [max(1, (out - 1) * stride + span - pad - pad_end + rand.one_of(range(stride))) for out in outputs]
    extent = rand.key("size", sizes)
    return {"size": extent, "filter": size, "stride": stride, "dilation": dilation, "pad": pad, "pad_end": pad_end}


def scales(rand: Randomizer, out_dtype: DType, narrows: bool) -> Keys:
    """With `narrows`, sums of integer products go back to the width of one operand."""
    values: list[float]
    if not out_dtype.epilogue_type.is_float:
        anything = int(rand.rng.integers(-(2**31), 2**31))
        values = [1, -1, 2, 3, -7, anything, anything, 2**31 - 1, -(2**31)]
    else:
        anything_near_1 = float(rand.rng.normal())
        values = [1, -1, 0.5, 2, 1.5, anything_near_1, anything_near_1, anything_near_1]
    alphas = [1] * 5 + values * 2 + [0]
    if narrows and rand.chance(0.8):  # or nearly every result would saturate
        bits = out_dtype.number_format.bits
        alphas = [scale * 2.0 ** -rand.one_of(range(bits - 1, bits + 5)) for scale in values]
    return {"alpha": rand.key("alpha", alphas), "beta": rand.key("beta", values if rand.chance(0.4) else [0])}
