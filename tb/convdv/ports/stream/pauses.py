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
    """A stream that draws alone, once a cycle, gets just what `pauses` gives.

    Where free and stalled cycles take strict turns, one of two streams would get every stall. So while draws come
    faster than the clock, a free cycle is slipped in now and then, which passes the turn on.
    Longer runs of one length would starve a stream too, but free cycles would spoil their pace.
    So half of those runs, at random, get one more stall.
    """
    plain, slips, crowding = pauses(stall, rng), rng.spawn(1)[0], _crowding(now_ps)
    takes_turns = stall.shortest == stall.longest and stall.chance > 1 - _SLIP_CHANCE
    if takes_turns and stall.longest > 1:
        return _with_uneven_runs(plain, crowding, slips)
    return (False if takes_turns and it and slips.random() < _SLIP_CHANCE else next(plain) for it in crowding)


def _crowding(now_ps: Callable[[], float]) -> Iterator[bool]:
    """Tells for each draw whether it comes less than a cycle after the one before."""
    last = -math.inf
    while True:
        is_crowded, last = now_ps() - last < CLOCK_PERIOD_PS, now_ps()
        yield is_crowded


def _with_uneven_runs(plain: Iterator[bool], crowding: Iterator[bool], slips: np.random.Generator) -> Iterator[bool]:
    was_crowded = False  # at any draw of this run
    for pause in plain:
        was_crowded |= next(crowding)
        if was_crowded and not pause:
            was_crowded = False
            if slips.random() < 0.5:
                yield True
        yield pause
