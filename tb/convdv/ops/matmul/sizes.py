"""The sizes of random matrix products: corner cases, and those that real networks have."""

from random import Random

from convdv.stimulus.kinds import SEVERAL
from convdv.stimulus.operation import Layers
from convdv.stimulus.shapes import Shape, cycles_for
from convdv.stimulus.space import BATCH, K, M, N, Space
from convdv.stimulus.wishes import Draw, Form, pick, pick_count

_HEAD_WIDTHS = [16, 32, 64, 128]

LAYERS: Layers = {
    "fully_connected": [{"m": [1], "batch": [1]}],
    "projection": [{"m": SEVERAL, "batch": SEVERAL, "shared_w": [True]}, {"m": SEVERAL, "batch": [1]}],
    "attention_scores": [{"k": _HEAD_WIDTHS, "shared_w": [False], "x_transposed": [False], "w_transposed": [True]}],
    "attention_values": [{"n": _HEAD_WIDTHS, "shared_w": [False], "x_transposed": [False], "w_transposed": [False]}],
    "weight_gradient": [{"batch": [1], "x_transposed": [True], "w_transposed": [False]}],
}

_BATCHES = Draw([1, 1, 1, 2, 2, 3, 4], 12)
_REACH = 160
_LAYER_BATCHES = Draw([1, 1, 2, 4], 8)
_LAYER_SIDES = Draw([8, 16, 16, 24, 32, 32, 48, 64, 128], 64)
_TINY_SIDES = [1, 1, 1, 2]


def wishes(space: Space, form: Form, rng: Random) -> Shape:
    """Return random sizes for a product."""
    numbers = space.numbers
    if form == "layer":
        sides = {slot: pick(numbers[slot], _LAYER_SIDES, rng) for slot in (M, N, K)}
        return sides | {BATCH: pick(numbers[BATCH], _LAYER_BATCHES, rng)}
    sides = {slot: pick_count(space, slot, _REACH, rng) for slot in (M, N, K)}
    if form == "tiny":  # its sums stay random
        return sides | {slot: rng.choice(_TINY_SIDES) for slot in (BATCH, M, N)}
    return sides | {BATCH: pick(numbers[BATCH], _BATCHES, rng)}


def rough_cycles(shape: Shape) -> float:
    """Return a rough count of a product's cycles."""
    batch, m, n, k = (shape[slot] for slot in (BATCH, M, N, K))
    return cycles_for(elements=batch * (m * k + k * n + m * n), macs=batch * m * n * k)
