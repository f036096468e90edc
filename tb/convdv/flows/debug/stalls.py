"""Finds which of a case's stalls, and of the memory's other freedoms, its failure needs."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from convdv.core.results import Result
from convdv.core.timing import CHANNELS, BusTiming
from convdv.device.base import MemoryMappedDevice

from .trial import Trial

_LATENCY = ("min_latency", "max_latency")
_STREAMS = {"r": "the inputs", "w": "the outputs"}


def with_fewest_stalls(trial: Trial, result: Result, work: Path) -> tuple[Trial, Result]:
    """Each freedom that is left has been taken away once, and the job then passed or failed in another way."""
    assert result.failure
    signature, freedoms = result.failure.signature, list(_freedoms(trial.case.conditions.timing))
    everything = [tuple(name for names in freedoms for name in names)] * (len(freedoms) > 1)
    for names in (*everything, *freedoms):
        conditions = trial.case.conditions
        timing = replace(conditions.timing, **{name: getattr(BusTiming(), name) for name in names})
        if timing != conditions.timing:
            calmer = trial._replace(case=replace(trial.case, conditions=replace(conditions, timing=timing)))
            results = calmer.run(work)
            if calmer.failed(results) and results[-1].failure and results[-1].failure.signature == signature:
                trial, result = calmer.pinned(results), results[-1]
    return trial, result


def needed_stalls(trial: Trial) -> str | None:
    timing, is_mapped = trial.case.conditions.timing, isinstance(trial.sim_config.load_device(), MemoryMappedDevice)
    needs = []
    for names in _freedoms(timing):
        if names[0] in CHANNELS:
            period = getattr(timing, names[0]).period
            what = f"a steady pace of one beat in {period:,}" if period > 1 else "stalls"
            needs.append(f"{what} on {names[0].upper() if is_mapped else _STREAMS.get(names[0], names[0])}")
        else:
            needs.append(timing.in_words(names[0]))
    return f"{' and '.join(needs)}; it does not fail this way without" if needs else None


def _freedoms(timing: BusTiming) -> Iterator[tuple[str, ...]]:
    """The fields that differ from the default, those that can only change together as one."""
    groups = [_LATENCY, *((field.name,) for field in fields(timing) if field.name not in _LATENCY)]
    return (names for names in groups if any(getattr(timing, it) != getattr(BusTiming(), it) for it in names))
