"""The steps of a range: its ends, each power of two with its neighbours, and the stretches between those."""

from convdv.device.values import Constraints, Numbers, between, only_on

from .kinds import EXTENT_END
from .operation import support_of
from .shapes import has_shape, shaped_part
from .space import DEPTH_AXIS, WINDOW_END, Slot, Space

_POWERS = [2**bits for bits in range(EXTENT_END.bit_length())]
_BESIDE_POWERS = {sign * (power + offset) for sign in (1, -1) for power in _POWERS for offset in (-1, 0, 1)}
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
    if slot.axis == DEPTH_AXIS:
        return {slot.key: only_on(slot.axis, values), "dims": [3]}
    return {slot.key: only_on(slot.axis, values)}


def at_step(space: Space, slot: Slot, values: Numbers) -> Space | None:
    """Return the part of a space in which a slot has one of these values, and if possible has an effect."""
    part = space.within(pinned(slot, values))
    if part and not has_shape(part):  # a window that overhangs may be larger than the input
        part = shaped_part(part, {"ceil_mode": [True]})
    if not part:
        return None
    return shaped_part(part, _needed_for_an_effect(part, slot, values[-1])) or part


def _needed_for_an_effect(space: Space, slot: Slot, value: int) -> Constraints:
    """Return what a value needs to show: a stride a second window, a dilation a second tap, a split enough terms."""
    if slot.key == "stride":
        taps = space.numbers[Slot("filter", slot.axis)][0]
        return pinned(Slot("size", slot.axis), range(value + taps, EXTENT_END))
    if slot.key == "dilation":
        return pinned(Slot("filter", slot.axis), range(2, WINDOW_END))
    if slot.key == "split_k":
        return {support_of(space.op).key_of_split(space.op): range(_SPLIT_PART * (value - 1) + 1, EXTENT_END)}
    return {}
