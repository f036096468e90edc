"""The coverage of a device's bus and timing, and of what is done to the device during a job."""

from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.core.timing import SIDES, Side

from .common_bins import OPERATION

_PERIODS = (range(3, 8), range(8, 17), range(17, 33), range(33, 65))
_REQUEST_CHANNELS = ("ar", "aw", "w")
_BUS_ERRORS = ("read_SLVERR", "read_DECERR", "write_SLVERR", "write_DECERR")


def _counted(counter: str, **aim: object) -> Bin:
    return Bin(lambda sample: sample.metrics.get(counter, 0) > 0, aim)


def _event(name: str, scenario: str) -> Bin:
    return Bin(lambda sample: name in sample.events, {"scenario": scenario})


def _paced(side: Side, periods: range) -> Bin:
    return Bin(lambda sample: sample.metrics.get(f"{side}_pace", 0) in periods, {"pace": (side, periods[-1])})


COUNTED_BINS = {
    **{f"stalled_{channel}": _counted(f"stalled_{channel}", stall=channel) for channel in _REQUEST_CHANNELS},
    **{counter: _counted(counter) for counter in ("stalled_r", "reads_ending_at_4k", "writes_ending_at_4k")},
}
"""The bins that a memory port hits, by the harness's counter that shows it."""

PACES_BY_SIDE = {
    side: {f"{side}_{periods[0]}..{periods[-1]}": _paced(side, periods) for periods in _PERIODS} for side in SIDES
}
PACE = Coverpoint("pace", {name: paced for paces in PACES_BY_SIDE.values() for name, paced in paces.items()})
STALL = Coverpoint("stall", {f"{channel}_stalled": COUNTED_BINS[f"stalled_{channel}"] for channel in _REQUEST_CHANNELS})
BURST = Coverpoint(
    "burst",
    {
        "read_stalled_by_device": COUNTED_BINS["stalled_r"],
        "read_ends_at_4k": COUNTED_BINS["reads_ending_at_4k"],
        "write_ends_at_4k": COUNTED_BINS["writes_ending_at_4k"],
    },
)
SCENARIO = Coverpoint(
    "scenario",
    {
        **{name: _event(name, scenario=name) for name in ("reset_mid_job", "start_while_busy")},
        **{name: _event(name, scenario="bus_error") for name in _BUS_ERRORS},
    },
)

COVERPOINTS = (PACE, STALL, BURST, SCENARIO)
CROSSES = (
    Cross("bus_stalls", OPERATION, STALL),
    Cross("bus_bursts", BURST),
    Cross("paces", PACE),
    Cross("scenarios", OPERATION, SCENARIO),
)
