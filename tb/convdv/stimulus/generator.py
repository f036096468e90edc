"""Draws a random job of a kind for a device."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any, Literal, NamedTuple

from convdv.core.errors import SetupError
from convdv.device.base import Device, limits_of
from convdv.device.limits import NO_LIMITS, SAME, listed
from convdv.device.values import Constraints, Numbers, between, in_words
from convdv_golden import Job

from .kinds import Jobs
from .layers import as_a_layer
from .limit_spaces import spaces_of
from .operation import support_of
from .search import taken_near, why_none, witness
from .shapes import has_shape, shaped_part
from .sizing import fitted, is_affordable, roughly_fitted, stretched, usual_cycles, without_a_costly_flag
from .sketch import Sketch, random_sketch
from .space import DEPTH_AXIS, DIMS, REMEMBERED_SPACES, Slot, Space
from .steps import at_step, pinned, steps_of
from .wishes import Form

Extent = Literal["small", "one large key", "several large keys", "buffers", "long sums", "short sums"]
"""What is large in a job, if anything. With "buffers", it is grown until it fills those of the device."""

_FRESH_TRIES = 4  # the number of sketches, before a refused one is moved towards a witness
_STRETCH_TRIES = 6
_LARGE_SCALE = 6  # times the cycles of an ordinary job, for the smallest job that has the large key
_LARGE_KEYS = 3
_LARGE_KEYS_SHARE = 1 / 3  # of a job's cycles; the rest lets the loops of its other keys go round
_LONG_SUM_SCALE = 4
_LONG_SUM_POWERS = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)  # the top of each range is raised to these in turn
_LONG_SUM_TRIES = 6  # values of one slot
_CROPPING_SHARE = 0.3  # the share of the jobs with a large `pad_end`, in which it is negative
_STEPS_A_DOUBLING = 4  # a power of two, its two neighbours, and the stretch to the next
_USUAL_RULES = ("float", "float", "double")  # those of onnxruntime and TFLite come more often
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
    space = choose_space(spaces, kind.constraints, rng)
    if not witness(space):
        space = choose_space(list(filter(witness, spaces)), kind.constraints, rng)
    budget = scale * usual_cycles(device)
    if form == "layer":
        layer = as_a_layer(space, rng)
        if layer and is_affordable(layer, space, _LARGE_SCALE * budget):
            space = layer
        else:
            form = "corner"
    if extent == "buffers":
        return _filling_the_buffers(space, form, budget, rng).job
    if extent == "one large key":
        space = _with_a_large_key(space, _LARGE_SCALE * budget, rng)
    elif extent == "several large keys":
        space = _with_several_large_keys(space, _LARGE_KEYS_SHARE * budget, rng)
    elif extent == "long sums":
        space = _with_long_sums(space, _LONG_SUM_SCALE * budget)
    elif extent == "short sums":
        space = _with_short_sums(space, rng)
    return draw_sketch(space, form, budget, rng).job


def draw_sketch(space: Space, form: Form, budget: float, rng: Random) -> Sketch:
    """Return a random sketch of a space that has a witness, in about `budget` cycles if its sizes allow."""
    for _ in range(_FRESH_TRIES):
        sketch = roughly_fitted(random_sketch(space, form, rng), budget, rng)
        if not sketch.refusal:
            return without_a_costly_flag(fitted(sketch, budget, rng), budget)
    taken = taken_near(sketch, rng)
    assert taken, sketch.refusal
    return fitted(taken, budget, rng)


def usable_spaces(kind: Jobs, device: Device) -> list[Space]:
    """Return the spaces of a kind, at least one of which has a witness. Raises NoJobError if none has."""
    found = _spaces_of_kind(kind, device)
    if not found.usable:
        raise NoJobError(_why_no_job(kind, device, found.matching))
    return found.usable


def has_jobs(kind: Jobs, device: Device) -> bool:
    """Return whether the device takes any job of a kind."""
    return bool(_spaces_of_kind(kind, device).usable)


def choose_space(spaces: Sequence[Space], constraints: Constraints, rng: Random) -> Space:
    """Choose the operation, then the type, and so on, so that one with many variants does not crowd out the others."""
    for key in _CHOICE_ORDER:
        offered = list(dict.fromkeys(space.only(key) for space in spaces))
        asked_for = [value for value in listed(constraints, key) if value in offered]
        value = rng.choice(asked_for or _balanced(key, offered))
        spaces = [space for space in spaces if space.only(key) == value]
    return rng.choice(spaces)


def _balanced(key: str, values: list[Any]) -> list[Any]:
    """Repeat values so that integers come as often as floats, and jobs without a rule as often as those with one."""
    if key == "dtype":
        one_half = [dtype for dtype in values if not dtype.is_float]
    else:
        one_half = [value for value in values if value is None]
    other_half = [value for value in values if value not in one_half]
    other_half += [rule for rule in _USUAL_RULES if rule in other_half]
    if not (one_half and other_half):
        return values
    return one_half * len(other_half) + other_half * len(one_half)


class _KindSpaces(NamedTuple):
    usable: list[Space]  # to draw from
    matching: list[Space]  # all that meet the kind's constraints, with or without a witness


@lru_cache(maxsize=256)
def _spaces_of_kind(kind: Jobs, device: Device) -> _KindSpaces:
    found = _KindSpaces([], [])
    for op in dict.fromkeys(kind.ops):
        matching = _within(_with_paddings(spaces_of(device, op), kind.constraints), kind.constraints)
        preferred = matching
        for key, values in kind.preferences.items():
            preferred = list(filter(has_shape, _within(preferred, {key: values}))) or preferred
        if any(map(witness, preferred)):
            found.usable.extend(preferred)
        elif any(map(witness, matching)):
            found.usable.extend(matching)
        found.matching.extend(matching)
    return found


def _within(spaces: Sequence[Space], constraints: Constraints) -> list[Space]:
    return [part for space in spaces if (part := space.within(constraints))]


def _with_paddings(spaces: Sequence[Space], constraints: Constraints) -> Sequence[Space]:
    """Add spaces for a test that asks for "same" where the limits have only numbers, some of which are that padding."""
    if SAME not in listed(constraints, "pad"):
        return spaces
    others = (space.with_same_padding() for space in spaces if SAME not in listed(space.limit, "pad"))
    return [*spaces, *filter(None, others)]


def _why_no_job(kind: Jobs, device: Device, matching: Sequence[Space]) -> str:
    if not limits_of(device):
        return NO_LIMITS
    if matching:
        return f"no job was found that the device takes; the smallest is refused because {why_none(matching[0])}"
    spaces = [space for op in kind.ops for space in spaces_of(device, op)]
    if not spaces and any(op in listed(limit, "op") for op in kind.ops for limit in limits_of(device)):
        return f"no job of {in_words(kind.ops)} lies within the device's limits, whose keys contradict each other"
    for key, values in kind.constraints.items():
        if not (spaces := _within(spaces, {key: values})):
            return f"{key}: the test wants {in_words(values)}, which the device does not take"
    return "the test's constraints contradict each other"


def _filling_the_buffers(space: Space, form: Form, budget: float, rng: Random) -> Sketch:
    """Return a sketch that is about as large as the device's buffers or larger, if it has any and one is found."""
    sketch = draw_sketch(space, form, budget, rng)
    if not space.device.estimate(sketch.job).fill:
        return sketch
    for _ in range(_STRETCH_TRIES):
        if space.device.estimate(sketch.job).fill > 1:
            break
        if grown := stretched(sketch, rng):
            return grown
        sketch = draw_sketch(space, form, budget, rng)
    return sketch


