"""The tour of sizes: each size key at each step of its range, in jobs that are otherwise small."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import NamedTuple

from convdv.device.base import Device
from convdv.device.values import Constraints, Numbers
from convdv_golden import Layout, Op

from .generator import choose_space
from .layer_stops import large_layer_stops, layer_stops
from .operation import support_of
from .search import as_far_as_taken, witness
from .shape_stops import smallest_stops, square_stops, whole_tile_stops
from .sizing import cycles_of, is_affordable, most_cycles
from .sketch import Sketch, least_work
from .space import Slot, Space
from .steps import at_step, pinned, steps_of
from .tours import Stop, Tour, spaces_by_op, taken_spaces

SIZES = "sizes"  # the names of the goals start with it
_MOST_APART = 2  # operations with one range that each visit all of it; more take turns
_SHARED_WORK = 12_000  # the rough cycles up to which a job takes on further steps
_TRIES_A_SLOT = 3
_SHARED_GROWTH = 1.2  # by how much further steps may lengthen a job that is past that already
_SHARED_LEEWAY = 1.5  # the same by the device's estimate
_VARIED_GROWTH = 2  # by how much the seed's choices may lengthen a job
_COSTLY_KEYS = ("batch", "m", "n", "c", "k", "groups", "size", "filter")  # the others add little until the size grows
_CHEAPEST_SHARE = 0.8  # the share of the long jobs, which take the quickest of a few operations and types
# At the top of a range, whatever the device reads for each channel is read too.
_WHOLE_EPILOGUE: tuple[Constraints, ...] = ({"bias": [True]}, {"beta": [1, -1, 2]}, {"per_channel": [True]})
# With few channels, a blocked layout would be nearly all unused lanes.
_UNBLOCKED: tuple[Constraints, ...] = tuple(
    {key: [Layout.NCHW, Layout.NHWC, Layout.NCHW_VECT_C]} for key in ("layout", "filter_layout", "out_layout")
)


class Step(NamedTuple):
    """Stands for a goal: a job of one of the operations has one of the values in a slot."""

    ops: tuple[Op, ...]
    slot: Slot
    values: Numbers
    is_top: bool = False

    @property
    def label(self) -> str:
        """Return the values in words."""
        low, high = self.values[0], self.values[-1]
        return str(low) if low == high else f"{low}..{high}"

    @property
    def name(self) -> str:
        """Return the name of its coverage bin."""
        return f"{SIZES}/{'+'.join(self.ops)},{self.slot},{self.label}"

    @property
    def reach(self) -> int:
        """Return how far from 0 it lies."""
        return min(abs(self.values[0]), abs(self.values[-1]))


@dataclass(frozen=True, eq=False)
class _SizeStop(Stop):
    """Is a stop that reaches steps of one or more ranges."""

    steps: Sequence[Step]  # the first is the one that the job was planned for

    def varied(self, rng: Random) -> Space:
        """Let the seed choose the type, the value within the first step, and the operation if several share it."""
        device = self.space.device
        lead = self.steps[0]
        variants = self._variants(rng)
        space = next(filter(witness, variants), self.space)
        is_long = least_work(self.space) > _SHARED_WORK
        if is_long and rng.random() < _CHEAPEST_SHARE:
            space = min([self.space, *variants], key=_least_cycles)
        cycles = most_cycles(device) if is_long else _VARIED_GROWTH * _SHARED_WORK
        if not is_affordable(space, self.space, cycles, leeway=_VARIED_GROWTH):
            space = self.space

        wanted: list[Constraints] = []
        if lead.is_top:
            wanted += _WHOLE_EPILOGUE
        if is_long and lead.slot.key not in ("c", "k", "groups"):
            wanted += _UNBLOCKED
        return as_far_as_taken(space, wanted)

    def _variants(self, rng: Random) -> list[Space]:
        """Return a few random spaces that reach the same steps, and whose jobs are not much longer."""
        device = self.space.device
        lead = self.steps[0]
        spaces = [space for space in taken_spaces(device) if all(space.op in step.ops for step in self.steps)]
        steps = [lead._replace(values=[rng.choice(lead.values)]), *self.steps[1:]]
        drawn = (_at_steps(choose_space(spaces, {}, rng), steps) for _ in range(_TRIES_A_SLOT))
        parts = [_unstrided(part, lead, device) for part in drawn if part]
        return [part for part in parts if least_work(part) <= _VARIED_GROWTH * least_work(self.space)]


@cache
def declared_steps(device: Device) -> list[Step]:
    """Return the steps of every range in the device's limits, by operation and slot."""
    # A key means the same in two operations only if they have the same counts: n is not the images of a product.
    ops_by_range = defaultdict[tuple[Slot, frozenset[Numbers], Sequence[str]], list[Op]](list)
    for spaces in spaces_by_op(device):
        for slot in dict.fromkeys(slot for space in spaces for slot in space.numbers):
            ranges = frozenset(_hashable(space.numbers[slot]) for space in spaces if slot in space.size_slots)
            if ranges:
                op = spaces[0].op
                ops_by_range[slot, ranges, support_of(op).counts].append(op)
    steps = []
    for (slot, ranges, _), ops in ops_by_range.items():
        numbers = _union(ranges)
        if len(numbers) == 1:
            continue
        *others, top = steps_of(numbers)
        sharers = [tuple(ops)] if len(ops) > _MOST_APART else [(op,) for op in ops]
        steps += [Step(sharing, slot, values) for sharing in sharers for values in others]
        steps += [Step((op,), slot, top, is_top=True) for op in ops]
    return steps


