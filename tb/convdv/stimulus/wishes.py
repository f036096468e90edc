"""Random wishes for a job's sizes. They favour the corners, and leave no value of a range out."""

from collections.abc import Sequence
from random import Random
from typing import Literal, NamedTuple

from convdv.device.values import Numbers, between

from .kinds import around
from .shapes import Shape
from .space import (
    AXES,
    C_PER_GROUP,
    DEPTH,
    DEPTH_AXIS,
    DIMS,
    GROUPS,
    HEIGHT,
    K_PER_GROUP,
    SPLIT_K,
    WIDTH,
    C,
    K,
    N,
    Slot,
    Space,
)

Form = Literal["corner", "layer", "tiny"]
"""What a job's shape seeks: corner cases, a layer of a real network, or a result of a few elements."""


class Draw(NamedTuple):
    """Says how one size is drawn: often a usual value, and else any of the `reach` values nearest to 0."""

    usual: Sequence[int]  # a value that is repeated is likelier
    reach: int


# Shares of the draws of one number.
_USUAL_SHARE = 0.65
_NEGATIVE_SHARE = 0.3
_UNIFORM_SHARE = 0.6  # in the others, each octave is as likely as the next

# Corner cases.
_3D_SHARE = 0.25
_HALO_SHARE = 0.3
_PADDED_POINTWISE_SHARE = 0.2
_EVEN_PADDING_SHARE = 0.6
_USUAL_OUTPUTS_SHARE = 0.8
_IMAGES = Draw([1, 1, 1, 1, 2, 3], 8)
_GROUPS = Draw([1] * 16 + [2, 2, 3, 4, 5, 8], 8)
_PER_GROUP = Draw([1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 12, 17], 16)
_SPLITS = Draw([1] * 12 + [2, 2, 3, 4, 7, 64], 3)
_HALOS = Draw([0, 1, 2], 6)
_STRIDES = Draw([1, 1, 1, 1, 2, 2, 3], 5)
_POINTWISE_STRIDES = Draw([1, 1, 1, 2], 2)
_DILATIONS = Draw([1] * 9 + [2], 3)
_TAPS_BY_DIMS = {2: Draw([1, 2, 3, 3], 11), 3: Draw([1, 2, 3, 3], 3)}
_OUTPUTS_BY_DIMS = {2: [*range(1, 10), 15, 16, 17], 3: [1, 2, 3, 4, 5]}  # along one axis
_WINDOW_STYLES = ["pointwise"] * 3 + ["one output"] + ["any"] * 20
_FEW = range(2, 8)
_CHANNEL_REACH = 160
_SIDE_REACH = 64
_SHORT_SIDE_REACH = 6
_DEPTH_REACH = 4
_3D_PAD_REACH = 2
_PAD_END_REACH = 4

# Layers of real networks.
_SQUARE_SHARE = 0.6
_LAYER_IMAGES = Draw([1, 1, 1, 2], 4)
_LAYER_CHANNELS = Draw([8, 16, 16, 24, 32, 64], 16)
_LAYER_WIDTHS = Draw([4, 7, 8, 14, 16, 28, 32, 56], 64)
_LAYER_HEIGHTS = Draw([], 32)
_LAYER_DEPTHS = (2, 6)  # the least and the most

# Tiny results.
_TINY_CHANNELS = [1, 1, 1, 2]
_SPLIT_SUM_TERMS = (5, 12)  # the least and the most; a shorter sum would stay in one part


def image_wishes(space: Space, form: Form, rng: Random, summed: Slot | None = None) -> Shape:
    """Return wishes for a job on a tensor [N, C, *size]. `summed` is the count that its sums run over, if any."""
    if form == "layer":
        return _layer_wishes(space, rng)
    wishes = _corner_wishes(space, rng)
    return _tiny_wishes(wishes, summed, rng) if form == "tiny" else wishes


def pick(numbers: Numbers, draw: Draw, rng: Random) -> int:
    """Return one of the numbers, as `draw` says."""
    if isinstance(numbers, list):  # a list is short, and a value that it repeats is meant to be likelier
        return int(rng.choice(numbers))
    offered = [value for value in draw.usual if value in numbers]
    if offered and rng.random() < _USUAL_SHARE:
        return rng.choice(offered)
    negatives = between(numbers, high=-1)[::-1]
    others = between(numbers, low=0)
    side = negatives if negatives and (not others or rng.random() < _NEGATIVE_SHARE) else others
    count = min(len(side), draw.reach)
    if rng.random() < _UNIFORM_SHARE:
        return side[rng.randrange(count)]
    return side[int((count + 1) ** rng.random()) - 1]


def pick_count(space: Space, slot: Slot, reach: int, rng: Random) -> int:
    """Return 1, a few, a number beside one of the device's widths, or any of the first `reach`."""
    widths = space.device.edges
    beside_a_width = around(*widths, 2 * max(widths))
    usual = rng.choice([[1], _FEW, beside_a_width, beside_a_width])
    return pick(space.numbers[slot], Draw([value for value in usual if value <= reach], reach), rng)


