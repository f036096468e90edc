"""Coverpoints, their bins and their crosses, as the framework and an adapter declare them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from convdv_golden import Job

from .cases import Arrays

# Names become parts of other names, and of folders.
_NAME = re.compile(r"\w+")
_BIN_NAME = re.compile(r"[\w.+-]+")


class Sample(NamedTuple):
    """Holds a job that passed, and what was seen of its run.

    Attributes:
        job: The job.
        outputs: Its results, by the keys of `job.results`.
        metrics: Its figures by name, such as `cycles` and the device's counters.
        events: What a scenario did to the device.
    """

    job: Job
    outputs: Arrays
    metrics: Mapping[str, float]
    events: Collection[str] = ()


Predicate = Callable[[Sample], object]
"""Returns something true for a sample that meets it."""


@dataclass(frozen=True, eq=False)
class Bin:
    """States one condition that some job should meet.

    Attributes:
        holds: Tells whether a sample meets it.
        aim: Steers closure towards it, with constraints on job keys, and with `data`, `stall`, `pace` and `scenario`.
        may_hold: Stands for `holds` before the run, where that cannot tell yet.
        is_exact: Whether the aim is the only way to meet it.
    """

    holds: Predicate
    aim: Mapping[str, object] = field(default_factory=dict)
    may_hold: Predicate | None = None
    is_exact: bool = False


class Coverpoint:
    """Holds a named set of bins.

    Args:
        name: Letters, digits and underscores.
        bins: Each bin by its name. A predicate on a `Sample` stands for a bin without an aim.
    """

    def __init__(self, name: str, bins: Mapping[str, Bin | Predicate]) -> None:
        self.name = _checked(name, _NAME)
        if not (isinstance(bins, Mapping) and bins):
            raise ValueError(f"the coverpoint {name} needs a dict of one or more bins, not {bins!r}")
        self.bins: dict[str, Bin] = {}
        for key, given in bins.items():
            made = given if isinstance(given, Bin) else Bin(given)
            self.bins[_checked(str(key), _BIN_NAME)] = made
            if not (callable(made.holds) and isinstance(made.aim, Mapping)):
                raise ValueError(f"the bin {name}/{key} must be a function of a sample, or Bin(function, aim={{...}})")


class Cross:
    """Has a bin for each combination of its coverpoints' bins.

    Args:
        name: Letters, digits and underscores. Crosses of one name count together.
        coverpoints: Each is a `Coverpoint`, or the name of one of the framework's.
        ignore: Gets the name of one bin from each coverpoint, and is true for a combination to leave out.
    """

    def __init__(self, name: str, *coverpoints: Coverpoint | str, ignore: Callable[..., object] | None = None) -> None:
        self.name = _checked(name, _NAME)
        self.coverpoints = coverpoints
        self.ignore = ignore
        if not (coverpoints and all(isinstance(coverpoint, Coverpoint | str) for coverpoint in coverpoints)):
            raise ValueError(f"the cross {name} needs coverpoints or their names, each as an argument of its own")


def _checked(name: str, pattern: re.Pattern[str]) -> str:
    if not (isinstance(name, str) and pattern.fullmatch(name)):
        raise ValueError(f"{name!r} cannot name a coverpoint or a bin; use letters, digits and underscores")
    return name
