"""Puts the fault that the harness has recorded into words."""

from typing import Any

from ...core.errors import CheckError
from ...core.timing import CHANNELS
from .address_space import AddressSpace
from .regions import RegionTable


def read_fault(harness: Any, memory: AddressSpace, table: RegionTable) -> CheckError:
    """The fault of a harness whose watchdog has raised one."""
    watchdog = harness.u_watchdog
    if watchdog.was_stray.value:
        address, cycle = int(watchdog.stray_address.value), int(watchdog.stray_cycle.value)
        name = table.memory_name(int(watchdog.stray_memory.value))
        where = f"{address:#010x} of the memory '{name}'" if name else f"{address:#010x}"
        message = f"stray write to {where} ({memory.describe(address, name)}) at cycle {cycle:,}"
        return CheckError(message, "stray_write", cycle)
    cycle = int(watchdog.cycle.value)
    if watchdog.was_idle.value:
        cause = f"no bus handshake for {int(watchdog.idle_limit.value):,} cycles"
    else:
        cause = f"the job and its set-up are over their budget of {int(watchdog.budget.value):,} cycles"
    last_handshake = max(0, cycle - int(watchdog.quiet.value))
    state = _bus_state(watchdog, _interrupt(harness))
    return CheckError(f"hang at cycle {cycle:,}: {cause}; {state}", "hang", last_handshake)


def _interrupt(harness: Any) -> str:
    if (harness if hasattr(harness, "done_q") else harness.u_job).done_q.value:  # the bare harness has its own
        return "the interrupt is still high from before this launch; it must fall before it can end another"
    return "the interrupt has not come"


def _bus_state(watchdog: Any, interrupt: str) -> str:
    if not watchdog.was_running.value:
        return "no launch is running, so the host is stuck, or the device's registers do not answer"
    quiet = int(watchdog.quiet.value)
    if not watchdog.was_idle.value and quiet < min(1000, int(watchdog.budget.value) // 2):
        return f"the device still uses the bus, and {interrupt}"
    stuck = f"{int(watchdog.stuck.value):05b}"
    found = [
        f"{name.upper()} is valid and never accepted" for name, bit in zip(CHANNELS, stuck, strict=True) if int(bit)
    ]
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
    return "; ".join(found) or f"no handshake is pending, and {interrupt}"
