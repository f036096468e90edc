"""Pauses that several streams can draw from."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...core.timing import Stall
from ...hdl import CLOCK_PERIOD_PS
from ..bus_models import pauses

_SLIP_CHANCE = 0.25


def shared_pauses(stall: Stall, rng: np.random.Generator, now_ps: Callable[[], float]) -> Iterator[bool]:
    """A stream that draws alone, once a cycle, gets just what `pauses` gives.

    Where free and stalled cycles take strict turns, one of two streams would get every stall. So while draws come
    faster than the clock, a free cycle is slipped in now and then, which passes the turn on.
    """
    plain, slips, last = pauses(stall, rng), rng.spawn(1)[0], -math.inf
    takes_turns = stall.longest == 1 and stall.chance > 1 - _SLIP_CHANCE
    while True:
        is_crowded, last = now_ps() - last < CLOCK_PERIOD_PS, now_ps()
        yield False if takes_turns and is_crowded and slips.random() < _SLIP_CHANCE else next(plain)
