"""Cuts a device's limits into spaces."""

from functools import cache

from convdv.device.base import Device, limits_of
from convdv.device.job_options import additions_of
from convdv.device.limits import BENCH_KEYS, SAME, Limit, listed
from convdv.device.values import Numbers, Values, intersection, narrowed, on_axis
from convdv_golden import JobError, Op

from .operation import Keys, support_of
from .space import C_PER_GROUP, DIMS, EXTENT, FOLLOWED_KEYS, GROUPS, K_PER_GROUP, WIDTH_AXIS, Slot, Space, slots_of


@cache
def spaces_of(device: Device, op: Op) -> list[Space]:
    """Return the spaces that together hold all of an operation's jobs within the device's limits."""
    spaces = []
    for limit in limits_of(device):
        if op not in listed(limit, "op"):
            continue
        for arithmetic in support_of(op).arithmetics(op, limit):
            if not (whole := _space(device, limit, op, arithmetic)):
                continue
            spaces.append(whole.consistent())
            if SAME in listed(limit, "pad"):
                spaces.append(whole.with_same_padding())
    return [space for space in spaces if space]


def _space(device: Device, limit: Limit, op: Op, arithmetic: Keys) -> Space | None:
    """Return the jobs of one dict of the limits that have this arithmetic, or None if there are none."""
    support = support_of(op)
    try:
        defaults, unused = support.defaults(op, arithmetic)
    except JobError:
        return None
    size_ranges = support.size_ranges(op)
    legal = support.legal_options(op, arithmetic)
    numbers: dict[Slot, Numbers] = {}
    if "size" in op.operation.keys:
        numbers[DIMS] = narrowed(list(support.dims), on_axis(limit.get("dims", [2]), WIDTH_AXIS))
    options: dict[str, Values] = {}
    for key in op.operation.keys:
        if key in (*BENCH_KEYS, "op"):
            continue
        is_free = key not in unused and (key in limit or op.operation.needs(key))
        if key in size_ranges and (is_free or key not in FOLLOWED_KEYS):
            values = limit.get(key) if is_free else [defaults[key]]
            numbers |= {slot: narrowed(size_ranges[key], on_axis(values, slot.axis)) for slot in slots_of(key)}
        elif is_free:
            options[key] = intersection(legal.get(key), on_axis(limit.get(key), WIDTH_AXIS), key)
        else:
            continue
        defaults.pop(key, None)
    if GROUPS in numbers:
        numbers |= {C_PER_GROUP: EXTENT, K_PER_GROUP: EXTENT}
    options |= _own_options(device)
    if not all(values is None or values for values in options.values()):
        return None
    return Space(device, limit, op, numbers, options, defaults, unused - options.keys(), support.windows_hold_input)


def _own_options(device: Device) -> dict[str, Values]:
    """Return the values of each of the device's `job_options`. A range is turned so that it rises."""
    additions = additions_of(device)
    options: dict[str, Values] = {}
    for key, option in additions.options.items() if additions else ():
        is_falling = isinstance(option.values, range) and option.values.step < 0
        options[key] = option.values[::-1] if is_falling else option.values
    return options