def _growable_slots(space: Space) -> list[Slot]:
    is_always_3d = 2 not in space.numbers.get(DIMS, [2])
    return [slot for slot in space.free_slots if slot.axis != DEPTH_AXIS or is_always_3d]


def _with_a_large_key(space: Space, cycles: float, rng: Random) -> Space:
    """Pin one slot to a random step of its range, as far as there is time for."""
    slots = _growable_slots(space)
    if not slots:
        return space
    # A long range has more ways to go wrong.
    weights = [len(space.numbers[slot]).bit_length() ** 2 for slot in slots]
    slot = rng.choices(slots, weights)[0]
    steps = steps_of(space.numbers[slot])
    if slot.key == "pad_end" and rng.random() < _CROPPING_SHARE:
        steps.reverse()
    of_any_value = rng.choices(range(len(steps)), [len(step) for step in steps])[0]
    any_far_step = rng.randrange(len(steps) // 3, len(steps))
    furthest = rng.choice([len(steps) - 1, of_any_value, any_far_step])
    return _at_an_affordable_step(space, slot, steps[: furthest + 1], cycles, rng)


def _with_several_large_keys(space: Space, cycles: float, rng: Random) -> Space:
    """Pin a few slots to the upper half of their steps. Each takes what time the ones before it have left."""
    slots = _growable_slots(space)
    for slot in rng.sample(slots, min(_LARGE_KEYS, len(slots))):
        steps = steps_of(space.numbers[slot])
        furthest = rng.randrange(len(steps) // 2, len(steps))
        space = _at_an_affordable_step(space, slot, steps[: furthest + 1], cycles, rng)
    return space


def _at_an_affordable_step(space: Space, slot: Slot, steps: Sequence[Numbers], cycles: float, rng: Random) -> Space:
    """Pin a slot to the last of these steps. If that job would take too long, take one about half as far out."""
    for step in steps[::-_STEPS_A_DOUBLING]:
        part = at_step(space, slot, [rng.choice(step)])
        if part and is_affordable(part, space, cycles):
            return part
    return space


@lru_cache(maxsize=REMEMBERED_SPACES)
def _with_long_sums(space: Space, cycles: float) -> Space:
    """Pin the keys that make a sum long to the largest values that there is time for."""
    slots = [slot for slot in support_of(space.op).slots_of_long_sums(space.op) if slot in space.free_slots]
    for power in _LONG_SUM_POWERS:
        part = space
        for slot in slots:
            values = part.numbers[slot]
            values = between(values, high=values[-1] ** power) or values[:1]
            # The largest filter may not fit the largest input.
            longer = (shaped_part(part, pinned(slot, [value])) for value in reversed(values[-_LONG_SUM_TRIES:]))
            part = next(filter(None, longer), part)
        if is_affordable(part, space, cycles):
            return part
    return space


def _with_short_sums(space: Space, rng: Random) -> Space:
    """Keep the sums short, so that no term hides the others, and a job has many results for its cycles."""
    ever_narrower = [space]
    for constraints in support_of(space.op).short_sums(space.op, rng):
        if part := shaped_part(ever_narrower[-1], constraints):
            ever_narrower.append(part)
    return next(filter(witness, reversed(ever_narrower)))