def _corner_wishes(space: Space, rng: Random) -> Shape:
    """Return wishes that seek out the corners: tails, odd windows, uneven padding and cropping."""
    numbers = space.numbers
    dims = 3 if rng.random() < _3D_SHARE and 3 in numbers[DIMS] else numbers[DIMS][0]
    wishes = {DIMS: dims, N: pick(numbers[N], _IMAGES, rng)}
    wishes |= _channels(space, rng)
    if SPLIT_K in numbers:
        wishes[SPLIT_K] = pick(numbers[SPLIT_K], _SPLITS, rng)
    style = rng.choice(_WINDOW_STYLES)
    has_halos = rng.random() < _HALO_SHARE
    for axis in AXES[-dims:]:
        if Slot("filter", axis) in numbers:
            wishes |= _window(space, axis, dims, style, rng)
        else:
            size = Slot("size", axis)
            wishes[size] = pick_count(space, size, _DEPTH_REACH if axis == DEPTH_AXIS else _SIDE_REACH, rng)
        for slot in (Slot("halo_in", axis), Slot("halo_out", axis)):
            if has_halos and slot in numbers:
                wishes[slot] = pick(numbers[slot], _HALOS, rng)
    return wishes


def _tiny_wishes(corners: Shape, summed: Slot | None, rng: Random) -> Shape:
    """Return wishes for a result of one or a few elements, whose first beat is also its last. Its sums stay random."""
    wishes = {slot: value for slot, value in corners.items() if slot in (DIMS, SPLIT_K, summed)}
    if summed and wishes.get(SPLIT_K, 1) > 1:
        wishes[summed] = max(wishes[summed], rng.randint(*_SPLIT_SUM_TERMS))
    return {slot: rng.choice(_TINY_CHANNELS) for slot in (C, K)} | wishes


def _layer_wishes(space: Space, rng: Random) -> Shape:
    """Return wishes for a layer of a real network. Its space fixes the window, so these give the plane and channels."""
    numbers = space.numbers
    wishes = {N: pick(numbers[N], _LAYER_IMAGES, rng)}
    for slot in (GROUPS, C, K):
        if slot in numbers:
            wishes[slot] = pick(numbers[slot], _LAYER_CHANNELS, rng)
    wishes[WIDTH] = pick(numbers[WIDTH], _LAYER_WIDTHS, rng)
    wishes[HEIGHT] = wishes[WIDTH] if rng.random() < _SQUARE_SHARE else pick(numbers[HEIGHT], _LAYER_HEIGHTS, rng)
    wishes[DEPTH] = rng.randint(*_LAYER_DEPTHS)
    return wishes


def _channels(space: Space, rng: Random) -> Shape:
    numbers = space.numbers
    wishes = {slot: pick_count(space, slot, _CHANNEL_REACH, rng) for slot in (C, K) if slot in numbers}
    if GROUPS not in numbers:
        return wishes
    if numbers[C_PER_GROUP][0] == numbers[C_PER_GROUP][-1]:  # the groups are what gives the channels
        groups = pick_count(space, GROUPS, _CHANNEL_REACH, rng)
    else:
        groups = pick(numbers[GROUPS], _GROUPS, rng)
    for whole, part in ((C, C_PER_GROUP), (K, K_PER_GROUP)):
        is_listed = isinstance(numbers[part], list)
        if is_listed or (groups > 1 and isinstance(numbers[whole], range)):
            wishes[whole] = groups * pick(numbers[part], _PER_GROUP, rng)
    return wishes | {GROUPS: groups}


def _window(space: Space, axis: int, dims: int, style: str, rng: Random) -> Shape:
    """Return wishes for the window along one axis, and for an input that gives a usual number of outputs."""
    wishes: Shape = {}

    def wish(key: str, draw: Draw) -> int:
        slot = Slot(key, axis)
        wishes[slot] = pick(space.numbers[slot], draw, rng)
        return wishes[slot]

    if style == "pointwise":
        stride = wish("stride", _POINTWISE_STRIDES)
        span = 1
    else:
        stride = wish("stride", _STRIDES)
        taps = wish("filter", _TAPS_BY_DIMS[dims])
        span = (taps - 1) * wish("dilation", _DILATIONS) + 1

    pads = [0, 0, 0, span // 2, span // 2, span // 2, span - 1, min(1, span - 1)]
    if not space.windows_hold_input:
        pads += [span, span + 2]
    pad = 0
    if style != "pointwise" or rng.random() < _PADDED_POINTWISE_SHARE:
        pad = wish("pad", Draw(pads, 2 * span + 8 if dims == 2 else _3D_PAD_REACH))
    end = pad
    if (end_slot := Slot("pad_end", axis)) in space.numbers:
        if rng.random() < _EVEN_PADDING_SHARE and pad in space.numbers[end_slot]:
            wishes[end_slot] = pad
        else:
            end = wish("pad_end", Draw([*pads, -1, -2, -span], _PAD_END_REACH))

    outputs = [1] if style == "one output" else _OUTPUTS_BY_DIMS[dims]
    # Any remainder below the stride gives the same number of outputs.
    sizes = [(count - 1) * stride + span - pad - end + rng.randrange(stride) for count in outputs]
    reach = _SIDE_REACH if dims == 2 and style != "one output" else _SHORT_SIDE_REACH
    wish("size", Draw(sizes if rng.random() < _USUAL_OUTPUTS_SHARE else [], reach))
    return wishes
