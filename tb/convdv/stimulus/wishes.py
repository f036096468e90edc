"""Random wishes for a job's sizes. They favour the corners, and leave no value of a range out."""

from collections.abc import Sequence
from random import Random

from convdv.device.values import Numbers, between
from convdv_golden import Op

from .kinds import POOLINGS, around
from .shapes import C_PER_GROUP, GROUPS, K_PER_GROUP, SPLIT_K, C, K, N, Shape
from .space import AXES, DIMS, Slot, Space

_USUAL_SHARE = 0.65  # of the draws, which take one of a key's usual values if the space has any
_PER_GROUP = [1, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 12, 17]
_OUTPUTS = {2: [*range(1, 10), 15, 16, 17], 3: [1, 2, 3, 4, 5]}  # along one axis, by the number of axes
_WINDOW_STYLES = ["pointwise"] * 3 + ["one output"] + ["any"] * 20


def pick(numbers: Numbers, usual: Sequence[int], reach: int, rng: Random) -> int:
    """Return one of the numbers: often a usual one, and else any of the `reach` that lie nearest to 0."""
    if isinstance(numbers, list):  # a list is short, and a value that it repeats is meant to be likelier
        return int(rng.choice(numbers))
    offered = [value for value in usual if value in numbers]
    if offered and rng.random() < _USUAL_SHARE:
        return rng.choice(offered)
    negative, others = between(numbers, high=-1)[::-1], between(numbers, low=0)
    side = negative if negative and (not others or rng.random() < 0.3) else others
    count = min(len(side), reach)
    is_even = rng.random() < 0.6  # or each octave is as likely as the next
    return side[rng.randrange(count) if is_even else int((count + 1) ** rng.random()) - 1]


def corner_wishes(space: Space, rng: Random) -> Shape:
    """Return wishes that seek out the corners: tails, odd windows, uneven padding and cropping."""
    numbers = space.numbers
    dims = 3 if rng.random() < 0.25 and 3 in numbers[DIMS] else numbers[DIMS][0]
    wishes = {DIMS: dims, N: pick(numbers[N], [1, 1, 1, 1, 2, 3], 8, rng)} | _channels(space, rng)
    if SPLIT_K in numbers:
        wishes[SPLIT_K] = pick(numbers[SPLIT_K], [1] * 12 + [2, 2, 3, 4, 7, 64], 3, rng)
    style, has_halos = rng.choice(_WINDOW_STYLES), rng.random() < 0.3
    for axis in AXES[-dims:]:
        if Slot("filter", axis) in numbers:
            wishes |= _window(space, axis, dims, style, rng)
        else:
            wishes[Slot("size", axis)] = _count(space, Slot("size", axis), 4 if axis == AXES[0] else 64, rng)
        for slot in (Slot("halo_in", axis), Slot("halo_out", axis)):
            if has_halos and slot in numbers:
                wishes[slot] = pick(numbers[slot], [0, 1, 2], 6, rng)
    return wishes


def tiny_wishes(space: Space, rng: Random) -> Shape:
    """Return wishes for a result of one or a few elements, whose first beat is also its last. Its sums stay random."""
    summed = {Op.CONV_FPROP: (C,), Op.CONV_DGRAD: (K,), Op.CONV_WGRAD: (N,)}.get(space.op, ())
    kept = (DIMS, SPLIT_K, *summed)
    wishes = {slot: value for slot, value in corner_wishes(space, rng).items() if slot in kept}
    if wishes.get(SPLIT_K, 1) > 1:  # a shorter sum would stay in one part
        wishes |= {slot: max(wishes[slot], rng.randint(5, 12)) for slot in summed}
    return {slot: rng.choice([1, 1, 1, 2]) for slot in (C, K)} | wishes


def layer_wishes(space: Space, rng: Random) -> Shape:
    """Return wishes for a layer of a real network. Its space fixes the window, so these give the plane and channels."""
    numbers = space.numbers
    wishes = {N: pick(numbers[N], [1, 1, 1, 2], 4, rng)}
    for slot in (GROUPS, C, K):
        if slot in numbers:
            wishes[slot] = pick(numbers[slot], [8, 16, 16, 24, 32, 64], 16, rng)
    width = pick(numbers[Slot("size", -1)], [4, 7, 8, 14, 16, 28, 32, 56], 64, rng)
    height = width if rng.random() < 0.6 else pick(numbers[Slot("size", -2)], [], 32, rng)
    return wishes | {Slot("size", -1): width, Slot("size", -2): height, Slot("size", -3): rng.randint(2, 6)}


def _count(space: Space, slot: Slot, reach: int, rng: Random) -> int:
    """Return 1, a few, a number beside one of the device's widths, or any."""
    widths = space.device.edges
    beside_a_width = around(*widths, 2 * max(widths))
    usual = rng.choice([[1], range(2, 8), beside_a_width, beside_a_width])
    return pick(space.numbers[slot], [value for value in usual if value <= reach], reach, rng)


def _channels(space: Space, rng: Random) -> Shape:
    numbers = space.numbers
    wishes = {slot: _count(space, slot, 160, rng) for slot in (C, K) if slot in numbers}
    if GROUPS not in numbers:
        return wishes
    if numbers[C_PER_GROUP][0] == numbers[C_PER_GROUP][-1]:  # the groups are what gives the channels
        groups = _count(space, GROUPS, 160, rng)
    else:
        groups = pick(numbers[GROUPS], [1] * 16 + [2, 2, 3, 4, 5, 8], 8, rng)
    for whole, part in ((C, C_PER_GROUP), (K, K_PER_GROUP)):
        is_listed = isinstance(numbers[part], list)
        if is_listed or (groups > 1 and isinstance(numbers[whole], range)):
            wishes[whole] = groups * pick(numbers[part], _PER_GROUP, 16, rng)
    return wishes | {GROUPS: groups}


def _window(space: Space, axis: int, dims: int, style: str, rng: Random) -> Shape:
    wishes: Shape = {}

    def wish(key: str, usual: Sequence[int], reach: int) -> int:
        slot = Slot(key, axis)
        wishes[slot] = pick(space.numbers[slot], usual, reach, rng)
        return wishes[slot]

    if style == "pointwise":
        stride, span = wish("stride", [1, 1, 1, 2], 2), 1
    else:
        stride = wish("stride", [1, 1, 1, 1, 2, 2, 3], 5)
        span = (wish("filter", [1, 2, 3, 3], 11 if dims == 2 else 3) - 1) * wish("dilation", [1] * 9 + [2], 3) + 1
    pads = [0, 0, 0, span // 2, span // 2, span // 2, span - 1, min(1, span - 1)]
    if space.op not in POOLINGS:  # a convolution's window may lie wholly in the padding
        pads += [span, span + 2]
    is_padded = style != "pointwise" or rng.random() < 0.2
    pad = end = wish("pad", pads, 2 * span + 8 if dims == 2 else 2) if is_padded else 0
    if Slot("pad_end", axis) in space.numbers:
        is_even = rng.random() < 0.6 and pad in space.numbers[Slot("pad_end", axis)]
        end = wishes[Slot("pad_end", axis)] = pad if is_even else wish("pad_end", [*pads, -1, -2, -span], 4)
    outputs = [1] if style == "one output" else _OUTPUTS[dims]
    # Any remainder below the stride gives the same number of outputs.
    sizes = [(count - 1) * stride + span - pad - end + rng.randrange(stride) for count in outputs]
    wish("size", sizes if rng.random() < 0.8 else [], 64 if dims == 2 and style != "one output" else 6)
    return wishes
