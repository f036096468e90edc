"""Draws a random job of a kind for a device."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any, Literal

from convdv.core.errors import SetupError
from convdv.device.base import Device, limits_of
from convdv.device.limits import NO_LIMITS, SAME, listed
from convdv.device.values import Constraints, between, in_words
from convdv_golden import Job, Op

from .kinds import CONVOLUTIONS, Jobs
from .layers import as_a_layer
from .search import taken_near, why_none, witness
from .shapes import C, K, has_shape
from .sizing import (
    FASTEST_DEVICE,
    cycles_of,
    fitted,
    most_cycles,
    roughly_fitted,
    smallest_like,
    stretched,
    usual_cycles,
)
from .sketch import Sketch, sketch_in
from .space import Slot, Space, spaces_of
from .steps import at_step, pinned, steps_of
from .wishes import corner_wishes, layer_wishes, tiny_wishes

Form = Literal["corner", "layer", "tiny"]
Extent = Literal["small", "one large key", "buffers", "long sums", "short sums"]

_WISHES = {"corner": corner_wishes, "layer": layer_wishes, "tiny": tiny_wishes}
_FRESH_TRIES = 4
_LARGE_SCALE = 6  # for the smallest job that has the large key
_LONG_SUM_SCALE = 4
_STRETCH_TRIES = 6
_USUAL_RULES = ("float", "float", "double")  # those of onnxruntime and TFLite come more often
_SUMMED_AND_KEPT = {Op.CONV_FPROP: ("channels_per_group", "k"), Op.CONV_DGRAD: ("filters_per_group", "c")}
_CHOICE_ORDER = ("op", "dtype", "pool", "requant", "rounding")


class NoJobError(SetupError):
    """The device takes no job of a kind."""


def draw_job(
    kind: Jobs, rng: Random, device: Device, form: Form = "corner", extent: Extent = "small", scale: float = 1
) -> Job:
    """Return a random job that the device takes. Raises NoJobError, for every seed alike, if there is none.

    `form` and `extent` are followed as far as the kind and the device allow. `scale` multiplies the job's cycles.
    """
    spaces = usable_spaces(kind, device)
    if not witness(space := choose_space(spaces, kind.constraints, rng)):
        space = choose_space(list(filter(witness, spaces)), kind.constraints, rng)
    budget = scale * usual_cycles(device)
    large, long = _LARGE_SCALE * budget, _LONG_SUM_SCALE * budget
    layer = as_a_layer(space, rng) if form == "layer" else None
    if layer and is_affordable(layer, space, large):
        space = layer
    elif form == "layer":
        form = "corner"
    if extent == "one large key":
        space = _with_a_large_key(space, large, rng)
    elif extent == "long sums":
        space = _with_long_sums(space, long)
    elif extent == "short sums":
        space = _with_short_sums(space, rng)
    sketch = draw_sketch(space, form, budget, rng)
    for _ in range(_STRETCH_TRIES if extent == "buffers" and device.estimate(sketch.job).fill else 0):
        if device.estimate(sketch.job).fill > 1:
            break
        if grown := stretched(sketch, rng):
            return grown.job
        sketch = draw_sketch(space, form, budget, rng)
    return sketch.job


def draw_sketch(space: Space, form: Form, budget: float, rng: Random) -> Sketch:
    """Return a random sketch of a space that has a witness, in about `budget` cycles if its sizes allow."""
    for _ in range(_FRESH_TRIES):
        wishes = _WISHES[form](space, rng)
        sketch = roughly_fitted(sketch_in(space, wishes, rng), budget, rng)
        if not sketch.refusal:
            return fitted(sketch, budget, rng)
    taken = taken_near(sketch, rng)
    assert taken, sketch.refusal
    return fitted(taken, budget, rng)


def is_affordable(part: Space, whole: Space, cycles: float, leeway: float = 4) -> bool:
    """Return whether a part of a space has a job of so many cycles, or `leeway` times those of the whole's."""
    if not (smallest := witness(whole)):
        return False
    if Sketch(part, {}, {}).work > max(4 * leeway * smallest.work, FASTEST_DEVICE * cycles):
        return False  # which spares the search, and the device's estimate
    if not (small := witness(part)):
        return False
    needed = cycles_of(smallest_like(small) if small.wishes else small)
    return needed <= min(cycles, most_cycles(part.device)) or needed <= leeway * cycles_of(smallest)


def usable_spaces(kind: Jobs, device: Device) -> list[Space]:
    """Return the spaces of a kind, at least one of which has a witness. Raises NoJobError if none has."""
    spaces, required = _spaces_of_kind(kind, device)
    if not spaces:
        raise NoJobError(_why_no_job(kind, device, required))
    return spaces


def has_jobs(kind: Jobs, device: Device) -> bool:
    """Return whether the device takes any job of a kind."""
    return bool(_spaces_of_kind(kind, device)[0])


@lru_cache(maxsize=256)
def _spaces_of_kind(kind: Jobs, device: Device) -> tuple[list[Space], list[Space]]:
    """Return the spaces to draw from, and all that meet the kind's constraints, with or without a witness."""
    spaces: list[Space] = []
    required: list[Space] = []
    for op in dict.fromkeys(kind.ops):
        own = _within(_with_paddings(spaces_of(device, op), kind.constraints), kind.constraints)
        preferred = own
        for key, values in kind.preferences.items():
            preferred = list(filter(has_shape, _within(preferred, {key: values}))) or preferred
        spaces += next((some for some in (preferred, own) if any(map(witness, some))), [])
        required += own
    return spaces, required


