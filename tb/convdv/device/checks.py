"""The checks that an adapter can waive. Each is on unless its `skip_checks` gives a reason."""

from collections.abc import Mapping
from dataclasses import replace

from convdv.core.cases import Case
from convdv.core.errors import SetupError, suggest
from convdv.ports.behaviours import timing_on

from .base import Device, ports_of

# Each check that belongs to no port, and what goes unchecked without it.
_CHECKS = {
    # Between jobs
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


def checks_of(device: Device) -> dict[str, str]:
    """Return each check that an adapter could waive by its name, with what then goes unchecked."""
    return ports_of(device).checks | _CHECKS


def skipped_checks(device: Device) -> Mapping[str, str]:
    """Return the adapter's reason for each check that it waives, or raise SetupError for a mistake in them."""
    declared: object = device.skip_checks
    if not isinstance(declared, Mapping):
        raise SetupError(f"the adapter's skip_checks must be a dict from a check's name to a reason, not {declared!r}")
    for name, reason in declared.items():
        if name not in (known := checks_of(device)):
            raise SetupError(f"the adapter's skip_checks has the unknown name '{name}'{suggest(str(name), known)}")
        if not (isinstance(reason, str) and reason.strip()):
            raise SetupError(f"the adapter's skip_checks must give a reason for '{name}', not {reason!r}")
    return declared


def is_checked(device: Device, name: str) -> bool:
    """Return whether a check is on."""
    assert name in _CHECKS or name in ports_of(device).checks, name
    return name not in skipped_checks(device)


def as_run_on(device: Device, case: Case) -> Case:
    """Return the case with the behaviours that the device's buses get: those that it has, and has not waived."""
    timing = timing_on(ports_of(device).kinds, case.conditions.timing, skipped_checks(device))
    return replace(case, conditions=replace(case.conditions, timing=timing))
