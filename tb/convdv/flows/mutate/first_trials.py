"""Chooses the first trials: a few short cases that differ in every way, so that most mutants fail at once."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import fields, replace
from enum import Enum
from pathlib import Path

from convdv.core.cases import Case
from convdv.device.base import Device, estimated_cycles
from convdv_golden import PoolJob, WeightedJob

from .planting import digest
from .trial import Trial, store

_TRIALS = 3
_CASES_PER_TRIAL = 5
_CYCLES = range(300, 3_000)  # the length of a case; a shorter job has too few results to show a fault


def first_trials(trials: Sequence[Trial], device: Device, folder: Path) -> Iterator[Trial]:
    """Yield trials that mix cases of the given ones, whose tests must have no components of their own."""
    cases = {trial.key: _first_case(trial, device) for trial in trials}
    # Of each case that may yet be chosen, the traits that no chosen case has.
    new_traits = {key: _traits(case) for key, case in cases.items() if _is_short_and_simple(case, device)}
    for number in range(_TRIALS):
        chosen: list[str] = []
        while new_traits and len(chosen) < _CASES_PER_TRIAL:
            best = max(new_traits, key=lambda key: len(new_traits[key]))
            chosen.append(best)
            met = new_traits.pop(best)
            new_traits = {key: traits - met for key, traits in new_traits.items() if traits - met}
        if len(chosen) > 1:
            trial_key = digest(key.encode() for key in chosen)
            stored = tuple(store(cases[key], folder / f"{trial_key}-{key}.pickle") for key in chosen)
            yield Trial("", stored, trial_key, _CASES_PER_TRIAL * _CYCLES.stop, due=number)


def _first_case(trial: Trial, device: Device) -> Case:
    case = trial.cases[0].load(device)
    return replace(case, name=f"{trial.test} {case.name}")


def _is_short_and_simple(case: Case, device: Device) -> bool:
    conditions = case.conditions
    return int(estimated_cycles(device, case)) in _CYCLES and not (conditions.scenario or conditions.labels)


def _traits(case: Case) -> set[Hashable]:
    """Return the job's choices, which select hardware where its sizes only set counters."""
    job = case.job
    is_depthwise = job.get("groups", 1) == job.get("c", 1) > 1
    unit = (isinstance(job, WeightedJob), isinstance(job, PoolJob), job.dtype.is_float, is_depthwise)
    values = {field.name: getattr(job, field.name) for field in fields(job)}
    return {(unit, name, value) for name, value in values.items() if value and isinstance(value, str | bool | Enum)}
