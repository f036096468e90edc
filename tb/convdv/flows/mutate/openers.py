"""The first trials: a few short cases that differ in every way, so that most mutants fall in their first run."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from enum import Enum
from pathlib import Path

from convdv.core.cases import Case
from convdv.device.base import Device

from .planting import digest
from .stored import Trial, stored

_OPENERS, _CASES = 3, 5
_CYCLES = range(300, 3_000)  # a shorter job has too few results to show a fault


def openers(trials: Sequence[Trial], device: Device, folder: Path) -> Iterator[Trial]:
    """Their cases come from these trials, whose tests must have no components of their own."""
    cases = {it.key: replace(case := it.cases[0].load(device), name=f"{it.test} {case.name}") for it in trials}
    left = {key: _traits(case) for key, case in cases.items() if _suits(case, device)}
    for number in range(_OPENERS):
        keys: list[str] = []
        while left and len(keys) < _CASES:
            keys.append(max(left, key=lambda key: len(left[key])))
            met = left.pop(keys[-1])
            left = {key: traits - met for key, traits in left.items() if traits - met}
        if len(keys) > 1:
            key = digest(it.encode() for it in keys)
            chosen = tuple(stored(cases[it], folder / f"{key}-{it}.pickle") for it in keys)
            yield Trial("", chosen, key, _CASES * _CYCLES.stop, number)


def _suits(case: Case, device: Device) -> bool:
    conditions = case.conditions
    return int(device.estimate(case.job).cycles) in _CYCLES and not (conditions.scenario or conditions.labels)


def _traits(case: Case) -> set[object]:
    """The job's choices, which select hardware where its sizes only set counters."""
    job = case.job
    unit = (job.is_conv, job.is_pool, job.dtype.is_float, job.groups == job.c > 1)
    values = ((field.name, getattr(job, field.name)) for field in fields(job))
    return {(unit, name, value) for name, value in values if value and isinstance(value, str | bool | Enum)}
