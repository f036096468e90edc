"""A space: a part of a device's limits in which each key has its own set of values.

Within one space the operation, the type and the arithmetic rule are fixed. Those decide which other keys have a
meaning, so the rest can be chosen nearly independently.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from convdv.device.base import Device
from convdv.device.limits import BENCH_KEYS, CHANNEL_KEYS, SAME, Limit
from convdv.device.values import Constraints, Numbers, PerAxis, Values, allows, intersection, narrowed, on_axis
from convdv_golden import Job, Op

from .kinds import DERIVED_KEYS, EXTENT_END

DEPTH_AXIS, HEIGHT_AXIS, WIDTH_AXIS = AXES = (-3, -2, -1)
AXIS_KEYS = ("size", "filter", "stride", "dilation", "pad", "pad_end", "halo_in", "halo_out")
WINDOW_END = 256  # every measure of a window lies below this
EXTENT = range(1, EXTENT_END)

SIZE_KEYS: dict[str, range] = {
    **dict.fromkeys(("batch", "m", "n", "c", "k", "groups", "size"), EXTENT),
    **dict.fromkeys(("filter", "stride", "dilation"), range(1, WINDOW_END)),
    **dict.fromkeys(("pad", "halo_in", "halo_out"), range(WINDOW_END)),
    "pad_end": range(1 - WINDOW_END, WINDOW_END),
    "split_k": range(1, 65),
}
"""The keys that say how large a job is, with all the values that the job format allows."""

REMEMBERED_SPACES = 4096

FOLLOWED_KEYS = {"pad_end": "pad", "filter_layout": "layout", "out_layout": "layout"}
"""Where the limits leave out one of these keys, it has the value of the key that it follows."""


class Slot(NamedTuple):
    """Names one number of a job's shape: a key, and for a per-axis key its axis, counted from the end."""

    key: str
    axis: int = 0

    def __str__(self) -> str:
        return f"{self.key}.{'dhw'[self.axis]}" if self.axis else self.key

    def value_in(self, job: Job) -> int | None:
        """Return the number in a job whose operation has this key, or None if the job lacks the axis."""
        value = getattr(job, self.key)
        if not self.axis:
            return int(value)
        return int(value[self.axis]) if -self.axis <= len(value) else None


DIMS = Slot("dims")
BATCH = Slot("batch")
M = Slot("m")
N = Slot("n")
C = Slot("c")
K = Slot("k")
GROUPS = Slot("groups")
SPLIT_K = Slot("split_k")
C_PER_GROUP = Slot("channels_per_group")
K_PER_GROUP = Slot("filters_per_group")
DEPTH = Slot("size", DEPTH_AXIS)
HEIGHT = Slot("size", HEIGHT_AXIS)
WIDTH = Slot("size", WIDTH_AXIS)


@cache
def slots_of(key: str) -> tuple[Slot, ...]:
    """Return the slots of a key: one, or one for each axis."""
    return tuple(Slot(key, axis) for axis in AXES) if key in AXIS_KEYS else (Slot(key),)


