"""Reads the values of a key as users type them, in an adapter's limits and in a test's constraints."""

from collections.abc import Collection, Sequence, Set
from numbers import Real
from typing import Any

import numpy as np

from convdv_golden import JobError, Key

from .values import PerAxis, Values

_AXIS_COUNTS = (2, 3)


def is_collection(value: object) -> bool:
    """Return whether this is several values, and not one."""
    return isinstance(value, Collection) and not isinstance(value, str)


def read_values(name: str, key: Key | None, given: Any) -> Values | PerAxis:
    """Return a collection of values in the one form that the bench reads, or raise JobError.

    `key` reads names as a job file does, so that `fp16` or `NHWC` does not silently match nothing.
    """
    has_axes = name == "size" or bool(key and key.per_axis)
    if has_axes and isinstance(given, tuple) and any(entry is None or is_collection(entry) for entry in given):
        if len(given) not in _AXIS_COUNTS:
            raise JobError(f"needs a list or range for each of 2 or 3 axes, not for {len(given)}")
        return PerAxis(tuple(_read_collection(name, key, axis) for axis in given))
    return _read_collection(name, key, given)


def _read_collection(name: str, key: Key | None, given: Any) -> Values:
    if given is None:
        return None
    if not (is_collection(given) and len(given)):
        raise JobError(f"must be a list or range of values, or None for any, not {given!r}")
    if isinstance(given, range):
        return given if given.step > 0 else given[::-1]
    if isinstance(given, Set):  # its order differs from process to process, and so would a seed's jobs
        given = sorted(given, key=str)
    return [_read_value(name, key, value) for value in given]


def _read_value(name: str, key: Key | None, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return key.read(value) if key else value
    if name == "clamp" and isinstance(value, Sequence | np.ndarray) and len(value) == 2:
        return tuple(map(int, value))
    if value is None or isinstance(value, Real):
        return value
    hint = "; a limit for each axis is a tuple of lists or ranges" if is_collection(value) else ""
    raise JobError(f"must list numbers or names, not {value!r}{hint}")
