"""The values of a device's options, as they are combined. A long range counts as its default and the rest."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from convdv.device.base import Device
from convdv.device.job_options import use_options_of
from convdv.device.limits import meets, unused_keys
from convdv.device.values import Constraints, Values, Where, allows, only_on, spelt
from convdv_golden import Job, Key, Op

from .options import USUAL_INTEGERS
from .search import witness
from .space import AXIS_KEYS, DIMS, SIZE_KEYS, Space, slots_of, spaces_of

_MOST_SIZES, _MOST_OPTIONS = 5, 16  # values of one key that each count by themselves
_SEVERAL = range(2, 65_536)
_COUNTS = ("c", "k", "size")  # the tour of sizes has these
# These follow each job's data, unless the limits leave only a few values.
_FITTED = re.compile(r"([ab]_|x_|out_)?(scale|multiplier|shift)|left_shift|clamp")


class Choice(NamedTuple):
    """One value of an option, or a class of its values."""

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
        is_option = any(key in space.options for space in spaces)
        if is_option:
            offered = _option_choices(key, spaces)
        else:
            offered = _size_choices(key, spaces) if key in (*SIZE_KEYS, DIMS.key) and key not in _COUNTS else iter(())
        possible = [choice for choice in offered if any(map(choice.narrow, spaces))]
        choices += possible if len(possible) > 1 else []
    return choices


def choices_made(job: Job, device: Device) -> list[Choice]:
    """Return the choices that a job makes, in the order of `choices_of`."""
    unused = unused_keys(job.plain) - dict(job.own.options if job.own else ()).keys()
    choices = (choice for choice in choices_of(device, job.op) if choice.key not in unused)
    return [choice for choice in choices if any(meets(job, way) for way in choice.ways)]


def _label(value: Any) -> str:
    return re.sub(r"[^\w.+-]+", "_", spelt(value)).strip("_") or "_"


def _option_choices(key: str, spaces: Sequence[Space]) -> Iterator[Choice]:
    """Yield each value that a limit lists. Where one leaves the key wide open, yield its default and the rest."""
    additions = use_options_of(spaces[0].device)
    own = additions.options.get(key) if additions else None
    definition = None if own else spaces[0].op.operation.keys[key]
    lists = [_few_values(key, space.options[key], definition) for space in spaces if key in space.options]
    values = [value for few in lists for value in few]
    is_wide = not all(lists)
    if is_wide and not own and spaces[0].op.is_built_in and _FITTED.fullmatch(key):
        is_wide = False
    else:
        values += [space.unlisted[key] for space in spaces if key in space.unlisted]
    default = own.default if own else definition and definition.default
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
    ranges = [space.numbers[slot] for space in spaces for slot in slots_of(key)[-2:] if slot in space.numbers]
    short = [numbers for numbers in ranges if len(numbers) <= _MOST_SIZES or isinstance(numbers, list)]
    least = 0 if key.startswith(("pad", "halo")) else 1
    values = {value for numbers in short for value in numbers}
    for value in sorted(values | {least}):
        yield Choice(key, str(value), _ways(key, [value], is_default=value == least))
    if key == "groups":
        yield Choice(key, "depthwise", [{key: _SEVERAL, "channels_per_group": [1]}])
        yield Choice(key, "grouped", [{key: _SEVERAL, "channels_per_group": _SEVERAL}])
    elif len(short) < len(ranges):
        yield Choice(key, "negative", _ways(key, range(-255, 0), is_default=False))
        yield Choice(key, "more", _ways(key, range(least + 1, 65_536), is_default=False))


def _ways(key: str, values: Values, is_default: bool) -> list[Constraints]:
    """A default counts only on all axes. Any other value may have to make do with one."""
    axes = (-1, -2) if key in AXIS_KEYS and not is_default else ()
    return [{key: values}, *({key: only_on(axis, values)} for axis in axes)]
