"""Turns wishes for a job's sizes into the nearest shape that its space allows."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from convdv.device.values import Constraints, Numbers, between, narrowed, nearest
from convdv_golden import same_padding

from .space import AXES, C_PER_GROUP, DIMS, GROUPS, K_PER_GROUP, REMEMBERED_SPACES, SPLIT_K, C, K, N, Slot, Space

Shape = dict[Slot, int]
Wishes = Mapping[Slot, int]
"""A slot that is left out wishes for the value nearest to 0."""

BYTES_A_CYCLE = 50  # setting up so much device memory takes about as long as a cycle
_CYCLES_A_PASS = 200
_CYCLES_A_PHASE = 1000  # most devices run each phase of a strided gradient as a job of its own
_MACS_A_CYCLE = 4
_BYTES_AN_ELEMENT = 4
_FEW_COUNTS = 8  # the most counts of channels, whose divisors can then all be tried as numbers of groups
_NEAR_GROUPS = 32
_MOST_GROUPS_TRIED = 1024


class _WindowSlots(NamedTuple):
    """Holds the slots that place a window along one axis."""

    size: Slot
    filter: Slot
    stride: Slot
    dilation: Slot
    pad: Slot
    pad_end: Slot


_WINDOWS = {axis: _WindowSlots(*(Slot(key, axis) for key in _WindowSlots._fields)) for axis in AXES}
_HALOS = {axis: (Slot("halo_in", axis), Slot("halo_out", axis)) for axis in AXES}


class NoShapeError(Exception):
    """The space has no shape near these wishes."""


def nearest_shape(space: Space, wishes: Wishes) -> Shape:
    """Return a legal value for each slot. Each is as near to its wish as the slots before it allow."""
    numbers = space.numbers
    shape = {DIMS: nearest(numbers[DIMS], wishes.get(DIMS, 0))} if DIMS in numbers else {}
    axes = axes_of(shape)
    if GROUPS in numbers:
        shape |= _channels(numbers, wishes)
    for axis in axes:
        if _WINDOWS[axis].filter in numbers:
            shape |= _window(space, wishes, _WINDOWS[axis])
    for slot, values in numbers.items():
        if slot not in shape and slot.axis >= -len(axes) and slot not in (C_PER_GROUP, K_PER_GROUP):
            shape[slot] = nearest(values, wishes.get(slot, 0))
    return shape


def axes_of(shape: Shape) -> tuple[int, ...]:
    """Return the spatial axes of a shape. That of a matrix product has none."""
    return AXES[-shape[DIMS] :] if DIMS in shape else ()


@lru_cache(maxsize=REMEMBERED_SPACES)
def smallest_shape(space: Space) -> Shape:
    """Return the shape without any wishes, which is empty if there is none. Callers share it."""
    try:
        return nearest_shape(space, {})
    except NoShapeError:
        return {}


def has_shape(space: Space) -> bool:
    """Return whether the sizes of a space fit together at all."""
    return bool(smallest_shape(space))


def shaped_part(space: Space, constraints: Constraints) -> Space | None:
    """Return the part of a space that meets the constraints, or None unless its sizes fit together."""
    part = space.within(constraints)
    return part if part and has_shape(part) else None


def _channels(numbers: Mapping[Slot, Numbers], wishes: Wishes) -> Shape:
    """Return `c`, `k` and a number of groups that divides both."""
    for groups in _group_counts(numbers, wishes.get(GROUPS, 0)):
        channels = narrowed(numbers[C], _times(numbers[C_PER_GROUP], groups))
        filters = narrowed(numbers[K], _times(numbers[K_PER_GROUP], groups))
        if channels and filters:
            return {GROUPS: groups, C: nearest(channels, wishes.get(C, 0)), K: nearest(filters, wishes.get(K, 0))}
    raise NoShapeError("groups: no number of groups divides both c and k")


def _times(numbers: Numbers, factor: int) -> Numbers:
    if isinstance(numbers, range):
        return range(numbers.start * factor, numbers[-1] * factor + 1, numbers.step * factor)
    return [number * factor for number in numbers]


def _group_counts(numbers: Mapping[Slot, Numbers], wish: int) -> Iterator[int]:
    """Yield the numbers of groups that may serve, those near the wish first."""
    counts = numbers[GROUPS]
    for whole, part in ((C, C_PER_GROUP), (K, K_PER_GROUP)):
        counts = between(counts, numbers[whole][0] / numbers[part][-1], numbers[whole][-1] / numbers[part][0])
    if not counts:
        return
    first = nearest(counts, wish)
    yield first
    fewest = min(numbers[C], numbers[K], key=len)
    if len(fewest) <= _FEW_COUNTS:
        counts = narrowed(counts, list({divisor for count in fewest for divisor in _divisors(count)}))
        yield from sorted(counts, key=lambda count: abs(count - first))
    else:
        near = between(counts, first - _NEAR_GROUPS, first + _NEAR_GROUPS)
        yield from chain(sorted(near, key=lambda count: abs(count - first)), counts[:_MOST_GROUPS_TRIED])


def _divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return [*small, *(number // divisor for divisor in small)]


def _window(space: Space, wishes: Wishes, slots: _WindowSlots) -> Shape:
    """Return the sizes along one axis, such that the window fits the padded input.

    The filter is chosen first, then the dilation, the stride, the padding and the input. Each choice leaves room
    for the later ones.
    """

    def choose(slot: Slot, values: Numbers) -> int:
        if not values:
            raise NoShapeError(f"{slot.key}: no window within the limits fits an input")
        return nearest(values, wishes.get(slot, 0))

    numbers = space.numbers
    sizes = numbers[slots.size]
    strides = numbers[slots.stride]
    dilations = numbers[slots.dilation]
    pads = numbers[slots.pad]
    has_own_end = slots.pad_end in numbers  # or else `pad_end` follows `pad`
    ends = numbers.get(slots.pad_end, pads)
    may_overhang = space.options.get("ceil_mode") == [True]

    most_padded = sizes[-1] + pads[-1] + ends[-1]
    longest_span = most_padded + (strides[-1] - 1 if may_overhang else 0)
    shortest_span = max(pads[0], ends[0]) + 1 if space.windows_hold_input else 1
    filters = between(numbers[slots.filter], high=(longest_span - 1) // dilations[0] + 1)
    long_enough = between(filters, low=(shortest_span - 1) / choose(slots.dilation, dilations) + 1)
    taps = choose(slots.filter, long_enough or filters[-1:])
    if taps > 1:
        dilations = between(dilations, high=(longest_span - 1) / (taps - 1))
        dilations = between(dilations, low=(shortest_span - 1) / (taps - 1)) or dilations
    dilation = choose(slots.dilation, dilations)
    span = (taps - 1) * dilation + 1
    stride = choose(slots.stride, between(strides, low=span - most_padded + 1))
    shape = {slots.filter: taps, slots.dilation: dilation, slots.stride: stride}

    if space.has_same_padding:
        size = choose(slots.size, sizes)
        pad, end = same_padding(size, taps, stride, dilation)
        if pad not in pads or end not in ends:
            raise NoShapeError('pad: "same" gives another padding')
        return shape | {slots.size: size, slots.pad: pad, slots.pad_end: end}

    covered = span - (stride - 1 if may_overhang else 0)  # what the padded input must hold of the window
    least_padding = covered - sizes[-1]  # at both ends together
    widest_pad = span - 1 if space.windows_hold_input else math.inf
    if has_own_end:
        ends = between(ends, high=widest_pad) or ends
        pad = choose(slots.pad, between(pads, least_padding - ends[-1], widest_pad))
        end = choose(slots.pad_end, between(ends, low=least_padding - pad))
        shape[slots.pad_end] = end
    else:
        pad = end = choose(slots.pad, between(pads, least_padding / 2, widest_pad))
    sizes = between(sizes, low=covered - pad - end)
    if space.windows_hold_input and taps > 1 and max(pad, end) > 0:  # or a window could step over the whole input
        sizes = between(sizes, low=dilation - min(end, 0)) or sizes
    return shape | {slots.pad: pad, slots.size: choose(slots.size, sizes)}


def cycles_for(elements: int, macs: int) -> float:
    """Return a rough count of the cycles of one pass over dense tensors that have so many elements in all."""
    return elements + macs / _MACS_A_CYCLE + elements * _BYTES_AN_ELEMENT / BYTES_A_CYCLE + _CYCLES_A_PASS


def rough_cycles(shape: Shape, pixel_bytes: int, runs_in_phases: bool = False) -> float:
    """Return a rough count of a job's cycles. It is far quicker than a device's estimate, and needs no `Job`.

    Args:
        shape: The sizes of a job on a tensor [N, C, *size].
        pixel_bytes: The least that one position takes in device memory, whatever its channels.
        runs_in_phases: Whether the job is the gradient of an input, which has a phase for each step of a stride.
    """
    inputs = outputs = taps = phases = stored_inputs = stored_outputs = 1  # positions, multiplied up over the axes
    for axis in axes_of(shape):
        slots = _WINDOWS[axis]
        size = out_size = shape[slots.size]
        if slots.filter in shape:
            span = (shape[slots.filter] - 1) * shape[slots.dilation] + 1
            padded = size + shape[slots.pad] + shape.get(slots.pad_end, shape[slots.pad])
            out_size = max(1, (padded - span) // shape[slots.stride] + 1)
            taps *= shape[slots.filter]
            phases *= min(size, shape[slots.stride])
        inputs *= size
        outputs *= out_size
        halo_in, halo_out = _HALOS[axis]
        stored_inputs *= size + 2 * shape.get(halo_in, 0)
        stored_outputs *= out_size + 2 * shape.get(halo_out, 0)

    images = shape[N]
    channels = shape[C]
    filters = shape.get(K, channels)
    terms = taps * (channels // shape[GROUPS] if GROUPS in shape else 1)
    elements = images * (channels * inputs + filters * outputs) + filters * terms
    input_bytes = max(_BYTES_AN_ELEMENT * channels, pixel_bytes) * stored_inputs
    output_bytes = max(_BYTES_AN_ELEMENT * filters, pixel_bytes) * stored_outputs
    positions = outputs
    overhead = _CYCLES_A_PASS
    if runs_in_phases:
        positions = max(outputs, inputs // phases)
        overhead += (phases - 1) * _CYCLES_A_PHASE
    arithmetic = images * filters * positions * terms / _MACS_A_CYCLE
    memory = images * (input_bytes + output_bytes) / BYTES_A_CYCLE
    return elements + arithmetic + memory + shape.get(SPLIT_K, 1) * overhead
