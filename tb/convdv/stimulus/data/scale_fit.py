"""The `scale`, or `multiplier` and `shift`, within a device's limits that come nearest to a wanted factor."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv_golden import Job

Array = NDArray[Any]
Limits = Mapping[str, Any]  # the dict of a device's limits that takes the job
_ANY = {"multiplier": range(-(2**31), 2**31), "shift": range(63)}


class Scales(NamedTuple):
    """The values that each of a job's parameters may have, in rising order. None is any float32."""

    values: dict[str, Sequence[Any] | None]

    @classmethod
    def of(cls, job: Job, limits: Limits, fixed: Sequence[str] = (), prefix: str = "") -> "Scales":
        """With a prefix, those of one input of an add."""

        def choices(name: str) -> Sequence[Any] | None:
            if not job.per_channel and (prefix + name in fixed or prefix + name not in limits):
                return [getattr(job.plain, prefix + name)]
            if (allowed := limits.get(prefix + name)) is None:
                return _ANY.get(name)
            if not isinstance(allowed, range):
                return sorted(value for value in allowed if not isinstance(value, str | None))  # not "none"
            rising, legal = allowed if allowed.step > 0 else allowed[::-1], _ANY.get(name)
            return rising[bisect_left(rising, legal.start) : bisect_left(rising, legal.stop)] if legal else rising

        return cls({name: choices(name) for name in (("scale",) if job.requant == "float" else _ANY)})

    @property
    def has_negatives(self) -> bool:
        values = self.values.get("scale", self.values.get("multiplier"))
        return values is None or values[0] < 0

    def near(self, factor: float, rng: np.random.Generator, exact: bool = False) -> dict[str, Any]:
        """Return keys for a factor. Unless they must be `exact`, those within 1% of the nearest serve too."""
        if "scale" in self.values:
            scales = self.values["scale"]
            return {"scale": float(np.float32(factor if scales is None else _nearest(scales, factor)))}
        multipliers, shifts = self.values["multiplier"] or (), self.values["shift"] or ()
        pairs = [(int(_nearest(multipliers, math.ldexp(factor, int(shift)))), int(shift)) for shift in shifts]
        errors = [abs(math.log2(abs(math.ldexp(m, -shift) / factor))) if m else math.inf for m, shift in pairs]
        most = min(errors) + (0 if exact else 0.01)
        close = [pair for pair, error in zip(pairs, errors, strict=True) if error <= most]
        if exact and rng.random() < 0.3:  # only an odd multiplier gives products one unit beside a tie
            close = close[:1]
        # Converters use the multiplier's whole width, so the longest shift comes most often.
        multiplier, shift = close[-1 if rng.random() < 0.5 else rng.integers(len(close))]
        return {"multiplier": multiplier, "shift": shift}


def channel_factors(job: Job, inputs: Arrays) -> Array:
    """Return what each channel's sums are multiplied by."""
    scale, multiplier, shift = (
        np.asarray(inputs[name] if name in job.plain.inputs else getattr(job, name))
        for name in ("scale", "multiplier", "shift")
    )
    return np.broadcast_to(scale * np.ldexp(multiplier.astype(np.float64), -shift), job.plain.result.shape[1])


def _nearest(values: Sequence[Any], wanted: float) -> Any:
    """Not 0, if there is another."""
    at = bisect_left(values, wanted)
    return min(values[max(0, at - 2) : at + 2], key=lambda value: (value == 0, abs(value - wanted)))
