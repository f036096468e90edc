"""Puts the fault that the harness has recorded into words."""

from typing import Any

from convdv.core.errors import CheckError
from convdv.core.timing import CHANNELS, BusTiming
from convdv.device.checks import waiver_hint

from .address_space import AddressSpace
from .regions import RegionTable


def read_fault(harness: Any, memory: AddressSpace, table: RegionTable, timing: BusTiming) -> CheckError:
    """The fault of a harness whose watchdog has raised one."""
    watchdog = harness.u_watchdog
    if watchdog.was_stray.value:
        address, cycle = int(watchdog.stray_address.value), int(watchdog.stray_cycle.value)
        name = table.memory_name(int(watchdog.stray_memory.value))
        where = f"{address:#010x} of the memory '{name}'" if name else f"{address:#010x}"
        access, kind = ("read of", "stray_read") if watchdog.stray_is_read.value else ("write to", "stray_write")
        message = f"stray {access} {where} ({memory.describe(address, name)}) at cycle {cycle:,}"
        if kind == "stray_read":
            message += f"; {waiver_hint('stray_reads')}"
        return CheckError(message, kind, cycle)
    cycle = int(watchdog.cycle.value)
    if watchdog.was_idle.value:
        cause = f"no bus handshake for {int(watchdog.idle_limit.value):,} cycles"
    else:
        cause = f"the job and its set-up are over their budget of {int(watchdog.budget.value):,} cycles"
    last_handshake = max(0, cycle - int(watchdog.quiet.value))
    state = _bus_state(watchdog, _interrupt(harness), timing)
    return CheckError(f"hang at cycle {cycle:,}: {cause}; {state}", "hang", last_handshake)


def _interrupt(harness: Any) -> str:
    if (harness if hasattr(harness, "done_q") else harness.u_job).done_q.value:  # the bare harness has its own
        return "the interrupt is still high from before this launch; it must fall before it can end another"
    return "the interrupt has not come"


def _bus_state(watchdog: Any, interrupt: str, timing: BusTiming) -> str:
    if not watchdog.was_running.value:
        return "no launch is running, so the host is stuck, or the device's registers do not answer"
    quiet = int(watchdog.quiet.value)
    if not watchdog.was_idle.value and quiet < min(1000, int(watchdog.budget.value) // 2):
        return f"the device still uses the bus, and {interrupt}"
    bits = f"{int(watchdog.stuck.value):05b}"
    stuck = [name for name, bit in zip(CHANNELS, bits, strict=True) if int(bit)]
    found = [f"{name.upper()} is valid and never accepted" for name in stuck]
    without_data = int(watchdog.without_data.value)
    for count, kind, what in (
        (int(watchdog.reads.value), "read", "data"),
        (without_data, "write", "data"),
        (int(watchdog.writes.value) - without_data, "write", "a response"),
    ):
        if count:
            found.append(f"{count} {kind} {'burst waits' if count == 1 else 'bursts wait'} for {what}")
    if watchdog.early_data.value:
        found.append("write data waits for its address")
    if cause := _deadlock(stuck, timing, bool(watchdog.reads.value or watchdog.writes.value)):
        found.append(cause)
    return "; ".join(found) or f"no handshake is pending, and {interrupt}"


def _deadlock(stuck: list[str], timing: BusTiming, in_flight: bool) -> str | None:
    """The behaviour of the memory that keeps a channel waiting."""
    if timing.single_port and in_flight and {"ar", "aw", "w"} & set(stuck):
        return f"the memory is {timing.in_words('single_port')}; {waiver_hint('single_port')}"
    if timing.aw_waits_for_w and "aw" in stuck and "w" not in stuck:
        return "the memory's AWREADY waits for WVALID, and AXI forbids WVALID to wait for AWREADY"
    if timing.w_waits_for_aw and "w" in stuck and "aw" not in stuck:
        return "the memory's WREADY waits for AWVALID, and AXI forbids AWVALID to wait for WREADY"
    if timing.single_port and "w" in stuck and "aw" not in stuck:
        cause = f"the memory is {timing.in_words('single_port')}, and takes no data before its address"
        return f"{cause}; {waiver_hint('single_port')}"
    return None
