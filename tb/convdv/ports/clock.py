"""Simulated time, for the code that runs in the simulator."""

import math

from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer

from convdv.core.clock import CLOCK_PERIOD_PS

_AFTER_THE_EDGE_PS = CLOCK_PERIOD_PS // 4


def now_ps() -> int:
    """Return the simulated time."""
    return round(get_sim_time("ps"))


async def wait_cycles(cycles: float) -> None:
    """Let that many rising edges of the main clock pass, with one timer, and return shortly after the last."""
    if cycles > 0:
        to_last_edge = math.ceil(cycles) * CLOCK_PERIOD_PS - now_ps() % CLOCK_PERIOD_PS
        await Timer(to_last_edge + _AFTER_THE_EDGE_PS, "ps")


async def leave_edge() -> None:
    """If the main clock rises now, wait until nothing that Python does can race with that edge."""
    if now_ps() % CLOCK_PERIOD_PS == 0:
        await Timer(_AFTER_THE_EDGE_PS, "ps")
