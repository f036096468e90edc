"""A space: a part of a device's limits in which each key has its own set of values.

Within one space the operation, the type and the arithmetic rule are fixed. Those decide which other keys have a
meaning, so the rest can be chosen nearly independently.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from convdv.device.base import Device, limits_of
from convdv.device.job_options import use_options_of
from convdv.device.limits import BENCH_KEYS, CHANNEL_KEYS, SAME, Limit, listed, unused_keys
from convdv.device.values import Constraints, Numbers, PerAxis, Values, Where, allows, intersection, narrowed, on_axis
from convdv_golden import DType, Job, JobError, Op, additions_in_use, make_job, use_additions

from .kinds import INTEGERS

AXES = (-3, -2, -1)  # depth, height and width
AXIS_KEYS = ("size", "filter", "stride", "dilation", "pad", "pad_end", "halo_in", "halo_out")
_EXTENT, _WINDOW = range(1, 65_536), range(1, 256)
# The keys that say how large a job is, with all that the job format allows.
SIZE_KEYS: dict[str, range] = {
    **dict.fromkeys(("n", "c", "k", "groups", "size"), _EXTENT),
    **dict.fromkeys(("filter", "stride", "dilation"), _WINDOW),
    **dict.fromkeys(("pad", "halo_in", "halo_out"), range(256)),
    "pad_end": range(-255, 256),
    "split_k": range(1, 65),
}
_PER_GROUP = ("channels_per_group", "filters_per_group")
# Where the limits leave out one of these keys, it has the value of the other.
_LEADERS = {"pad_end": "pad", "filter_layout": "layout", "out_layout": "layout"}
_AVERAGE_SCALES = ("x_scale", "out_scale")
_A_NUMBER = Where(lambda value: value is not None, "a number")


class Slot(NamedTuple):
    """One number of a job's shape: a key, and for a per-axis key its axis, counted from the end."""

    key: str
    axis: int = 0

    def __str__(self) -> str:
        return f"{self.key}.{'dhw'[self.axis]}" if self.axis else self.key


DIMS = Slot("dims")


