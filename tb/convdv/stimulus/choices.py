"""The values of a device's options, as they are combined. A long range counts as its default and the rest."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from convdv.device.base import Device
from convdv.device.job_options import additions_of
from convdv.device.limits import meets, unused_keys
from convdv.device.values import Constraints, Values, Where, allows, only_on, spelt
from convdv_golden import Job, Key, Op

from .kinds import EXTENT_END, SEVERAL
from .limit_spaces import spaces_of
from .options import USUAL_INTEGERS
from .search import witness
from .space import AXIS_KEYS, DIMS, HEIGHT_AXIS, SIZE_KEYS, WIDTH_AXIS, WINDOW_END, Space, slots_of

# Up to so many values of one key each count by themselves.
_MOST_SIZES = 5
_MOST_OPTIONS = 16
_COUNTS = ("c", "k", "size")  # the tour of sizes has these
# These follow each job's data, unless the limits leave only a few values.
_FITTED = re.compile(r"([ab]_|x_|out_)?(scale|multiplier|shift)|left_shift|clamp")


class Choice(NamedTuple):
    """Stands for one value of an option, or a class of its values."""

    key: str
    label: str
    ways: Sequence[Constraints]  # any of them makes the choice; the first is the one to prefer

    def __str__(self) -> str:
        return f"{self.key}.{self.label}"

    def narrow(self, space: Space) -> Space | None:
        """Return the part of a space that makes this choice, or None."""
        if not (self.key in space.options or slots_of(self.key)[-1] in space.numbers or self.key in space.unlisted):
            return None
        return next(filter(None, map(space.within, self.ways)), None)


@cache
def choices_of(device: Device, op: Op) -> list[Choice]:
    """Return the choices of each key of an operation for which the device's limits leave more than one."""
    spaces = list(filter(witness, spaces_of(device, op)))
    keys = dict.fromkeys(key for space in spaces for key in (*space.options, *(slot.key for slot in space.numbers)))
    choices = []
    for key in keys:
        if any(key in space.options for space in spaces):
            offered = _option_choices(key, spaces)
        elif key in (*SIZE_KEYS, DIMS.key) and key not in _COUNTS:
            offered = _size_choices(key, spaces)
        else:
            continue
        possible = [choice for choice in offered if any(map(choice.narrow, spaces))]
        if len(possible) > 1:
            choices += possible
    return choices


def choices_made(job: Job, device: Device) -> list[Choice]:
    """Return the choices that a job makes, in the order of `choices_of`."""
    unused = unused_keys(job)
    choices = (choice for choice in choices_of(device, job.op) if choice.key not in unused)
    return [choice for choice in choices if any(meets(job, way) for way in choice.ways)]


def _label(value: object) -> str:
    return re.sub(r"[^\w.+-]+", "_", spelt(value)).strip("_") or "_"


def _option_choices(key: str, spaces: Sequence[Space]) -> Iterator[Choice]:
    """Yield each value that a limit lists. Where one leaves the key wide open, yield its default and the rest."""
    op = spaces[0].op
    definition = op.operation.keys.get(key)
    if definition:
        default = definition.default
    else:
        additions = additions_of(spaces[0].device)
        assert additions  # no other key lacks a definition
        default = additions.options[key].default
    lists = [_few_values(key, space.options[key], definition) for space in spaces if key in space.options]
    values = [value for few in lists for value in few]
    is_wide = not all(lists)
    if is_wide and definition and op.is_built_in and _FITTED.fullmatch(key):
        is_wide = False
    else:
        values += [space.unlisted[key] for space in spaces if key in space.unlisted]
    if is_wide and default is not None:
        values.append(default)
    yield from (Choice(key, _label(value), [{key: [value]}]) for value in dict.fromkeys(values))
    if is_wide:
        yield Choice(key, "other", [{key: Where(lambda value: value not in values)}])


def _few_values(key: str, values: Values, definition: Key | None) -> Sequence[Any]:
    """Return the values of an option if they are few enough to count one by one, and else none."""
    if isinstance(values, list | range):
        return values if len(values) <= _MOST_OPTIONS or key.endswith("dtype") else []
    if key.endswith("dtype") and definition:
        return [dtype for dtype in USUAL_INTEGERS if allows(values, key, dtype)]
    usual = definition.usual if definition else ()
    return usual if all(isinstance(value, str | bool) for value in usual) else []


def _size_choices(key: str, spaces: Sequence[Space]) -> Iterator[Choice]:
    """Yield the default and each value of a short range. A long range adds classes for the rest."""
    slots = slots_of(key)[HEIGHT_AXIS:]  # only some jobs have a depth
    ranges = [space.numbers[slot] for space in spaces for slot in slots if slot in space.numbers]
    short = [numbers for numbers in ranges if len(numbers) <= _MOST_SIZES or isinstance(numbers, list)]
    least = 0 if key.startswith(("pad", "halo")) else 1
    values = {value for numbers in short for value in numbers}
    for value in sorted(values | {least}):
        yield Choice(key, str(value), _ways(key, [value], is_default=value == least))
    if key == "groups":
        yield Choice(key, "depthwise", [{key: SEVERAL, "channels_per_group": [1]}])
        yield Choice(key, "grouped", [{key: SEVERAL, "channels_per_group": SEVERAL}])
    elif len(short) < len(ranges):
        yield Choice(key, "negative", _ways(key, range(1 - WINDOW_END, 0), is_default=False))
        yield Choice(key, "more", _ways(key, range(least + 1, EXTENT_END), is_default=False))


def _ways(key: str, values: Values, is_default: bool) -> list[Constraints]:
    """Return the ways to have a value. A default counts only on all axes, and any other value on a single one too."""
    axes = (WIDTH_AXIS, HEIGHT_AXIS) if key in AXIS_KEYS and not is_default else ()
    return [{key: values}, *({key: only_on(axis, values)} for axis in axes)]
