"""The coverage of a device's bus and timing, and of what is done to the device during a job."""

from typing import Any

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.core.timing import SIDES

from .common import OPERATION


def _counted(name: str, **aim: Any) -> Bin:
    return Bin(lambda sample: sample.metrics.get(name, 0) > 0, aim)


def _event(name: str, scenario: str) -> Bin:
    return Bin(lambda sample: name in sample.events, {"scenario": scenario})


def _paced(side: str, periods: range) -> Bin:
    return Bin(lambda sample: sample.metrics.get(f"{side}_pace", 0) in periods, {"pace": (side, periods[-1])})


_PERIODS = (range(3, 8), range(8, 17), range(17, 33), range(33, 65))
PACE = Coverpoint(
    "pace", {f"{side}_{periods[0]}..{periods[-1]}": _paced(side, periods) for side in SIDES for periods in _PERIODS}
)
STALL = Coverpoint("stall", {f"{name}_stalled": _counted(f"stalled_{name}", stall=name) for name in ("ar", "aw", "w")})
BURST = Coverpoint(
    "burst",
    {
        "read_stalled_by_device": _counted("stalled_r"),
        "read_ends_at_4k": _counted("reads_ending_at_4k"),
        "write_ends_at_4k": _counted("writes_ending_at_4k"),
    },
)
COUNTED_BINS = {
    **{f"stalled_{name}": STALL.bins[f"{name}_stalled"] for name in ("ar", "aw", "w")},
    "stalled_r": BURST.bins["read_stalled_by_device"],
    "reads_ending_at_4k": BURST.bins["read_ends_at_4k"],
    "writes_ending_at_4k": BURST.bins["write_ends_at_4k"],
}
"""The bins that a memory port hits, by the harness's counter that shows it."""

SCENARIO = Coverpoint(
    "scenario",
    {
        **{name: _event(name, name) for name in ("reset_mid_job", "start_while_busy")},
        **{name: _event(name, "bus_error") for name in ("read_SLVERR", "read_DECERR", "write_SLVERR", "write_DECERR")},
    },
)

CROSSES = (
    Cross("bus_stalls", OPERATION, STALL),
    Cross("bus_bursts", BURST),
    Cross("paces", PACE),
    Cross("scenarios", OPERATION, SCENARIO),
)
