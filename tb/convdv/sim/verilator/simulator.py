"""Verilator, behind the interface of a simulator."""

from ...config.sim_config import ZERO_STATE


def state_plusargs(state_seed: int) -> list[str]:
    if state_seed == ZERO_STATE:
        return ["+verilator+rand+reset+0", "+verilator+seed+1"]
    return ["+verilator+rand+reset+2", f"+verilator+seed+{state_seed}"]
