"""Defines the bins that only conv_accel has. Those named like one of the framework's crosses count with it."""

from typing import Any

from convdv import Bin, Coverpoint, Cross

# What the operand feed does with each cycle, and the profiler's heading for each way to wait.
COUNTERS = {"stepping": None, "waiting_rows": "rows", "waiting_cols": "cols", "waiting_store": "store"}


def _at_least(least: int, metric: str, **aim: Any) -> Bin:
    """Return a bin for jobs in which a metric reaches `least`. `aim` tells the generator how to get there."""
    return Bin(lambda sample: sample.metrics.get(metric, 0) >= least, aim)


_BURSTS = {
    "read_of_4_beats": _at_least(4, "longest_read"),
    "write_of_4_beats": _at_least(4, "longest_write"),
    "16_reads_in_flight": _at_least(16, "most_reads"),
    "16_writes_in_flight": _at_least(16, "most_writes", stall="b"),
}
_WAITS = {name: _at_least(1, name) for name, heading in COUNTERS.items() if heading}
_REFUSED = Bin(lambda sample: "illegal_setup" in sample.events, {"scenario": "illegal_setup"})

COVERPOINTS = (
    Coverpoint("bus_bursts", _BURSTS),
    Cross("feed_waits", "convolution", Coverpoint("wait", _WAITS)),
    Cross("scenarios", "operation", Coverpoint("refusal", {"illegal_setup": _REFUSED})),
)
