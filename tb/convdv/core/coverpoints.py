"""Coverpoints, their bins and their crosses, as the framework and an adapter declare them."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from convdv_golden import Job

from .cases import Arrays


class Sample(NamedTuple):
    """A job that passed, and what was seen of its run."""

    job: Job
    outputs: Arrays
    metrics: Mapping[str, float]
    events: Collection[str] = ()


class Bin(NamedTuple):
    """`aim` steers closure: constraints on a job's keys, and also `data`, `stall`, `pace` and `scenario`."""

    holds: Callable[[Sample], Any]
    aim: Mapping[str, Any] = {}
    may_hold: Callable[[Sample], Any] | None = None  # before the run, where `holds` cannot tell yet
    is_exact: bool = False  # the aim is the only way


class Coverpoint:
    """Named bins. A plain predicate on a `Sample` stands for a bin without an aim."""

    def __init__(self, name: str, bins: Mapping[str, Bin | Callable[[Sample], Any]]) -> None:
        self.name = _checked(name, r"\w+")
        if not (isinstance(bins, Mapping) and bins):
            raise ValueError(f"the coverpoint {name} needs a dict of one or more bins, not {bins!r}")
        self.bins = {
            _checked(str(key), r"[\w.+-]+"): it if isinstance(it, Bin) else Bin(it) for key, it in bins.items()
        }
        for key, it in self.bins.items():
            if not (callable(it.holds) and isinstance(it.aim, Mapping)):
                raise ValueError(f"the bin {name}/{key} must be a function of a sample, or Bin(function, aim={{...}})")


class Cross:
    """Every combination of the coverpoints' bins, but those for whose names `ignore` is true.

    One of the framework's coverpoints is given by its name.
    """

    def __init__(self, name: str, *coverpoints: Coverpoint | str, ignore: Callable[..., Any] | None = None) -> None:
        self.name, self.coverpoints, self.ignore = _checked(name, r"\w+"), coverpoints, ignore
        if not (coverpoints and all(isinstance(it, Coverpoint | str) for it in coverpoints)):
            raise ValueError(f"the cross {name} needs coverpoints or their names, each as an argument of its own")


def _checked(name: str, pattern: str) -> str:
    """Names become parts of other names, and of folders."""
    if not (isinstance(name, str) and re.fullmatch(pattern, name)):
        raise ValueError(f"{name!r} cannot name a coverpoint or a bin; use letters, digits and underscores")
    return name