@dataclass(frozen=True, eq=False)
class Space:
    """The values that each key of a job may have."""

    device: Device
    limit: Limit
    op: Op
    numbers: Mapping[Slot, Numbers]  # of the shape
    options: Mapping[str, Values]  # of the other keys that are to be chosen
    defaults: Mapping[str, Any]  # the keys that the job must leave out, with the values that they then have
    unused: Set[str]  # those of them that have no effect
    has_same_padding: bool = False

    def only(self, key: str) -> Any:
        """Return the value of a key that is fixed within a space, such as `dtype`, or None."""
        if key == "op":
            return self.op
        values = self.options.get(key)
        return values[0] if isinstance(values, list) else None

    def within(self, constraints: Constraints) -> "Space | None":
        """Return the part that meets the constraints, or None. Those on keys of other operations are passed over."""
        numbers, options = dict(self.numbers), dict(self.options)
        for name, values in self._spelt_out(constraints):
            key = _LEADERS[name] if name in _LEADERS and name in self.defaults else name
            if key in options:
                options[key] = intersection(options[key], on_axis(values, -1), key)
                is_possible = options[key] is None or bool(options[key])
            elif slots := [slot for slot in slots_of(key) if slot in numbers]:
                numbers |= {slot: narrowed(numbers[slot], on_axis(values, slot.axis)) for slot in slots}
                is_possible = all(numbers[slot] for slot in slots if slot.axis != AXES[0])
            elif key == "op":
                is_possible = allows(values, key, self.op)
            else:
                is_possible = key not in self.defaults or allows(values, key, self.defaults[key])
            if not is_possible:
                return None
        return replace(self, numbers=numbers, options=options)._consistent()

    def _spelt_out(self, constraints: Constraints) -> Iterator[tuple[str, Values | PerAxis]]:
        """Yield the constraints, and those that they imply."""
        for key, values in constraints.items():
            is_same = self.has_same_padding and key == "pad" and isinstance(values, list) and SAME in values
            if values is None or is_same:
                continue
            yield key, values
            if self.op.is_built_in and key in CHANNEL_KEYS:
                yield "per_channel", [False]
            if self.op.is_built_in and key == "clamp":
                yield "overflow", ["saturate"]

    def _consistent(self) -> "Space | None":
        """Drop the values that the others rule out."""
        numbers = dict(self.numbers)
        if not all(values for slot, values in numbers.items() if slot.axis == AXES[0]):
            numbers[DIMS] = narrowed(numbers[DIMS], [2])
        is_serial = not allows(self.options.get("split_k_mode", ["serial"]), "split_k_mode", "parallel")
        if self.only("requant") and is_serial and Slot("split_k") in numbers:
            numbers[Slot("split_k")] = narrowed(numbers[Slot("split_k")], [1])
        is_possible = all(values for slot, values in numbers.items() if slot.axis != AXES[0])
        return replace(self, numbers=numbers) if is_possible else None

    def preferring(self, constraints: Constraints) -> "Space":
        """Return the part that meets the constraints, or the whole space if no part does."""
        return self.within(constraints) or self

    def with_same_padding(self) -> "Space | None":
        """Return the space with `pad = "same"` in place of its own padding."""
        if Slot("pad", -1) not in self.numbers:
            return None
        pads = {slot: SIZE_KEYS["pad"] for key in ("pad", "pad_end") for slot in slots_of(key)}
        defaults = {key: value for key, value in self.defaults.items() if key != "pad_end"}
        same = replace(self, numbers={**self.numbers, **pads}, defaults=defaults, has_same_padding=True)
        return same.within({"ceil_mode": [False]})

    @cached_property
    def size_slots(self) -> list[Slot]:
        """The slots that a job of this space sets through a key of its own."""
        has_depth = 3 in self.numbers[DIMS]
        slots = [slot for slot in self.numbers if slot.key in SIZE_KEYS and (has_depth or slot.axis != AXES[0])]
        return [slot for slot in slots if not (self.has_same_padding and slot.key in ("pad", "pad_end"))]

    @cached_property
    def free_slots(self) -> list[Slot]:
        """Those of `size_slots` that have more than one value."""
        return [slot for slot in self.size_slots if self.numbers[slot][0] != self.numbers[slot][-1]]

    @cached_property
    def unlisted(self) -> Mapping[str, Any]:
        """The keys that have an effect, and that the limits hold to one default. Each has that value."""
        fixed = self.defaults.keys() - self.unused - _LEADERS.keys() - {*BENCH_KEYS}
        return {key: value for key, value in self.defaults.items() if key in fixed}


@cache
def slots_of(key: str) -> tuple[Slot, ...]:
    """Return the slots of a key: one, or one for each axis."""
    return tuple(Slot(key, axis) for axis in AXES) if key in AXIS_KEYS else (Slot(key),)


@cache
def spaces_of(device: Device, op: Op) -> list[Space]:
    """Return the spaces that together hold all of an operation's jobs within the device's limits."""
    spaces = []
    for limit in limits_of(device):
        for arithmetic in _arithmetics(limit, op) if op in listed(limit, "op") else ():
            if not (whole := _space(device, limit, op, arithmetic)):
                continue
            spaces.append(whole._consistent())
            if SAME in listed(limit, "pad"):
                spaces.append(whole.with_same_padding())
    return [space for space in spaces if space]


def _arithmetics(limit: Limit, op: Op) -> Iterator[dict[str, Any]]:
    """Yield each way to set the keys that are fixed within a space. The golden model has the last word."""
    keys = op.operation.keys if op.is_built_in else {}
    pools = [{"pool": pool} for pool in keys["pool"].usual] if "pool" in keys else [{}]
    rules: list[dict[str, Any]] = [{}]
    for name in ("requant", "rounding"):
        if name in keys and name in limit:
            rules += [{name: rule} for rule in keys[name].usual]
    if all(name in keys and name in limit for name in _AVERAGE_SCALES):
        rules.append({"requant": "float"} | dict.fromkeys(_AVERAGE_SCALES, 1))
    for dtype, pool, rule in product(dict.fromkeys(listed(limit, "dtype")), pools, rules):
        if not (rule and (dtype.is_float or pool.get("pool") == "max")):  # only a sum of integers is rounded
            yield {"dtype": dtype} | pool | rule


