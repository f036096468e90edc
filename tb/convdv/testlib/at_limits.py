"""Jobs in which a key is at the largest value that the job format and the device allow."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from convdv_golden import Job, JobError, make_job

from ..core.device import Device, MemoryMappedDevice
from ..core.errors import SetupError
from ..core.opt_in import allows, plain_limits
from ..stimulus.randomizer import ConstraintError, Jobs, Keys, Randomizer
from ..stimulus.sizing import checked, rising_numbers
from .large import LargeJobsTest

# Under these a wrong sum, prior value or bias still shows in most results.
_WHOLE_EPILOGUE: dict[str, list[Any]] = {
    "bias": [True],
    "alpha": [3, -2],
    "beta": [2, -1],
    "relu": [True],
    "out_dtype": ["int32", "float32"],
}
_TRIES = 40
_STREAM_SCALE = 10  # Python may have to drive each cycle


def at_limit(kind: Jobs, axes: Sequence[int] = (), **limits: int) -> Jobs:
    """Sets each of these keys to its limit, or to the device's if that is nearer to 0, on `axes` or a random one."""

    def draw(rand: Randomizer) -> Keys:
        keys = replace(kind, constraints=rand.constraints).draw(rand)
        dims = len(keys["size"])
        chosen = {axis % dims for axis in axes} or {rand.one_of(range(dims))}
        for name, limit in limits.items():
            if name in keys:
                value, old = _furthest(rand.device, name, limit), keys[name]
                is_per_axis = isinstance(old, list)
                keys[name] = [value if i in chosen else it for i, it in enumerate(old)] if is_per_axis else value
        return keys

    return Jobs(draw, kind.constraints)


def _furthest(device: Device, name: str, limit: int) -> int:
    if (allowed := (device.limits or {}).get(name)) is None:
        return limit
    rising = rising_numbers(allowed)
    within = rising[bisect_left(rising, -abs(limit)) : bisect_right(rising, abs(limit))]
    return int(within[-1 if limit > 0 else 0]) if within else 0


def _within(kind: Jobs, device: Device) -> Jobs:
    """Where the device does not take the small value that keeps a job short, the key is random."""
    limits = plain_limits(device.limits) or {}
    lacking = {
        name
        for name, values in kind.constraints.items()
        if name != "op"
        and not any(allows(limits, name, it) for it in (values if isinstance(values, list) else [values]))
    }
    lacking |= {"size"} if "filter" in lacking else set()
    return replace(kind, constraints={name: it for name, it in kind.constraints.items() if name not in lacking})


class LimitsTest(LargeJobsTest):
    """Takes its kinds in turn, so that every seed reaches the same limits. Skips those that the device lacks."""

    scale = 150
    mutant_shares = 50

    def _kind_and_job(
        self, kinds: Sequence[Jobs], number: int, rng: np.random.Generator, device: Device
    ) -> tuple[Jobs, Job]:
        limits = plain_limits(device.limits)
        scale = self.scale if isinstance(device, MemoryMappedDevice) else _STREAM_SCALE
        epilogue = {
            name: values
            for name, values in _WHOLE_EPILOGUE.items()
            if limits is None or (name in limits and any(allows(limits, name, value) for value in values))
        }
        for turn in range(number - 1, number - 1 + len(kinds)):
            plain = _within(kinds[turn % len(kinds)], device)
            for attempt in range(_TRIES):
                kind = replace(plain, constraints={**epilogue, **plain.constraints}) if attempt < _TRIES / 2 else plain
                with suppress(JobError, ConstraintError):
                    keys = kind.keys(Randomizer(rng, device, kind.constraints))
                    return kind, checked(make_job(**keys), device, scale)
        raise SetupError("the device takes no short job with a key at its limit")
