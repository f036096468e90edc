"""The checks that a legal device could fail, and which its adapter therefore has to ask for."""

from dataclasses import replace

from .cases import Case
from .device import Device, MemoryMappedDevice
from .errors import SetupError, suggest
from .timing import HOST_FREEDOMS, MEMORY_FREEDOMS, BusTiming

# All but the first are fields of BusTiming.
BUS_CHECKS = {
    "stray_reads": "reads outside the tensors",
    "single_port": "a single-port AXI4 memory",
    "split_writes": "split AXI4-Lite writes",
    "overlapping_writes": "overlapping AXI4-Lite writes",
}


def bus_checks_of(device: Device) -> frozenset[str]:
    declared: object = device.bus_checks if isinstance(device, MemoryMappedDevice) else ()
    names = [declared] if isinstance(declared, str) else declared
    if not isinstance(names, list | tuple | set | frozenset):
        raise SetupError(f"the adapter's bus_checks must list some of {', '.join(BUS_CHECKS)}, and is {declared!r}")
    for name in map(str, names):
        if name not in BUS_CHECKS:
            raise SetupError(f"the adapter's bus_checks has the unknown name '{name}'{suggest(name, BUS_CHECKS)}")
    return frozenset(names)


def as_run_on(device: Device, case: Case) -> Case:
    """The case without the freedoms of memory and host that the device has no bus for, or has not asked for."""
    unused = [*MEMORY_FREEDOMS, *HOST_FREEDOMS]
    if isinstance(device, MemoryMappedDevice):
        unused = [name for name in unused if name in BUS_CHECKS.keys() - bus_checks_of(device)]
    timing = replace(case.conditions.timing, **{name: getattr(BusTiming(), name) for name in unused})
    return replace(case, conditions=replace(case.conditions, timing=timing))