def _space(device: Device, limit: Limit, op: Op, arithmetic: dict[str, Any]) -> Space | None:
    operation = op.operation
    try:
        unused, defaults = _unused_and_defaults(op, arithmetic)
    except JobError:
        return None
    legal = _legal_options(op, arithmetic)
    numbers: dict[Slot, Numbers] = {DIMS: narrowed([2] if op is Op.TRANSPOSE else [2, 3], _dims(limit))}
    options: dict[str, Values] = {}
    for key in operation.keys:
        if key in (*BENCH_KEYS, "op"):
            continue
        is_free = key not in unused and (key in limit or operation.needs(key))
        if _is_size(op, key) and (is_free or key not in _LEADERS):
            values = limit.get(key) if is_free else [defaults[key]]
            numbers |= {slot: narrowed(_format_range(op, key), on_axis(values, slot.axis)) for slot in slots_of(key)}
        elif is_free:
            options[key] = intersection(legal.get(key), on_axis(limit.get(key), -1), key)
        else:
            continue
        defaults.pop(key, None)
    if Slot("groups") in numbers:
        numbers |= dict.fromkeys(map(Slot, _PER_GROUP), _EXTENT)
    additions = use_options_of(device)
    for key, option in additions.options.items() if additions else ():
        own = option.values
        options[key] = own[::-1] if isinstance(own, range) and own.step < 0 else own
        defaults.pop(key, None)
    is_possible = all(values is None or values for values in options.values())
    return Space(device, limit, op, numbers, options, defaults, unused - options.keys()) if is_possible else None


def _dims(limit: Limit) -> Values:
    return on_axis(limit.get("dims", [2]), -1)


def _is_size(op: Op, key: str) -> bool:
    """A registered operation's keys are its own, whatever their names."""
    if op.is_built_in:
        return key in SIZE_KEYS
    return key in ("n", "c", "k", "size") and op.operation.needs(key)


def _format_range(op: Op, key: str) -> range:
    usual = () if op.is_built_in else op.operation.keys[key].usual
    return range(min(usual), max(usual) + 1) if usual else SIZE_KEYS[key]


def _unused_and_defaults(op: Op, arithmetic: Mapping[str, Any]) -> tuple[set[str], dict[str, Any]]:
    """Return the keys without an effect, and each key's default. Raises JobError if no job has this arithmetic."""
    operation = op.operation
    if not op.is_built_in:
        if not operation.takes(operation.keys["dtype"].read(arithmetic["dtype"])):
            raise JobError(f"dtype: {op} does not take {arithmetic['dtype']}")
        defaults = {name: key.default for name, key in operation.keys.items() if not operation.needs(name)}
        return set(), {name: default for name, default in defaults.items() if not callable(default)}
    sample = _smallest_job(op, arithmetic)
    values = {name: getattr(sample, name) for name in operation.keys if name != "op"}
    return unused_keys(sample), {name: value[0] if name in AXIS_KEYS else value for name, value in values.items()}


def _smallest_job(op: Op, arithmetic: Mapping[str, Any]) -> Job:
    shape = {name: 1 for name in op.operation.required if name in SIZE_KEYS} | {"size": [1, 1]}
    additions = additions_in_use()
    use_additions(None)  # a device's own tensors may make no sense for so small a job
    try:
        return make_job(op=op, **shape, **arithmetic)
    finally:
        use_additions(additions)


def _legal_options(op: Op, arithmetic: Mapping[str, Any]) -> dict[str, Values]:
    """Return the values that the job format leaves to the options, where the arithmetic narrows them."""
    dtype: DType = arithmetic["dtype"]
    if not op.is_built_in:
        return {"dtype": [dtype]}
    legal: dict[str, Values] = {key: [None] for key in ("requant", "rounding", *_AVERAGE_SCALES)}
    legal |= {key: [value] for key, value in arithmetic.items()}
    legal["dy_dtype"] = [DType.E4M3, DType.E5M2] if dtype is DType.E4M3 else [dtype]
    legal["w_dtype"] = INTEGERS
    if arithmetic.get("requant"):
        legal |= {"out_dtype": INTEGERS, "acc_bits": range(2, 65)}
    else:
        legal |= {"out_dtype": list(op.operation.result_types(dtype)), "acc_bits": range(2, 33)}
    if "x_scale" in arithmetic:
        legal |= dict.fromkeys(_AVERAGE_SCALES, _A_NUMBER) | {"per_channel": [False], "overflow": ["saturate"]}
    return legal
