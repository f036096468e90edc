"""The checks that an adapter can waive. Each is on unless its `skip_checks` gives a reason."""

from collections.abc import Mapping
from dataclasses import replace

from convdv.core.cases import Case
from convdv.core.errors import SetupError, suggest
from convdv.core.timing import APB_FREEDOMS, HOST_FREEDOMS, MEMORY_FREEDOMS, BusTiming

from .base import Device, MemoryMappedDevice

# Each check's name, and what goes unchecked without it. One named like a field of BusTiming switches that off.
CHECKS = {
    # Buses
    "stray_reads": "reads outside the tensors",
    "single_port": "a single-port AXI4 memory",
    "split_writes": "split AXI4-Lite writes",
    "overlapping_writes": "overlapping AXI4-Lite writes",
    "error_responses": "error responses to register accesses",
    "shared_apb": "transfers to other APB completers",
    "back_to_back_apb": "APB transfers back to back",
    "exclusive_accesses": "the outcome of exclusive AXI4 accesses",
    "obi_byte_enables": "that OBI's byte enables are contiguous, and select the bytes that are read",
    "obi_addresses": "that OBI's addresses agree with the byte enables",
    "obi_responses": "that every OBI request is answered before the launch ends",
    "idle_reads": "OBI and TCDM reads while no launch is running",
    "idle_grants": "TCDM grants without a request",
    "held_requests": "that a TCDM request is held until its grant",
    "stream_handshakes": "the handshake of output streams",
    "valid_in_reset": "that output streams are not valid in a reset",
    "surplus_beats": "surplus beats of output streams",
    "null_bytes": "TKEEP and TSTRB of output streams",
    "stream_last": "TLAST of output streams",
    "stream_sides": "TUSER, TID, TDEST and other side signals of output streams",
    "stream_junk": "junk on input streams while they are not valid",
    "stream_stalls": "stalls of the streams with stalls=False",
    "mid_job_resets": "a reset in mid-job",
    "quiet_period": "late beats and accesses in a long quiet period",
    # Simulators
    "assertions_stay_on": "the design's own assertions after an $assertoff",
    "two_state_power_up": "random power-up of bit and int registers",
    "wire_widths": "the widths of the wrapper's wires",
    "verilator_too": "the same jobs under Verilator, for what Icarus does not see",
    # Proofs
    "unreached_assertions": "that each proved assertion can be reached",
    "proof_simulation": "that a simulation agrees with each proof",
    # Stimulus and results
    "stalled_inputs": "stalls on the inputs",
    "stalled_outputs": "stalls on the outputs",
    "unreached_limits": "operations and types in `limits` of which no job is found",
    "wide_bounds": "outputs whose error bound would hide a wrong sum",
    # Runaways
    "log_size": "the size of the simulator's log",
}


def skipped_checks(device: Device) -> Mapping[str, str]:
    """Return the adapter's reason for each check that it waives, or raise SetupError for a mistake in them."""
    declared: object = device.skip_checks
    if not isinstance(declared, Mapping):
        raise SetupError(f"the adapter's skip_checks must be a dict from a check's name to a reason, not {declared!r}")
    for name, reason in declared.items():
        if name not in CHECKS:
            raise SetupError(f"the adapter's skip_checks has the unknown name '{name}'{suggest(str(name), CHECKS)}")
        if not (isinstance(reason, str) and reason.strip()):
            raise SetupError(f"the adapter's skip_checks must give a reason for '{name}', not {reason!r}")
    return declared


def is_checked(device: Device, name: str) -> bool:
    """Return whether one of `CHECKS` is on."""
    assert name in CHECKS, name
    return name not in skipped_checks(device)


def waiver_hint(name: str) -> str:
    """Return the end of a message that says how to waive a check."""
    return f'if that is intended, give the adapter skip_checks = {{"{name}": "the reason"}}'


def as_run_on(device: Device, case: Case) -> Case:
    """Return the case without the behaviours of memory and host that the device has no bus for, or has waived."""
    unused = [*MEMORY_FREEDOMS, *HOST_FREEDOMS, *APB_FREEDOMS]
    if isinstance(device, MemoryMappedDevice):
        unused = [name for name in unused if name in skipped_checks(device)]
    timing = replace(case.conditions.timing, **{name: getattr(BusTiming(), name) for name in unused})
    return replace(case, conditions=replace(case.conditions, timing=timing))
