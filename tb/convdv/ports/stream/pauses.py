"""Stalls as iterators with a boolean for each cycle, for the ports that Python drives."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.timing import Stall

_SLIP_CHANCE = 0.25


def pauses(stall: Stall, rng: np.random.Generator) -> Iterator[bool]:
    """Yield for each cycle whether it is stalled."""
    while True:
        yield False
        if rng.random() < stall.chance:
            yield from [True] * int(rng.integers(stall.shortest, stall.longest + 1))


def shared_pauses(stall: Stall, rng: np.random.Generator, now_ps: Callable[[], float]) -> Iterator[bool]:
    """Return pauses that several streams can draw from. One that draws alone gets just what `pauses` gives.

    Where free and stalled cycles take strict turns, one of two streams would get every stall. So while draws come
    faster than the clock, a free cycle is slipped in now and then, which passes the turn on.
    Longer runs of one length would starve a stream too, but free cycles would spoil their pace.
    So half of those runs, at random, get one more stall.
    """
    drawn = pauses(stall, rng)
    (slips,) = rng.spawn(1)
    crowding = _crowding(now_ps)
    takes_turns = stall.shortest == stall.longest and stall.chance > 1 - _SLIP_CHANCE
    if takes_turns and stall.longest > 1:
        return _with_uneven_runs(drawn, crowding, slips)
    return _with_free_cycles(drawn, crowding, slips) if takes_turns else drawn


def _crowding(now_ps: Callable[[], float]) -> Iterator[bool]:
    """Yield for each draw whether it comes less than a cycle after the one before."""
    last = -math.inf
    while True:
        is_crowded = now_ps() - last < CLOCK_PERIOD_PS
        last = now_ps()
        yield is_crowded


def _with_free_cycles(drawn: Iterator[bool], crowding: Iterator[bool], slips: np.random.Generator) -> Iterator[bool]:
    for is_crowded in crowding:
        yield False if is_crowded and slips.random() < _SLIP_CHANCE else next(drawn)


def _with_uneven_runs(drawn: Iterator[bool], crowding: Iterator[bool], slips: np.random.Generator) -> Iterator[bool]:
    was_crowded = False  # at any draw of this run
    for pause in drawn:
        was_crowded |= next(crowding)
        if was_crowded and not pause:
            was_crowded = False
            if slips.random() < 0.5:
                yield True
        yield pause
