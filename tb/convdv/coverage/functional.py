"""A device's functional bins: the framework's and its own, and those that a sample hits.

A bin of a cross is named "cross/bin,bin", and has one *part*, a `Bin`, from each of the cross's coverpoints.
"""

import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from convdv.core.coverpoints import Bin, Coverpoint, Cross, Sample
from convdv.core.errors import SetupError, suggest
from convdv.device.base import Device, limits_of, ports_of
from convdv.stimulus.operation import all_supports

from . import bus_bins, common_bins
from .declared import DECLARED_GROUPS, declared_hits
from .options import option_coverpoints
from .overlap_bins import overlap_crosses


class _OwnBin(Bin):
    """Marks a bin that the device or one of its ports declares."""


class _Group(NamedTuple):
    """Holds a cross, with the coverpoints that it names looked up."""

    name: str
    coverpoints: Sequence[Coverpoint]
    ignore: Callable[..., object] | None

    def combinations(self, choices: Iterable[Iterable[str]]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yield the name of each bin that has one of `choices` from each coverpoint, and the names of its parts."""
        for part_names in product(*choices):
            if not (self.ignore and self.ignore(*part_names)):
                yield f"{self.name}/{','.join(part_names)}", part_names


@cache
def all_bins(device: Device) -> Mapping[str, Sequence[Bin]]:
    """Return the parts of each bin of each cross, by its name, whether or not the device's limits let a job hit it."""
    found: dict[str, list[Bin]] = {}
    for group in _groups(device):
        for name, part_names in group.combinations(coverpoint.bins for coverpoint in group.coverpoints):
            if name in found:
                raise SetupError(f"{type(device).__name__}.coverpoints: there is already a bin named {name}")
            found[name] = [point.bins[part] for point, part in zip(group.coverpoints, part_names, strict=True)]
    return found


def group_names(device: Device) -> list[str]:
    """Return the names that a plan's `cover` may have."""
    return list(dict.fromkeys([*(group.name for group in _groups(device)), *DECLARED_GROUPS]))


def bins_hit(sample: Sample, device: Device) -> frozenset[str]:
    """Return the names of the bins that a sample hits."""
    return frozenset([*declared_hits(sample.job, device), *_hits(sample, _groups(device))])


def try_own_bins(sample: Sample, device: Device) -> None:
    """Raise SetupError for a fault in the adapter's coverpoints, so that it shows in a run that counts no bins too."""
    _hits(sample, _own_groups(device))


def _hits(sample: Sample, groups: Iterable[_Group]) -> list[str]:
    held: dict[Coverpoint, list[str]] = {}

    def parts_held(coverpoint: Coverpoint) -> list[str]:
        if coverpoint not in held:
            held[coverpoint] = [name for name, part in coverpoint.bins.items() if part.holds(sample)]
        return held[coverpoint]

    hit = []
    for group in groups:
        if all(map(parts_held, group.coverpoints)):  # most crosses are of another operation, which shows at once
            hit += [name for name, _ in group.combinations(map(parts_held, group.coverpoints))]
    return hit


def is_built_in(part: Bin) -> bool:
    """Return whether a part is the framework's, and not the device's own."""
    return not isinstance(part, _OwnBin)


def joint_aim(parts: Iterable[Bin]) -> dict[str, Any]:
    """Return the aims of some parts together. Of two on one key, the later holds."""
    return {key: wanted for part in parts for key, wanted in part.aim.items()}


@cache
def _groups(device: Device) -> list[_Group]:
    """Return the crosses of the operations, of the bus, and of the device's options, ports and adapter."""
    of_operations = [cross for support in all_supports() for cross in support.crosses(limits_of(device))]
    built_in = (*of_operations, *bus_bins.CROSSES, *overlap_crosses(device))
    return [*map(_looked_up, built_in), *_own_groups(device)]


@cache
def _own_groups(device: Device) -> list[_Group]:
    of_ports = [coverpoint for kind in ports_of(device).kinds for coverpoint in kind.coverpoints]
    groups = []
    for declared in (*option_coverpoints(device), *of_ports, *device.coverpoints):
        cross = declared if isinstance(declared, Cross) else Cross(declared.name, declared)
        groups.append(_looked_up(_as_own(cross)))
    return groups


def _looked_up(cross: Cross) -> _Group:
    named = _named_coverpoints()
    for name in cross.coverpoints:
        if isinstance(name, str) and name not in named:
            raise SetupError(f"the cross {cross.name}: unknown coverpoint '{name}'{suggest(name, named)}")
    coverpoints = [named[given] if isinstance(given, str) else given for given in cross.coverpoints]
    return _Group(cross.name, coverpoints, cross.ignore)


@cache
def _named_coverpoints() -> Mapping[str, Coverpoint]:
    """Return the framework's coverpoints by name. Those to which several operations give bins are joined."""
    of_operations = [coverpoint for support in all_supports() for coverpoint in support.coverpoints()]
    bins = defaultdict[str, dict[str, Bin]](dict)
    for coverpoint in (*common_bins.COVERPOINTS, *bus_bins.COVERPOINTS, *of_operations):
        bins[coverpoint.name] |= coverpoint.bins
    return {name: Coverpoint(name, joined) for name, joined in bins.items()}


def _as_own(cross: Cross) -> Cross:
    """Return a device's cross with its bins marked as its own, and with a message for a fault in any function."""
    coverpoints = [given if isinstance(given, str) else _own_coverpoint(given) for given in cross.coverpoints]
    ignore = cross.ignore and _reporting(cross.ignore, f"`ignore` of the cross {cross.name}")
    return Cross(cross.name, *coverpoints, ignore=ignore)


def _own_coverpoint(coverpoint: Coverpoint) -> Coverpoint:
    bins = {}
    for name, part in coverpoint.bins.items():
        what = f"the bin {name} of the coverpoint {coverpoint.name}"
        before_the_run = part.may_hold and _reporting(part.may_hold, what)
        bins[name] = _OwnBin(_reporting(part.holds, what), part.aim, before_the_run, part.is_exact)
    return Coverpoint(coverpoint.name, bins)


def _reporting(predicate: Callable[..., object], what: str) -> Callable[..., bool]:
    """Return the predicate, such that an exception in it becomes a SetupError that gives its line."""

    def call(*arguments: object) -> bool:
        try:
            return bool(predicate(*arguments))
        except Exception as error:
            _, *frames = traceback.extract_tb(error.__traceback__)  # the first is this function's
            where = f"{frames[0].filename}:{frames[0].lineno}: " if frames else ""
            raise SetupError(f"{where}{what} raised {type(error).__name__}: {error}") from None

    return call
