"""Turns drawn keys into a job of the right size: quick to simulate, or at and past the size of the buffers."""

from bisect import bisect_left

import numpy as np

from convdv_golden import Job, JobError, make_job

from ..devices import Device
from ..errors import SetupError
from .dice import Dice, Jobs, Keys, Unlucky

_TRIES = 400
_LARGEST = 65_535
_SMALL_CYCLES = 6_000
_LARGE_CYCLES = 40_000
_MOST_BYTES = 1 << 21
_STRETCHED_SHARE = 0.3


def draw_job(jobs: Jobs, rng: np.random.Generator, device: Device) -> Job:
    dice = Dice(rng, device, jobs.wanted)
    stretches, reason = dice.chance(_STRETCHED_SHARE), ""
    for attempt in range(_TRIES):
        # A test that asks for large sizes gets them in the end, and so does one whose sizes cannot stretch.
        patience = 2 ** (attempt // 20)
        try:
            keys = jobs.draw(dice)
            job = _checked(keys, device, _SMALL_CYCLES * patience, _MOST_BYTES * patience)
            if stretches and attempt < 40 and 0 < device.estimate(job).fill <= 1:
                job = _checked(_stretched(keys, dice), device, _LARGE_CYCLES, _MOST_BYTES)
        except (JobError, Unlucky) as error:
            reason = str(error)
        else:
            return job
    raise SetupError(f"the test drew {_TRIES} jobs and could use none; the last because {reason}")


def _checked(keys: Keys, device: Device, most_cycles: float, most_bytes: int) -> Job:
    job = make_job(**keys)
    if refusal := device.refusal(job):
        raise Unlucky(refusal)
    too_large = max(spec.nbytes for spec in (*job.operands, job.result)) > most_bytes
    if too_large or device.estimate(job).cycles > most_cycles:
        raise Unlucky("it would take too long")
    return job


def _stretched(keys: Keys, dice: Dice) -> Keys:
    """Grow one or two sizes to just before or after the point where the job fills the buffers a number of times."""
    fixed = {
        *dice.wanted,
        *(name for name, key in (("c", "channels"), ("k", "filters")) if f"{key}_per_group" in dice.wanted),
    }
    free = [name for name in ("n", "c", "c", "k", "size", "size") if name in keys and name not in fixed]
    if not free:
        return keys
    target = dice.one_of([1, 1, 1.5, 2, 3])
    if dice.chance(0.4):
        keys = _grown(keys, dice.one_of(free), target / dice.one_of([2, 4, 8]), dice)
    return _grown(keys, dice.one_of(free), target, dice)


def _grown(keys: Keys, name: str, fill: float, dice: Dice) -> Keys:
    axis, unit = dice.one_of(range(len(keys["size"]))), keys.get("groups", 1) if name in ("c", "k") else 1
    values = range(keys[name][axis] if name == "size" else keys[name], _LARGEST + 1, unit)

    def with_value(value: int) -> Keys:
        return keys | {name: [*keys[name][:axis], value, *keys[name][axis + 1 :]] if name == "size" else value}

    def overflows(value: int) -> bool:
        return (
            dice.device.estimate(_checked(with_value(value), dice.device, 4 * _LARGE_CYCLES, 4 * _MOST_BYTES)).fill
            > fill
        )

    high = 1
    while not overflows(values[high - 1]):
        if high == len(values):
            raise Unlucky(f"{name} cannot fill the buffers")
        high = min(4 * high, len(values))
    first = bisect_left(values, True, high // 4, high - 1, key=overflows)
    return with_value(values[max(0, first - dice.chance(0.15))])
