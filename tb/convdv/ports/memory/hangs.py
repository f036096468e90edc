"""Says what the memory ports were waiting for when the watchdog found a hang."""

from typing import Any

from convdv.core.errors import waiver_hint
from convdv.core.timing import CHANNELS, BusTiming

_RECENT_CYCLES = 1000  # a handshake within so many shows that the device still uses the bus


def bus_state(watchdog: Any, ending: str, timing: BusTiming) -> str:
    """Describe the state that the watchdog has kept. `ending` says what became of the launch's end."""
    if not watchdog.was_running.value:
        return "no launch is running, so the host is stuck, or the device's registers do not answer"
    is_recent = int(watchdog.quiet.value) < min(_RECENT_CYCLES, int(watchdog.budget.value) // 2)
    if is_recent and not watchdog.was_idle.value:
        return f"the device still uses the bus, and {ending}"

    bits = f"{int(watchdog.stuck.value):05b}"
    stuck = [channel for channel, bit in zip(CHANNELS, bits, strict=True) if bit == "1"]
    found = [f"{channel.upper()} is valid and never accepted" for channel in stuck]
    reads, writes = int(watchdog.reads.value), int(watchdog.writes.value)
    without_data = int(watchdog.without_data.value)
    for count, kind, what in (
        (reads, "read", "data"),
        (without_data, "write", "data"),
        (writes - without_data, "write", "a response"),
    ):
        if count:
            found.append(f"{count} {kind} {'burst waits' if count == 1 else 'bursts wait'} for {what}")
    if watchdog.early_data.value:
        found.append("write data waits for its address")
    if cause := _deadlock(stuck, timing, in_flight=bool(reads or writes)):
        found.append(cause)
    return "; ".join(found) or f"no handshake is pending, and {ending}"


def _deadlock(stuck: list[str], timing: BusTiming, in_flight: bool) -> str | None:
    """Name the behaviour of the memory that keeps a channel waiting, if one does."""
    first_served = timing.behaviour("single_port")
    single_port = f"the memory is a single port that serves one burst at a time, {first_served} first"
    only_data_waits = "w" in stuck and "aw" not in stuck
    if first_served and in_flight and {"ar", "aw", "w"} & set(stuck):
        return f"{single_port}; {waiver_hint('single_port')}"
    if timing.behaviour("aw_waits_for_w") and "aw" in stuck and "w" not in stuck:
        rule = "the memory's AWREADY waits for WVALID, and AXI forbids WVALID to wait for AWREADY"
        return f"{rule}; {waiver_hint('aw_waits_for_w')}"
    if timing.behaviour("w_waits_for_aw") and only_data_waits:
        rule = "the memory's WREADY waits for AWVALID, and AXI forbids AWVALID to wait for WREADY"
        return f"{rule}; {waiver_hint('w_waits_for_aw')}"
    if first_served and only_data_waits:
        return f"{single_port}, and takes no data before its address; {waiver_hint('single_port')}"
    return None
