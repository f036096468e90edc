"""A tour: a fixed list of jobs that together reach a set of goals, such as every pair of options.

What each job must have is planned once, from fixed random numbers, so that every seed reaches every goal. The seed
gives all the rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random

from convdv.device.base import Device, limits_of
from convdv.device.limits import listed_in
from convdv_golden import Job

from .generator import draw_sketch
from .layers import as_a_layer
from .limit_spaces import spaces_of
from .search import witness
from .sizing import is_affordable, usual_cycles
from .space import Space

_LAYER_SHARE = 0.8  # the share of the stops, which try to be a usual layer too; many cannot
_TINY_SHARE = 0.3  # the share of the others
_LAYER_CYCLES = 3  # times those of an ordinary job
_LAYER_LEEWAY = 1.2  # or times those of the stop's smallest job


@dataclass(frozen=True, eq=False)
class Stop:
    """Stands for one job of a tour. Every job of its space reaches its goals."""

    space: Space
    goals: Sequence[str]  # as coverage names them

    @property
    def fixed_keys(self) -> list[str]:
        """Return the options that have one value, and so must not follow the data."""
        return [key for key, values in self.space.options.items() if isinstance(values, list) and len(values) == 1]

    def job(self, rng: Random) -> Job:
        """Return a random job that reaches the goals."""
        space = self.varied(rng)
        budget = usual_cycles(space.device)
        layer = as_a_layer(space, rng) if rng.random() < _LAYER_SHARE else None
        if layer and is_affordable(layer, space, _LAYER_CYCLES * budget, leeway=_LAYER_LEEWAY):
            return draw_sketch(layer, "layer", budget, rng).job
        return draw_sketch(space, "tiny" if rng.random() < _TINY_SHARE else "corner", budget, rng).job

    def varied(self, rng: Random) -> Space:
        """Return a space that has a witness, and whose jobs reach the goals."""
        return self.space


class Tour:
    """Holds stops, which are planned only as they are asked for."""

    def __init__(self, stops: Iterator[Stop]) -> None:
        self._planned: list[Stop] = []
        self._rest = stops

    def stop(self, index: int) -> Stop | None:
        """Return a stop by its number from 0, or None past the end."""
        self._planned += islice(self._rest, max(0, index + 1 - len(self._planned)))
        return self._planned[index] if index < len(self._planned) else None

    @property
    def stops(self) -> Sequence[Stop]:
        """Return all of the stops."""
        self._planned += self._rest
        return self._planned


def spaces_by_op(device: Device) -> Iterator[list[Space]]:
    """Yield, for each operation of which the device takes a job, the spaces in which it takes one."""
    for op in listed_in(limits_of(device), "op"):
        if spaces := list(filter(witness, spaces_of(device, op))):
            yield spaces


@cache
def taken_spaces(device: Device) -> list[Space]:
    """Return the spaces of every operation in which the device takes a job."""
    return [space for spaces in spaces_by_op(device) for space in spaces]
