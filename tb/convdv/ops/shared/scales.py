"""The `scale`, or `multiplier` and `shift`, within a device's limits that come nearest to a wanted factor."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.stimulus.draws import Array
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import Keys
from convdv.stimulus.options import INT32, SHIFTS
from convdv_golden import AddJob

from .support import SummingJob

_FIXED_POINT_RANGES = {"multiplier": INT32, "shift": SHIFTS}
_CLOSE_ENOUGH = 0.01  # octaves from the nearest factor
_SHORTEST_SHIFT_SHARE = 0.3
_LONGEST_SHIFT_SHARE = 0.5


class Scales(NamedTuple):
    """Holds the values that each key of one factor may have, in rising order. None is any float32."""

    values: dict[str, Sequence[Any] | None]  # by the key without its prefix

    @classmethod
    def of(cls, job: SummingJob | AddJob, free: FreeKeys, prefix: str = "") -> "Scales":
        """Return the values allowed for the result's scaling keys, or for an input's with a prefix such as "a_"."""
        names = ("scale",) if job.requant == "float" else _FIXED_POINT_RANGES
        values: dict[str, Sequence[Any] | None] = {}
        for name in names:
            key = prefix + name
            is_by_channel = key in job.plain.inputs
            if is_by_channel or free.may_change(key):
                values[name] = _rising(free.limit.get(key), _FIXED_POINT_RANGES.get(name))
            else:
                values[name] = [getattr(job, key)]
        return cls(values)

    @property
    def has_negatives(self) -> bool:
        """Return whether the factor may be negative."""
        values = self.values.get("scale", self.values.get("multiplier"))
        return values is None or values[0] < 0

    def near(self, factor: float, rng: np.random.Generator, exact: bool = False) -> Keys:
        """Return keys for a factor: the closest if `exact`, and otherwise any that come nearly as close."""
        if "scale" in self.values:
            scales = self.values["scale"]
            return {"scale": float(np.float32(factor if scales is None else _nearest(scales, factor)))}
        return self._fixed_point_near(factor, rng, exact)

    def _fixed_point_near(self, factor: float, rng: np.random.Generator, exact: bool) -> Keys:
        """Find the nearest multiplier for each shift, and draw one of the pairs that come closest."""
        multipliers = self.values["multiplier"] or ()
        shifts = map(int, self.values["shift"] or ())
        pairs = [(int(_nearest(multipliers, math.ldexp(factor, shift))), shift) for shift in shifts]
        errors = [_octaves_apart(math.ldexp(multiplier, -shift), factor) for multiplier, shift in pairs]
        most = min(errors) + (0 if exact else _CLOSE_ENOUGH)
        close = [pair for pair, error in zip(pairs, errors, strict=True) if error <= most]
        # Only an odd multiplier gives products one unit beside a tie, and the shortest shift likeliest has one.
        if exact and rng.random() < _SHORTEST_SHIFT_SHARE:
            close = close[:1]
        # Converters use the multiplier's whole width, so the longest shift comes most often.
        multiplier, shift = close[-1 if rng.random() < _LONGEST_SHIFT_SHARE else rng.integers(len(close))]
        return {"multiplier": multiplier, "shift": shift}


def prefixed(prefix: str, keys: Keys) -> Keys:
    """Return the keys that `Scales.near` gave, under the names that they have for one input."""
    return {prefix + name: value for name, value in keys.items()}


def channel_factors(job: SummingJob, inputs: Arrays) -> Array:
    """Return what each channel's sums are multiplied by."""
    job = job.plain

    def by_channel(name: str) -> Array:
        return np.asarray(inputs[name] if name in job.inputs else getattr(job, name))

    factors = by_channel("scale") * np.ldexp(by_channel("multiplier").astype(np.float64), -by_channel("shift"))
    return np.broadcast_to(factors, job.result.channels)


def _rising(allowed: object, legal: range | None) -> Sequence[Any] | None:
    """Return the numbers that a limit allows for a key, within those that the job format does."""
    if isinstance(allowed, range):
        rising = allowed if allowed.step > 0 else allowed[::-1]
        return rising[bisect_left(rising, legal.start) : bisect_left(rising, legal.stop)] if legal else rising
    if isinstance(allowed, Sequence):
        return sorted(value for value in allowed if not isinstance(value, str | None))  # a scale may be "none"
    return legal


def _octaves_apart(value: float, wanted: float) -> float:
    return abs(math.log2(abs(value / wanted))) if value else math.inf


def _nearest(values: Sequence[float], wanted: float) -> float:
    """Return the nearest of the values, but not 0 if there is another."""
    above = bisect_left(values, wanted)
    # Two on either side, in case the nearest one is 0.
    return min(values[max(0, above - 2) : above + 2], key=lambda value: (value == 0, abs(value - wanted)))