class Spelt:
    """Lets values by key, which may be lists, be the key of a cache. Two are equal if they are written alike."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self._spelling = repr(values)

    def __hash__(self) -> int:
        return hash(self._spelling)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spelt) and self._spelling == other._spelling


@dataclass(frozen=True, eq=False)
class Space:
    """Holds the values that each key of a job may have."""

    device: Device
    limit: Limit
    op: Op
    numbers: Mapping[Slot, Numbers]  # the sizes of the shape
    options: Mapping[str, Values]  # the values of the other keys that are to be chosen
    defaults: Mapping[str, Any]  # the keys that the job must leave out, with the values that they then have
    unused: Set[str]  # those of them that have no effect
    windows_hold_input: bool = False  # no window may lie wholly in the padding
    has_same_padding: bool = False

    def only(self, key: str) -> Any:
        """Return the value of a key that is fixed within a space, such as `dtype`, or None."""
        if key == "op":
            return self.op
        values = self.options.get(key)
        return values[0] if isinstance(values, list) else None

    def within(self, constraints: Constraints) -> "Space | None":
        """Return the part that meets the constraints, or None. Those on keys of other operations are passed over.

        The same question gives the same object, so that what is known of a part, such as its witness, is found once.
        """
        return _remembered_part(self, Spelt(constraints))

    def _narrowed(self, constraints: Constraints) -> "Space | None":
        numbers = dict(self.numbers)
        options = dict(self.options)
        for name, values in self._with_implied(constraints):
            key = FOLLOWED_KEYS[name] if name in FOLLOWED_KEYS and name in self.defaults else name
            if key in options:
                options[key] = intersection(options[key], on_axis(values, WIDTH_AXIS), key)
                is_possible = options[key] is None or bool(options[key])
            elif slots := [slot for slot in slots_of(key) if slot in numbers]:
                numbers |= {slot: narrowed(numbers[slot], on_axis(values, slot.axis)) for slot in slots}
                is_possible = all(numbers[slot] for slot in slots if slot.axis != DEPTH_AXIS)
            elif key == "op":
                is_possible = allows(values, key, self.op)
            else:
                is_possible = key not in self.defaults or allows(values, key, self.defaults[key])
            if not is_possible:
                return None
        return replace(self, numbers=numbers, options=options).consistent()

    def _with_implied(self, constraints: Constraints) -> Iterator[tuple[str, Values | PerAxis]]:
        """Yield the constraints, and those that they imply."""
        for key, values in constraints.items():
            is_same = self.has_same_padding and key == "pad" and isinstance(values, list) and SAME in values
            if values is None or is_same:
                continue
            yield key, values
            if key in CHANNEL_KEYS and self.op.is_built_in:
                yield "per_channel", [False]
            if key == "clamp" and self.op.is_built_in:
                yield "overflow", ["saturate"]

    def consistent(self) -> "Space | None":
        """Return the space without the values that its others rule out, or None if that leaves a key none."""
        numbers = dict(self.numbers)
        can_have_depth = all(values for slot, values in numbers.items() if slot.axis == DEPTH_AXIS)
        if not can_have_depth:
            numbers[DIMS] = narrowed(numbers[DIMS], [2])
        is_serial = not allows(self.options.get("split_k_mode", ["serial"]), "split_k_mode", "parallel")
        if self.only("requant") and is_serial and SPLIT_K in numbers:  # a requantised sum splits only in parallel
            numbers[SPLIT_K] = narrowed(numbers[SPLIT_K], [1])
        is_possible = all(values for slot, values in numbers.items() if slot.axis != DEPTH_AXIS)
        return replace(self, numbers=numbers) if is_possible else None

    def preferring(self, constraints: Constraints) -> "Space":
        """Return the part that meets the constraints, or the whole space if no part does."""
        return self.within(constraints) or self

    def with_same_padding(self) -> "Space | None":
        """Return the space with `pad = "same"` in place of its own padding, or None if its jobs have no padding."""
        if Slot("pad", WIDTH_AXIS) not in self.numbers:
            return None
        pads = {slot: SIZE_KEYS["pad"] for key in ("pad", "pad_end") for slot in slots_of(key)}
        defaults = {key: value for key, value in self.defaults.items() if key != "pad_end"}
        same = replace(self, numbers={**self.numbers, **pads}, defaults=defaults, has_same_padding=True)
        return same.within({"ceil_mode": [False]})

    @cached_property
    def size_slots(self) -> list[Slot]:
        """Return the slots that a job of this space sets through a key of its own."""
        slots = [slot for slot in self.numbers if slot.key not in DERIVED_KEYS]
        if 3 not in self.numbers.get(DIMS, ()):
            slots = [slot for slot in slots if slot.axis != DEPTH_AXIS]
        if self.has_same_padding:
            slots = [slot for slot in slots if slot.key not in ("pad", "pad_end")]
        return slots

    @cached_property
    def free_slots(self) -> list[Slot]:
        """Return the size slots that have more than one value."""
        return [slot for slot in self.size_slots if self.numbers[slot][0] != self.numbers[slot][-1]]

    @cached_property
    def unlisted(self) -> Mapping[str, Any]:
        """Return the keys that have an effect and that the limits hold to one default, each with that value."""
        fixed = self.defaults.keys() - self.unused - FOLLOWED_KEYS.keys() - {*BENCH_KEYS}
        return {key: value for key, value in self.defaults.items() if key in fixed}


@lru_cache(maxsize=REMEMBERED_SPACES)
def _remembered_part(space: Space, constraints: Spelt) -> Space | None:
    return space._narrowed(constraints.values)
