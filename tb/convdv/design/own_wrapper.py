"""Finds the memory ports in a wrapper that the user has written."""

import re

from convdv.device.base import Device
from convdv.ports.builtin import MEMORY_PORTS
from convdv.ports.memory import MemoryPort


def memory_ports_in_wrapper(device: Device) -> list[MemoryPort]:
    """Return a declaration for each kind of memory port in the wrapper, or for every kind if it is not found."""
    files = (path for name in device.sources if (path := device.rtl / name).is_file())
    text = b"".join(path.read_bytes() for path in files)
    names = {name.decode() for name in re.findall(rb"\bconvdv_\w+|\bStalls\b(?!\(0\))", text)}
    if "convdv_bare_harness" not in names or "convdv_harness" in names:
        return [kind() for kind in MEMORY_PORTS]
    parameters = {"Stalls": int("Stalls" in names)}
    return [kind.of_instance(parameters) for kind in MEMORY_PORTS if kind.module in names]
