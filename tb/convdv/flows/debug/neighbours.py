"""Runs the jobs around a minimised one. They are the evidence for its trigger, its cause and its repair."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Case
from convdv.core.results import Result
from convdv.device.base import Device, estimated_cycles, refusal_of
from convdv.simulators.choice import has_four_states
from convdv.stimulus.operation import support_of
from convdv_golden import Job, JobError, job_keys, make_job, random_inputs

from .quick_runs import Worker, quick_runs
from .simpler import cut_inputs
from .trial import Reproduction, Trial

DATA = "data"  # stands for a key, in a neighbour that differs only in its arrays

_SHAPE_KEYS = ("size", "filter", "stride", "dilation", "pad")
_STYLES = ("normal", "extreme")
_DRAWS_OF_THE_SAME_JOB = 4
_MOST_NEIGHBOURS = 64
_MOST_CYCLES = 1_500_000  # of all of them, by the adapter's estimate
_SHARE_UNDER_ICARUS = 1 / 50


class Observation(NamedTuple):
    """Holds a job that has run by itself, after the earlier jobs that the failure needs."""

    case: Case
    result: Result
    varied: str | None  # the key in which it differs from a job that failed; None for such a job itself


class Evidence(NamedTuple):
    """Holds a minimised failure, and all jobs that have been run to understand it. The minimised one is first."""

    smallest: Reproduction
    observations: list[Observation]

    @property
    def failing(self) -> list[Observation]:
        return [seen for seen in self.observations if seen.result.failure]

    @property
    def passing(self) -> list[Observation]:
        return [seen for seen in self.observations if not seen.result.failure]


class _Neighbour(NamedTuple):
    varied: str
    case: Case


def gather_evidence(smallest: Reproduction, original: Reproduction) -> Evidence:
    """Run jobs that each differ from the minimised one, or from the original, in one key or in their data."""
    trial = smallest.trial
    observations = [Observation(trial.case, smallest.result, None)]
    if original.trial.case.inputs is not trial.case.inputs:
        observations.append(Observation(original.trial.case, original.result, None))
    neighbours = _affordable(_neighbours(trial.case, original.trial.case), trial)

    def observe(worker: Worker, neighbour: _Neighbour) -> Observation | None:
        results = worker.run([*trial.earlier, neighbour.case])
        has_run = len(results) > len(trial.earlier) and not (results[-1].invalid or results[-1].is_of_a_partner)
        return Observation(neighbour.case, results[-1], neighbour.varied) if has_run else None

    with quick_runs(trial.sim_config) as workers:
        observations += filter(None, workers.map(observe, neighbours))
    return Evidence(smallest, observations)


def key_values(job: Job) -> dict[str, Any]:
    """Return the value of each key. A key with an entry for each axis gives several, such as `size[0]`."""
    values: dict[str, Any] = {}
    for name, value in _all_keys(job).items():
        if name in _SHAPE_KEYS:
            values |= {f"{name}[{axis}]": extent for axis, extent in enumerate(value)}
        else:
            values[name] = value
    return values


def _all_keys(job: Job) -> dict[str, Any]:
    """Return the keys of `job_keys`, and also the sizes that have their defaults."""
    sizes = [name for name in (*support_of(job.op).counts, *_SHAPE_KEYS) if name in job.operation.keys]
    return job_keys(job) | {name: getattr(job, name) for name in sizes}


def _neighbours(smallest: Case, original: Case) -> Iterator[_Neighbour]:
    """Yield the neighbours, the most telling first."""
    rng = np.random.default_rng(0)

    def drawn(base: Case, job: Job, style: str) -> Case:
        conditions = replace(base.conditions, addresses={}, recorded_cycles=None, recorded_counts={})
        return Case(base.name, job, random_inputs(job, rng, style), conditions=conditions)

    for draw in range(_DRAWS_OF_THE_SAME_JOB):
        yield _Neighbour(DATA, drawn(smallest, smallest.job, _STYLES[draw % len(_STYLES)]))
    for style in _STYLES:
        yield _Neighbour(DATA, drawn(original, original.job, style))

    # Each job also runs with the failing job's own values, since the failure may need those.
    for base, changes in (
        (smallest, _steps(smallest.job, (-1, 1))),
        (original, _steps(smallest.job, (-1,))),
        (smallest, _steps(smallest.job, (2, 7))),
    ):
        for varied, value in changes:
            with suppress(JobError):
                job = _changed(base.job, varied, value)
                if job != base.job:
                    fresh = drawn(base, job, "normal")
                    yield _Neighbour(varied, fresh)
                    yield _Neighbour(varied, replace(fresh, inputs=next(cut_inputs(job, base))))


def _steps(job: Job, steps: tuple[int, ...]) -> Iterator[tuple[str, int | None]]:
    """Yield each size with so many steps added, and for a step down each option with None for its default."""
    support = support_of(job.op)
    for name, value in key_values(job).items():
        key = name.partition("[")[0]
        if key in (*support.counts, *_SHAPE_KEYS):
            yield from ((name, value + step * support.size_step(job, key)) for step in steps)
        elif min(steps) < 0 and not job.operation.needs(key):
            yield name, None


def _changed(job: Job, name: str, value: int | None) -> Job:
    """Return the job with one entry of `key_values` changed, or raise JobError."""
    keys: Mapping[str, Any] = job_keys(job)
    key, _, axis = name.removesuffix("]").partition("[")
    if value is None:
        return make_job(job.additions, **{other: keys[other] for other in keys if other != key})
    if not axis:
        return make_job(job.additions, **{**keys, key: value})
    extents = list(getattr(job, key))
    if int(axis) >= len(extents):
        raise JobError(f"{key}: has no axis {axis}")
    extents[int(axis)] = value
    return make_job(job.additions, **{**keys, key: extents})


def _affordable(neighbours: Iterator[_Neighbour], trial: Trial) -> list[_Neighbour]:
    """Return those that the device takes, as far as a fixed number of cycles lasts."""
    device: Device = trial.sim_config.load_device()
    cycles_left = _MOST_CYCLES * (_SHARE_UNDER_ICARUS if has_four_states(trial.sim_config) else 1)
    earlier_cycles = sum(estimated_cycles(device, case) for case in trial.earlier)
    chosen = []
    for neighbour in neighbours:
        case = neighbour.case
        if refusal_of(device, case.job, case.inputs):
            continue
        cycles = earlier_cycles + estimated_cycles(device, case) * case.conditions.timing.pace
        if cycles <= cycles_left / 4:  # one long job must not crowd out the others
            cycles_left -= cycles
            chosen.append(neighbour)
        if len(chosen) == _MOST_NEIGHBOURS:
            break
    return chosen