def _within(spaces: Sequence[Space], constraints: Constraints) -> list[Space]:
    return [part for space in spaces if (part := space.within(constraints))]


def _with_paddings(spaces: Sequence[Space], constraints: Constraints) -> Sequence[Space]:
    """A test may ask for "same" where the limits have only numbers, some of which are that padding."""
    if SAME not in listed(constraints, "pad"):
        return spaces
    others = (space.with_same_padding() for space in spaces if SAME not in listed(space.limit, "pad"))
    return [*spaces, *filter(None, others)]


def _why_no_job(kind: Jobs, device: Device, required: Sequence[Space]) -> str:
    if not limits_of(device):
        return NO_LIMITS
    if required:
        return f"no job was found that the device takes; the smallest is refused because {why_none(required[0])}"
    spaces = [space for op in kind.ops for space in spaces_of(device, op)]
    if not spaces and any(op in listed(limit, "op") for op in kind.ops for limit in limits_of(device)):
        return f"no job of {in_words(kind.ops)} lies within the device's limits, whose keys contradict each other"
    for key, values in kind.constraints.items():
        if not (spaces := _within(spaces, {key: values})):
            return f"{key}: the test wants {in_words(values)}, which the device does not take"
    return "the test's constraints contradict each other"


def choose_space(spaces: Sequence[Space], constraints: Constraints, rng: Random) -> Space:
    """Choose the operation, then the type, and so on, so that one with many variants does not crowd out the others."""
    for key in _CHOICE_ORDER:
        offered = list(dict.fromkeys(space.only(key) for space in spaces))
        value = rng.choice([value for value in listed(constraints, key) if value in offered] or _balanced(key, offered))
        spaces = [space for space in spaces if space.only(key) == value]
    return rng.choice(spaces)


def _balanced(key: str, values: list[Any]) -> list[Any]:
    """Repeat values so that integers come as often as floats, and jobs without a rule as often as those with one."""
    if key == "dtype":
        first = [dtype for dtype in values if not dtype.is_float]
    else:
        first = [value for value in values if value is None]
    second = [value for value in values if value not in first]
    second += [rule for rule in _USUAL_RULES if rule in second]
    return first * len(second) + second * len(first) or values


def _with_a_large_key(space: Space, cycles: float, rng: Random) -> Space:
    """Pin one slot to a step of its range. If that job would take too long, take a step about half as far out."""
    slots = [slot for slot in space.free_slots if slot.axis != -3 or space.numbers[Slot("dims")][0] == 3]
    if not slots:
        return space
    # A long range has more ways to go wrong.
    slot = rng.choices(slots, [len(space.numbers[slot]).bit_length() ** 2 for slot in slots])[0]
    steps = steps_of(space.numbers[slot])
    if slot.key == "pad_end" and rng.random() < 0.3:
        steps.reverse()
    by_width = rng.choices(range(len(steps)), [len(step) for step in steps])[0]  # every value is as likely
    top = rng.choice([len(steps) - 1, by_width, rng.randrange(len(steps) // 3, len(steps))])
    for step in steps[top::-4]:
        part = at_step(space, slot, [rng.choice(step)])
        if part and is_affordable(part, space, cycles):
            return part
    return space


def _with_long_sums(space: Space, cycles: float) -> Space:
    """Pin the keys that make a sum long to the largest values that there is time for."""
    slots = [Slot("filter", -1), Slot("filter", -2)]
    if space.op in CONVOLUTIONS:
        slots.append({Op.CONV_FPROP: C, Op.CONV_DGRAD: K}.get(space.op, Slot("size", -1)))
    slots = [slot for slot in slots if slot in space.free_slots]
    for power in (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3):
        part = space
        for slot in slots:
            values = part.numbers[slot]
            values = between(values, high=values[-1] ** power) or values[:1]
            # The largest filter may not fit the largest input.
            fitting = (part.within(pinned(slot, [value])) for value in values[: -_STRETCH_TRIES - 1 : -1])
            part = next((longer for longer in fitting if longer and has_shape(longer)), part)
        if is_affordable(part, space, cycles):
            return part
    return space


def _with_short_sums(space: Space, rng: Random) -> Space:
    """Keep the sums short, so that no term hides the others, and a job has many results for its cycles."""
    summed, kept = _SUMMED_AND_KEPT.get(space.op, ("n", "c"))
    wanted: list[Constraints] = [{"filter": range(1, rng.choice([2, 3, 4]))}, {"stride": [1]}, {"dilation": [1]}]
    wanted += [{"pad": [0, 0, 1]}, {"pad_end": [0, 1]}, {summed: range(1, 4)}, {kept: range(8, 33)}]
    wanted.append({"size": range(1, 3) if space.op is Op.CONV_WGRAD else range(6, 17)})
    narrower = [space]
    for constraints in wanted:
        if (part := space.within(constraints)) and has_shape(part):
            narrower.append(space := part)
    return next(filter(witness, reversed(narrower)))
