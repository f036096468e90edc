"""Sets of values, in the forms in which limits and tests give them for a job key."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

_MOST_SAMPLES = 256  # the most values of a range that a predicate narrows


@dataclass(frozen=True)
class Where:
    """Holds the values that satisfy a predicate, for a set that cannot be listed."""

    holds: Callable[[Any], Any]
    words: str = "other values"

    def __contains__(self, value: object) -> bool:
        return bool(self.holds(value))


Values = Sequence[Any] | Where | None
"""A list, a rising range or a predicate. None stands for any value."""


@dataclass(frozen=True)
class PerAxis:
    """Holds a set of values for each spatial axis. The last one is the width's."""

    axes: tuple[Values, ...]


Constraints = Mapping[str, Values | PerAxis]
"""The values that each key may have."""

Numbers = Sequence[int]
"""Whole numbers in rising order."""


def on_axis(values: Values | PerAxis, axis: int) -> Values:
    """Return the values for one axis, counted from the end, so that -1 is the width."""
    if not isinstance(values, PerAxis):
        return values
    return values.axes[axis] if -axis <= len(values.axes) else None


def only_on(axis: int, values: Values) -> PerAxis:
    """Return a constraint on one axis, which leaves the others free."""
    later_axes = (None,) * (-axis - 1)
    return PerAxis((values, *later_axes))


def allows(values: Values | PerAxis, key: str, value: Any) -> bool:
    """Return whether a set holds this value of `key`. A per-axis value must be held on every axis."""
    if values is None:
        return True
    if type(value) is int and type(values) is not PerAxis:  # by far the commonest, and asked for in inner loops
        return value in values  # type: ignore[operator]
    if key == "clamp" and isinstance(value, tuple) and _lists_pairs(values):
        return value in values  # type: ignore[operator]
    if isinstance(values, PerAxis):
        return all(allows(on_axis(values, axis), key, value[axis]) for axis in range(-len(value), 0))
    if isinstance(value, tuple):
        return all(map(partial(allows, values, key), value))
    if isinstance(values, range):  # `in` would compare anything but an int with every member
        return isinstance(value, Real) and value % 1 == 0 and math.floor(value) in values
    if key.endswith("scale") and isinstance(value, float) and not isinstance(values, Where):
        return any(np.float32(listed) == np.float32(value) for listed in values if listed is not None)
    return value in values


def _lists_pairs(values: Values | PerAxis) -> bool:
    return isinstance(values, list) and any(isinstance(entry, tuple) for entry in values)


def intersection(old: Values, new: Values, key: str = "") -> Values:
    """Return the values of `key` that both sets hold. A value that `new` repeats, to make it likelier, stays so."""
    if old is None or new is None:
        return new if old is None else old
    if isinstance(new, list):
        return [value for value in new if allows(old, key, value)]
    if isinstance(old, list):
        return [value for value in old if allows(new, key, value)]
    if isinstance(old, range) and isinstance(new, range):
        return _common_range(old, new)
    if isinstance(old, Where) and isinstance(new, Where):
        return Where(lambda value: value in old and value in new, new.words)
    numbers, predicate = (new, old) if isinstance(old, Where) else (old, new)
    assert isinstance(numbers, range)
    samples = {*numbers[:: 1 + len(numbers) // _MOST_SAMPLES], *numbers[-1:]}
    return [value for value in sorted(samples) if value in predicate]


def _common_range(first: range, second: range) -> range:
    if not (first and second):
        return range(0)
    divisor = math.gcd(first.step, second.step)
    if (second.start - first.start) % divisor:
        return range(0)
    # The Chinese remainder theorem gives one number that lies on both grids.
    period = second.step // divisor
    steps = (second.start - first.start) // divisor * pow(first.step // divisor, -1, period)
    shared = first.start + steps * first.step
    step = first.step * period
    low = max(first[0], second[0])
    high = min(first[-1], second[-1])
    return range(low + (shared - low) % step, high + 1, step)


def narrowed(numbers: Numbers, values: Values) -> Numbers:
    """Return the numbers that the set holds."""
    common = intersection(numbers, values)
    assert isinstance(common, list | range)
    return common if isinstance(common, range) else sorted(map(int, common))


def between(numbers: Numbers, low: float = -math.inf, high: float = math.inf) -> Numbers:
    """Return the numbers from `low` to `high`, both included."""
    if numbers and low <= numbers[0] and numbers[-1] <= high:
        return numbers
    return numbers[bisect_left(numbers, low) : bisect_right(numbers, high)]


def nearest(numbers: Numbers, wanted: float) -> int:
    """Return the number that is nearest to `wanted`, and of two the smaller."""
    if wanted <= numbers[0]:
        return numbers[0]
    if wanted >= numbers[-1]:
        return numbers[-1]
    above = bisect_left(numbers, wanted)
    lower = numbers[above - 1]
    upper = numbers[above]
    return lower if wanted - lower <= upper - wanted else upper


def in_words(values: Values | PerAxis) -> str:
    """Describe a set for a message."""
    if values is None:
        return "any value"
    if isinstance(values, Where):
        return values.words
    if isinstance(values, PerAxis):
        return " by ".join(f"({in_words(axis)})" for axis in values.axes)
    if isinstance(values, range) and len(values) > 1:
        steps = f" in steps of {values.step}" if values.step > 1 else ""
        return f"{values[0]} to {values[-1]}{steps}"
    return ", ".join(dict.fromkeys(map(spelt, values)))


def spelt(value: object) -> str:
    """Write a value as a job file does."""
    return str(list(value) if isinstance(value, tuple) else value).lower()
