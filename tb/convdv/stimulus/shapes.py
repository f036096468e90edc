"""Turns wishes for a job's sizes into the nearest shape that its space allows."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain

from convdv.device.values import Numbers, between, narrowed, nearest
from convdv_golden import Op, same_padding

from .kinds import POOLINGS
from .space import AXES, DIMS, Slot, Space

Shape = dict[Slot, int]
Wishes = Mapping[Slot, int]
"""A slot that is left out wishes for the value nearest to 0."""

N, C, K, GROUPS, SPLIT_K = map(Slot, ("n", "c", "k", "groups", "split_k"))
C_PER_GROUP, K_PER_GROUP = Slot("channels_per_group"), Slot("filters_per_group")
_WINDOW_KEYS = ("size", "filter", "stride", "dilation", "pad", "pad_end")
_WINDOWS = {axis: tuple(Slot(key, axis) for key in _WINDOW_KEYS) for axis in AXES}
_FEW_COUNTS = 8
_NEAR_GROUPS, _MOST_GROUPS_TRIED = 32, 1024
BYTES_A_CYCLE = 50  # setting up so much device memory takes about as long as a cycle
_CYCLES_A_PASS = 200
_CYCLES_A_PHASE = 1000  # most devices run each phase of a strided gradient as a job of its own


class NoShapeError(Exception):
    """The space has no shape near these wishes."""


def nearest_shape(space: Space, wishes: Wishes) -> Shape:
    """Return a legal value for each slot. Each is as near to its wish as the slots before it allow."""
    numbers = space.numbers
    shape = {DIMS: nearest(numbers[DIMS], wishes.get(DIMS, 0))}
    if GROUPS in numbers:
        shape |= _channels(numbers, wishes)
    for axis in AXES[-shape[DIMS] :]:
        if _WINDOWS[axis][1] in numbers:
            shape |= _window(space, wishes, axis)
    for slot, values in numbers.items():
        if slot not in shape and slot.axis >= -shape[DIMS] and slot not in (C_PER_GROUP, K_PER_GROUP):
            shape[slot] = nearest(values, wishes.get(slot, 0))
    return shape


def has_shape(space: Space) -> bool:
    """Return whether the sizes of a space fit together at all."""
    try:
        nearest_shape(space, {})
    except NoShapeError:
        return False
    return True


def _channels(numbers: Mapping[Slot, Numbers], wishes: Wishes) -> Shape:
    """The groups must divide both counts."""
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


def _window(space: Space, wishes: Wishes, axis: int) -> Shape:
    """The window must fit the padded input, and a pooling window must also hold some of the input."""
    size_slot, filter_slot, stride_slot, dilation_slot, pad_slot, end_slot = _WINDOWS[axis]
    numbers, is_pool = space.numbers, space.op in POOLINGS

    def choose(slot: Slot, values: Numbers) -> int:
        if not values:
            raise NoShapeError(f"{slot.key}: no window within the limits fits an input")
        return nearest(values, wishes.get(slot, 0))

    sizes, pads, dilations = numbers[size_slot], numbers[pad_slot], numbers[dilation_slot]
    ends = numbers.get(end_slot)  # None where `pad_end` follows `pad`
    strides, may_overhang = numbers[stride_slot], space.options.get("ceil_mode") == [True]
    padded = sizes[-1] + pads[-1] + (ends or pads)[-1]
    longest = padded + (strides[-1] - 1 if may_overhang else 0)
    shortest = max(pads[0], (ends or pads)[0]) + 1 if is_pool else 1

    filters = between(numbers[filter_slot], high=(longest - 1) // dilations[0] + 1)
    reaching = between(filters, low=(shortest - 1) / choose(dilation_slot, dilations) + 1)
    taps = choose(filter_slot, reaching or filters[-1:])
    if taps > 1:
        dilations = between(dilations, high=(longest - 1) / (taps - 1))
        dilations = between(dilations, low=(shortest - 1) / (taps - 1)) or dilations
    dilation = choose(dilation_slot, dilations)
    span = (taps - 1) * dilation + 1
    stride = choose(stride_slot, between(strides, low=span - padded + 1))
    covered = span - (stride - 1 if may_overhang else 0)  # what the padded input must hold of the window
    shape = {filter_slot: taps, dilation_slot: dilation, stride_slot: stride}

    if space.has_same_padding:
        size = choose(size_slot, sizes)
        pad, end = same_padding(size, taps, stride, dilation)
        if pad not in pads or end not in (ends or pads):
            raise NoShapeError('pad: "same" gives another padding')
        return shape | {size_slot: size, pad_slot: pad, end_slot: end}

    widest, lacking = span - 1 if is_pool else math.inf, covered - sizes[-1]
    if ends is None:
        pad = end = choose(pad_slot, between(pads, lacking / 2, widest))
    else:
        ends = between(ends, high=widest) or ends
        pad = choose(pad_slot, between(pads, lacking - ends[-1], widest))
        end = shape[end_slot] = choose(end_slot, between(ends, low=lacking - pad))
    sizes = between(sizes, low=covered - pad - end)
    if is_pool and taps > 1 and max(pad, end) > 0:  # or a window could step over the whole input
        sizes = between(sizes, low=dilation - min(end, 0)) or sizes
    return shape | {pad_slot: pad, size_slot: choose(size_slot, sizes)}


def work(op: Op, shape: Shape, pixel_bytes: int) -> float:
    """Return a rough count of a job's cycles. It is far quicker than a device's estimate, and needs no `Job`.

    `pixel_bytes` is the least that one position takes in device memory, whatever its channels.
    """
    inputs = outputs = taps = phases = stored_inputs = stored_outputs = 1
    for axis in AXES[-shape[DIMS] :]:
        size_slot, filter_slot, stride_slot, dilation_slot, pad_slot, end_slot = _WINDOWS[axis]
        size = out = shape[size_slot]
        if filter_slot in shape:
            span = (shape[filter_slot] - 1) * shape[dilation_slot] + 1
            padded = size + shape[pad_slot] + shape.get(end_slot, shape[pad_slot])
            out = max(1, (padded - span) // shape[stride_slot] + 1)
            taps *= shape[filter_slot]
            phases *= min(size, shape[stride_slot])
        inputs *= size
        outputs *= out
        stored_inputs *= size + 2 * shape.get(Slot("halo_in", axis), 0)
        stored_outputs *= out + 2 * shape.get(Slot("halo_out", axis), 0)
    n, c, k = shape[N], shape[C], shape.get(K, shape[C])
    depth = taps * (c // shape[GROUPS] if GROUPS in shape else 1)
    elements = n * (c * inputs + k * outputs) + k * depth
    stored = n * (max(4 * c, pixel_bytes) * stored_inputs + max(4 * k, pixel_bytes) * stored_outputs)
    positions, overhead = outputs, _CYCLES_A_PASS
    if op in (Op.CONV_DGRAD, Op.POOL_BWD):
        positions = max(outputs, inputs // phases)
        overhead += (phases - 1) * _CYCLES_A_PHASE
    return elements + n * k * positions * depth / 4 + stored / BYTES_A_CYCLE + shape.get(SPLIT_K, 1) * overhead
