"""The stops of the tour of sizes that take a device's fast paths, which a job with one large key mostly passes by."""

from collections.abc import Iterator, Sequence
from random import Random

from convdv.device.base import Device
from convdv.device.values import Constraints, between

from .generator import choose_space
from .kinds import EXTENT_END
from .layers import as_in_a_network, forms_within
from .operation import support_of
from .sizing import is_affordable, most_cycles, usual_cycles
from .space import GROUPS, HEIGHT, WIDTH, C, K, N, Slot, Space
from .steps import at_step
from .tours import Stop, spaces_by_op

LAYERS = "layers"  # the names of the goals start with it
_FAST_PATHS = ("3x3", "1x1", "depthwise_3x3", "2x2_stride_2")
LARGE_SCALE = 4  # times the cycles of an ordinary job
_PAST_POWERS = (4100, 1030, 260, 70)  # each lies a little past a field's likely width
_WIDE: Constraints = {"k": range(4, EXTENT_END), "split_k": [1]}  # or a fast path may not pay


def layer_stops(device: Device) -> Iterator[Stop]:
    """Yield a stop for each usual layer of each operation."""
    rng = Random(0)
    for spaces in spaces_by_op(device):
        for name in support_of(spaces[0].op).layers:
            if form := _form_of(name, spaces, rng):
                usual = as_in_a_network(form, rng)
                is_usual = is_affordable(usual, form, LARGE_SCALE * usual_cycles(device))
                yield Stop(usual if is_usual else form, [f"{LAYERS}/{form.op},{name}"])


def large_layer_stops(device: Device) -> Iterator[Stop]:
    """Yield the commonest layers with each count large in turn."""
    rng = Random(0)
    for spaces in spaces_by_op(device):
        for name in _FAST_PATHS:
            counts = (GROUPS,) if name.startswith("depthwise") else (C, K)
            for slot in (N, *counts, HEIGHT, WIDTH):
                if (form := _form_of(name, spaces, rng)) and (large := _large_in(form.preferring(_WIDE), slot)):
                    yield Stop(large, [])


def _form_of(name: str, spaces: Sequence[Space], rng: Random) -> Space | None:
    """Return a part of one of the spaces that is the named layer, and that there is time for."""
    for space in (choose_space(spaces, {}, rng), *spaces):
        for form in forms_within(space, name):
            if is_affordable(form, space, most_cycles(space.device)):
                return form
    return None


def _large_in(form: Space, slot: Slot) -> Space | None:
    """Return the part of a layer's space in which one count is as large as there is time for."""
    if slot not in form.free_slots:
        return None
    numbers = form.numbers[slot]
    for value in dict.fromkeys(between(numbers, high=most)[-1] for most in _PAST_POWERS if most >= numbers[0]):
        part = at_step(form, slot, [value])
        if part and is_affordable(part, form, LARGE_SCALE * usual_cycles(form.device)):
            return part
    return None
