"""A device's functional bins: the framework's and its own, and those that a sample hits."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, NoReturn

from convdv.core.cases import Arrays
from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.core.coverpoints import Sample as Sample
from convdv.core.errors import SetupError, suggest
from convdv.device.base import Device, limits_of, ports_of
from convdv_golden import Job

from .declared import GROUPS, declared_hits
from .model import COVERPOINTS, CROSSES, quantised
from .options import option_coverpoints

_BUILT_IN = {id(it) for coverpoint in COVERPOINTS.values() for it in coverpoint.bins.values()}


class _NotRunError(BaseException):
    """A predicate has asked for what only a run can tell."""


class _Unknown(Mapping[str, Any]):
    """Stands for a part of a sample before the run. What can be known is worked out only when asked for."""

    def __init__(self, **known: Callable[[], Any]) -> None:
        self._known = known

    def __getitem__(self, key: str) -> Any:
        if key not in self._known:
            raise _NotRunError
        return self._known[key]()

    def __iter__(self) -> NoReturn:
        raise _NotRunError

    def __len__(self) -> NoReturn:
        raise _NotRunError


class _Group(NamedTuple):
    """A cross, with the coverpoints that it names looked up."""

    name: str
    coverpoints: Sequence[Coverpoint]
    ignore: Callable[..., Any] | None

    def bins(self, choices: Iterable[Iterable[str]]) -> Iterator[tuple[str, tuple[str, ...]]]:
        kept = (names for names in product(*choices) if not (self.ignore and self.ignore(*names)))
        return ((f"{self.name}/{','.join(names)}", names) for names in kept)


def forecast(job: Job, device: Device, outputs: Arrays | None = None) -> Sample:
    """What is known of a job before it runs."""
    return Sample(job, outputs or _Unknown(), _Unknown(fill=cache(lambda: device.estimate(job).fill)), _Unknown())


def may_hold(predicate: Callable[[Sample], Any], sample: Sample) -> bool:
    """Of a forecast: true unless it rules the predicate out."""
    try:
        return bool(predicate(sample))
    except _NotRunError:
        return True


def is_built_in(part: Bin) -> bool:
    return id(part) in _BUILT_IN


@cache
def _groups(device: Device) -> list[_Group]:
    groups = []
    of_ports = [coverpoint for kind in ports_of(device).kinds for coverpoint in kind.coverpoints]
    own = (*option_coverpoints(device), *of_ports, *device.coverpoints)
    for declared in (*CROSSES, *quantised.crosses(limits_of(device)), *own):
        cross = declared if isinstance(declared, Cross) else Cross(declared.name, declared)
        ignore = cross.ignore and _reporting(cross.ignore, f"`ignore` of the cross {cross.name}")
        groups.append(_Group(cross.name, [_resolved(it, cross.name) for it in cross.coverpoints], ignore))
    return groups


def _resolved(coverpoint: Coverpoint | str, cross: str) -> Coverpoint:
    if isinstance(coverpoint, str):
        if coverpoint not in COVERPOINTS:
            raise SetupError(f"the cross {cross}: unknown coverpoint '{coverpoint}'{suggest(coverpoint, COVERPOINTS)}")
        return COVERPOINTS[coverpoint]
    if coverpoint is COVERPOINTS.get(coverpoint.name):
        return coverpoint
    bins = {}
    for name, it in coverpoint.bins.items():
        what = f"the bin {name} of the coverpoint {coverpoint.name}"
        bins[name] = it._replace(
            holds=_reporting(it.holds, what), may_hold=it.may_hold and _reporting(it.may_hold, what)
        )
    return Coverpoint(coverpoint.name, bins)


def _reporting(predicate: Callable[..., Any], what: str) -> Callable[..., bool]:
    def call(*arguments: Any) -> bool:
        try:
            return bool(predicate(*arguments))
        except Exception as error:
            where = "".join(f"{it.filename}:{it.lineno}: " for it in traceback.extract_tb(error.__traceback__)[1:2])
            raise SetupError(f"{where}{what} raised {type(error).__name__}: {error}") from None

    return call


@cache
def all_bins(device: Device) -> Mapping[str, Sequence[Bin]]:
    """Each is named "cross/bin,bin", and has one part from each coverpoint. Crosses of one name count together."""
    found: dict[str, list[Bin]] = {}
    for group in _groups(device):
        for name, names in group.bins(it.bins for it in group.coverpoints):
            if name in found:
                raise SetupError(f"{type(device).__name__}.coverpoints: there is already a bin named {name}")
            found[name] = [it.bins[key] for it, key in zip(group.coverpoints, names, strict=True)]
    return found


def group_names(device: Device) -> list[str]:
    """What a plan's `cover` may name."""
    return list(dict.fromkeys([*(group.name for group in _groups(device)), *GROUPS]))


def bins_hit(sample: Sample, device: Device) -> frozenset[str]:
    groups = _groups(device)
    coverpoints = dict.fromkeys(it for group in groups for it in group.coverpoints)
    held = {it: [name for name, one in it.bins.items() if one.holds(sample)] for it in coverpoints}
    modelled = (name for group in groups for name, _ in group.bins(held[it] for it in group.coverpoints))
    return frozenset([*modelled, *declared_hits(sample.job, device)])


def joint_aim(parts: Iterable[Bin]) -> dict[str, Any]:
    return {key: wanted for part in parts for key, wanted in part.aim.items()}
