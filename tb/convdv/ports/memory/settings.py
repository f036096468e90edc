"""Python's side of what the memory ports' HDL shares: its settings for a job, and its counters."""

from collections.abc import Collection
from dataclasses import dataclass

from convdv.core.timing import BusError, BusTiming

_CERTAIN = 1 << 15  # a chance of 1 in stall_t
_FIRST_SERVED = (False, "reads", "writes")  # as convdv_pkg::single_port_e
# As convdv_pkg::waivers_t.
_WAIVERS = ("exclusive_accesses", "obi_byte_enables", "obi_addresses", "obi_responses", "idle_reads", "idle_grants")


@dataclass(frozen=True)
class BusCounters:
    """What the harness saw of one job, over all memory ports."""

    cycles: int = 0  # from the first start to the last interrupt
    launches: int = 0
    bytes_read: int = 0  # beats requested, times their size
    bytes_written: int = 0  # strobed bytes
    stalled_ar: int = 0  # cycles with valid and without ready
    stalled_r: int = 0
    stalled_aw: int = 0
    stalled_w: int = 0
    stalled_b: int = 0
    longest_read: int = 0  # beats in a burst
    longest_write: int = 0
    most_reads: int = 0  # bursts in flight
    most_writes: int = 0
    reads_ending_at_4k: int = 0
    writes_ending_at_4k: int = 0
    read_errors: int = 0  # error responses that the device took
    write_errors: int = 0


def pack_timing(timing: BusTiming, word_latency: int = 0) -> int:
    """Return a timing as convdv_pkg::timing_t. `word_latency` is for OBI, and 0 leaves that to the port."""
    values: list[int] = []
    for stall in timing.stalls:
        values += [round(stall.chance * _CERTAIN), stall.longest, stall.shortest]
    values += [timing.min_latency, timing.max_latency, timing.in_flight]
    values += [timing.reorder, timing.ready_waits, timing.junk]
    for name in ("aw_waits_for_w", "w_waits_for_aw", "reorder_b", "late_writes"):
        values.append(bool(timing.behaviour(name)))
    values += [_FIRST_SERVED.index(timing.behaviour("single_port")), timing.bandwidth or 0, word_latency]
    return int.from_bytes(b"".join(int(value).to_bytes(2) for value in values))


def pack_error(error: BusError | None, channel: str) -> int:
    """Return the error response that is due on a channel as convdv_pkg::injection_t."""
    if error is None or error.channel != channel:
        return 0
    return error.code << 32 | int(error.index)


def pack_waivers(waived: Collection[str]) -> int:
    """Return the checks that the adapter waives as convdv_pkg::waivers_t."""
    return sum(1 << bit for bit, name in enumerate(reversed(_WAIVERS)) if name in waived)
