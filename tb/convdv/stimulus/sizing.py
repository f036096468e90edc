"""Turns random keys into a job of the right size: quick to simulate, or at and past the size of the buffers."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from convdv_golden import Job, JobError, Op, known_keys, make_job

from ..core.device import Device, has_small_jobs, refusal_of
from ..core.errors import SetupError
from ..core.limits import operation_of
from ..core.opt_in import allows
from .conv import CONVOLUTIONS
from .randomizer import ConstraintError, Jobs, Keys, Randomizer, T

_TRIES = 400
_LARGEST = 65_535
_SMALL_CYCLES = 6_000
_SHARE_IF_SLOW = 0.25
_SMALL_BYTES = 1 << 21
_STRETCHED_SCALE = 7
_STRETCHED_SHARE = 0.3
_LONGEST_SCALE = 14
_LONGEST_TRIES = 80
_TIES_TRIES = 40
_TIES_RESULTS = 64
_TIES_ROOM = 4  # codes between the zero point and either clamp
_OF_A_SUM = ("n", "c", "k", "size", "filter", "stride", "dilation", "groups")


def first_usable(attempt: Callable[[int], T]) -> T:
    """`attempt` gets its number, and raises if what it drew is no job, or none for this device."""
    for number in range(_TRIES):
        try:
            return attempt(number)
        except (JobError, ConstraintError) as error:
            reason = str(error)
    raise SetupError(f"the test generated {_TRIES} jobs and could use none; the last because {reason}")


def draw_job(jobs: Jobs, rng: np.random.Generator, device: Device) -> Job:
    rand = Randomizer(rng, device, jobs.constraints)
    stretches = rand.chance(_STRETCHED_SHARE)

    def attempt(number: int) -> Job:
        # A test that asks for large sizes gets them in the end, and so does one whose sizes cannot stretch.
        keys, patience = jobs.draw(rand), 2 ** (number // 20)
        job = _sized(make_job(**keys), device, patience)
        if stretches and number < 40 and 0 < device.estimate(job).fill <= 1:
            return _sized(make_job(**_stretched(keys, rand)), device, _STRETCHED_SCALE)
        return job

    return first_usable(attempt)


def longest_job(jobs: Jobs, rng: np.random.Generator, device: Device) -> Job | None:
    """A job whose sums are as long as the listed limits allow, or as there is time for. None if they list none."""
    listed = {
        key: rising_numbers(allowed) for key, allowed in (device.limits or {}).items() if key in _OF_A_SUM and allowed
    }
    listed = {key: values for key, values in listed.items() if values}
    if not listed.keys() & {"c", "k", "filter"}:
        return None
    rand = Randomizer(rng, device, jobs.constraints)
    for number in range(_LONGEST_TRIES):
        with suppress(JobError, ConstraintError):
            op, share = rand.key("op", Op.known()), 0.75 ** (number // 4)
            long = ("filter", "k" if op == Op.CONV_DGRAD else "c") if op in CONVOLUTIONS else ("filter",)
            wanted: Keys = {
                key: values[int((len(values) - 1) * share)] if key in long else values[0]
                for key, values in listed.items()
                if key in operation_of(op).keys and key != "size"
            }
            sizes = listed.get("size", range(1, _LARGEST))
            first = min(bisect_left(sizes, wanted.get("filter", 3)), len(sizes) - 1)
            wanted |= {"size": list(sizes[first : first + 3])}
            kind = replace(jobs, constraints={**wanted, **jobs.constraints, "op": op})
            return _sized(make_job(**kind.draw(rand)), device, _LONGEST_SCALE)
    return None


def job_for_ties(jobs: Jobs, turn: int, rng: np.random.Generator, device: Device) -> Job | None:
    """A job with the device's next rule, and many results on both sides of zero. None if there is no such job."""
    limits = device.limits or {}
    rules = [rule for rule in known_keys()["requant"].usual if "requant" in limits and allows(limits, "requant", rule)]
    if not rules:
        return None
    rule = rules[turn % len(rules)]
    kind = replace(jobs, constraints={"requant": rule, "relu": False, **jobs.constraints})
    rand = Randomizer(rng, device, kind.constraints)
    for _ in range(_TIES_TRIES):
        with suppress(JobError, ConstraintError):
            job = _sized(make_job(**kind.draw(rand)), device)
            has_both_signs = job.clamp and job.clamp[0] + _TIES_ROOM <= job.out_zero <= job.clamp[1] - _TIES_ROOM
            if job.requant == rule and has_both_signs and math.prod(job.result.shape) >= _TIES_RESULTS:
                return job
    return None


def rising_numbers(allowed: Collection[Any]) -> Sequence[int]:
    if isinstance(allowed, range):
        return allowed if allowed.step > 0 else allowed[::-1]
    return sorted(value for value in allowed if not isinstance(value, str))


def checked(job: Job, device: Device, scale: float = 1) -> Job:
    """The job, if the device takes it and it is at most `scale` times the size of a small one."""
    if refusal := refusal_of(device, job):
        raise ConstraintError(refusal)
    too_large = max(spec.nbytes for spec in (*job.operands, job.result)) > scale * _SMALL_BYTES
    if too_large or device.estimate(job).cycles > scale * _SMALL_CYCLES:
        raise ConstraintError("it would take too long")
    return job


def _sized(job: Job, device: Device, scale: float = 1) -> Job:
    """For a job that may have any size, and so is smaller on a slow simulator."""
    return checked(job, device, scale * (_SHARE_IF_SLOW if has_small_jobs(device) else 1))


def _stretched(keys: Keys, rand: Randomizer) -> Keys:
    """Grow one or two sizes to just before or after the point where the job fills the buffers a number of times."""
    fixed = {
        *rand.constraints,
        *(name for name, key in (("c", "channels"), ("k", "filters")) if f"{key}_per_group" in rand.constraints),
    }
    free = [name for name in ("n", "c", "c", "k", "size", "size") if name in keys and name not in fixed]
    if not free:
        return keys
    target = rand.one_of([1, 1, 1.5, 2, 3])
    if rand.chance(0.4):
        keys = _grown(keys, rand.one_of(free), target / rand.one_of([2, 4, 8]), rand)
    return _grown(keys, rand.one_of(free), target, rand)


def _grown(keys: Keys, name: str, fill: float, rand: Randomizer) -> Keys:
    axis, unit = rand.one_of(range(len(keys["size"]))), keys.get("groups", 1) if name in ("c", "k") else 1
    values = range(keys[name][axis] if name == "size" else keys[name], _LARGEST + 1, unit)

    def with_value(value: int) -> Keys:
        return keys | {name: [*keys[name][:axis], value, *keys[name][axis + 1 :]] if name == "size" else value}

    def overflows(value: int) -> bool:
        job = _sized(make_job(**with_value(value)), rand.device, 4 * _STRETCHED_SCALE)
        return rand.device.estimate(job).fill > fill

    high = 1
    while not overflows(values[high - 1]):
        if high == len(values):
            raise ConstraintError(f"{name} cannot fill the buffers")
        high = min(4 * high, len(values))
    first = bisect_left(values, True, high // 4, high - 1, key=overflows)
    return with_value(values[max(0, first - rand.chance(0.15))])