def _hashable(numbers: Numbers) -> Numbers:
    return numbers if isinstance(numbers, range) else tuple(dict.fromkeys(numbers))


def _union(ranges: frozenset[Numbers]) -> Numbers:
    longest = max(ranges, key=len)
    if isinstance(longest, range) and all(value in longest for other in ranges - {longest} for value in other):
        return longest
    return sorted({value for numbers in ranges for value in numbers})


@cache
def size_tour(device: Device) -> Tour:
    """Return the tour of each usual layer, of the shapes that matter whole, and of each step of each range."""
    legs = (layer_stops, large_layer_stops, square_stops, whole_tile_stops, smallest_stops, _size_stops)
    return Tour(stop for leg in legs for stop in leg(device))


@cache
def steps_too_long(device: Device) -> set[str]:
    """Return the names of the steps that a job can have, but none that is short enough to simulate."""
    reached = {goal for stop in size_tour(device).stops for goal in stop.goals}
    missed = (step for step in declared_steps(device) if step.name not in reached)
    return {step.name for step in missed if any(_taken_at(step, device, Random(0)))}


def _size_stops(device: Device) -> Iterator[Stop]:
    """Yield the stops, the furthest steps first, since a narrow field shows at every value beyond its own."""
    rng = Random(0)
    left = sorted(declared_steps(device), key=lambda step: (-step.reach, step.slot.key != "groups"))
    while left:
        lead = left.pop(0)
        found = (
            part for part, whole in _taken_at(lead, device, rng) if is_affordable(part, whole, most_cycles(device))
        )
        if space := next(found, None):
            space, taken = _with_more_steps(_unstrided(space, lead, device), lead, left, rng)
            left = [step for step in left if not any(step is other for other in taken)]
            yield _SizeStop(space, [step.name for step in taken], taken)


def _taken_at(step: Step, device: Device, rng: Random) -> Iterator[tuple[Space, Space]]:
    """Yield the parts of spaces that have a witness at a step, each with its whole. A few of each limit are tried."""
    tries = defaultdict[tuple[int, Op, bool], int](int)
    spaces = [space for space in taken_spaces(device) if space.op in step.ops and step.slot in space.size_slots]
    for space in rng.sample(spaces, len(spaces)):
        kind = id(space.limit), space.op, space.has_same_padding
        if tries[kind] < _TRIES_A_SLOT and (part := at_step(space, step.slot, step.values)):
            tries[kind] += 1
            if witness(part):
                yield part, space


def _unstrided(space: Space, lead: Step, device: Device) -> Space:
    """Give the longest input the least stride along it, so that it also gives the longest output."""
    stride = Slot("stride", lead.slot.axis)
    if not (lead.is_top and lead.slot.key == "size" and stride in space.numbers):
        return space
    part = space.within(pinned(stride, space.numbers[stride][:1]))
    return part if part and witness(part) and is_affordable(part, space, most_cycles(device)) else space


def _with_more_steps(space: Space, lead: Step, left: Sequence[Step], rng: Random) -> tuple[Space, list[Step]]:
    """Take on a step of each other slot, as long as the job stays short."""
    by_slot = defaultdict[Slot, list[Step]](list)
    for step in left:
        if space.op in step.ops and step.slot != lead.slot and step.slot in space.size_slots:
            by_slot[step.slot].append(step)
    most_work = max(_SHARED_WORK, _SHARED_GROWTH * least_work(space))
    spaces = [space]
    taken = [lead]
    for slot in rng.sample(list(by_slot), len(by_slot)):
        smallest = Sketch(space, {}, {})
        room = abs(smallest.shape.get(slot, 1)) * most_work / smallest.work
        fitting = [step for step in by_slot[slot] if step.reach <= room or slot.key not in _COSTLY_KEYS]
        del fitting[_TRIES_A_SLOT - 1 : -1]  # which leaves the furthest few, and the nearest
        for step in fitting:
            part = at_step(space, slot, step.values)
            if part and least_work(part) <= most_work and witness(part):
                space = part
                spaces.append(part)
                taken.append(step)
                break
    # The rough count can be far off, so the device's estimate has the last word.
    while len(spaces) > 1 and not is_affordable(spaces[-1], spaces[0], 2 * _SHARED_WORK, leeway=_SHARED_LEEWAY):
        spaces.pop()
        taken.pop()
    return spaces[-1], taken


def _at_steps(space: Space, steps: Sequence[Step]) -> Space | None:
    for step in steps:
        if not (step.slot in space.size_slots and (part := at_step(space, step.slot, step.values))):
            return None
        space = part
    return space


def _least_cycles(space: Space) -> float:
    smallest = witness(space)
    return cycles_of(smallest) if smallest else math.inf
