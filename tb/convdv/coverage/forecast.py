"""Tells, before a job has run, whether it may hit a bin."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NoReturn

from convdv.core.cases import Arrays
from convdv.core.coverpoints import Bin, Predicate, Sample
from convdv.device.base import Device
from convdv_golden import Job


class _NotRunError(BaseException):
    """A predicate has asked for what only a run can tell. It is no `Exception`, so that nothing else catches it."""


class _Unknown(Mapping[str, Any]):
    """Stands for a part of a sample before the run. What can be known is worked out only when asked for."""

    def __init__(self, **known: Callable[[], object]) -> None:
        self._known = known

    def __getitem__(self, key: str) -> Any:
        if key not in self._known:
            raise _NotRunError
        return self._known[key]()

    def __iter__(self) -> NoReturn:
        raise _NotRunError

    def __len__(self) -> NoReturn:
        raise _NotRunError


def forecast(job: Job, device: Device, outputs: Arrays | None = None) -> Sample:
    """Return a sample with what is known of a job before it runs."""
    metrics = _Unknown(fill=cache(lambda: device.estimate(job).fill))
    return Sample(job, outputs or _Unknown(), metrics, events=_Unknown())


def may_hold(predicate: Predicate, sample: Sample) -> bool:
    """Return True unless a forecast rules the predicate out."""
    try:
        return bool(predicate(sample))
    except _NotRunError:
        return True


def may_hit(parts: Iterable[Bin], job: Job, device: Device) -> bool:
    """Return whether a job is of a kind that can hit every part, given the right data and size."""
    sample = forecast(job, device)
    return all(may_hold(part.may_hold or part.holds, sample) for part in parts)
