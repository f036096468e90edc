"""The steps of a range: its ends, each power of two with its neighbours, and the stretches between those."""

from convdv.device.values import Constraints, Numbers, between, only_on
from convdv_golden import Op

from .shapes import has_shape
from .space import AXES, Slot, Space

_BESIDE_POWERS = {0, *(sign * (2**power + offset) for sign in (1, -1) for power in range(17) for offset in (-1, 0, 1))}
_SPLIT_KEYS = {Op.CONV_FPROP: "channels_per_group", Op.CONV_DGRAD: "filters_per_group", Op.CONV_WGRAD: "n"}
_SPLIT_PART = 4  # the shortest part of a split sum
_SHORT_LIST = 16


def steps_of(numbers: Numbers) -> list[Numbers]:
    """Cut a range into its steps, in rising order. In a short list, each value is a step."""
    if len(numbers) <= _SHORT_LIST:
        return [[value] for value in dict.fromkeys(numbers)]
    marks = sorted({numbers[0], numbers[-1], *(mark for mark in _BESIDE_POWERS if numbers[0] < mark < numbers[-1])})
    steps = []
    for mark, following in zip(marks, [*marks[1:], marks[-1]], strict=True):
        steps += [between(numbers, mark, mark), between(numbers, mark + 1, following - 1)]
    return [step for step in steps if step]


def pinned(slot: Slot, values: Numbers) -> Constraints:
    """Return the constraints that give one slot one of these values."""
    if not slot.axis:
        return {slot.key: values}
    depth: Constraints = {"dims": [3]} if slot.axis == AXES[0] else {}
    return {slot.key: only_on(slot.axis, values), **depth}


def at_step(space: Space, slot: Slot, values: Numbers) -> Space | None:
    """Return the part of a space in which a slot has one of these values, and if possible has an effect."""
    part = space.within(pinned(slot, values))
    if part and not has_shape(part):  # a window that overhangs may be larger than the input
        part = part.within({"ceil_mode": [True]})
    if not (part and has_shape(part)):
        return None
    telling = part.within(_makes_it_tell(part, slot, values[-1]))
    return telling if telling and has_shape(telling) else part


def _makes_it_tell(space: Space, slot: Slot, value: int) -> Constraints:
    """A stride needs a second window, a dilation a second tap, and a split enough terms for its parts."""
    if slot.key == "stride":
        taps = space.numbers[Slot("filter", slot.axis)][0]
        return pinned(Slot("size", slot.axis), range(value + taps, 65_536))
    if slot.key == "dilation":
        return pinned(Slot("filter", slot.axis), range(2, 256))
    if slot.key == "split_k":
        return {_SPLIT_KEYS[space.op]: range(_SPLIT_PART * (value - 1) + 1, 65_536)}
    return {}
