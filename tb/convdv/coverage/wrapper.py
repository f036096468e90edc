"""Which bins of the bus a device's wrapper has the ports for."""

import re

from convdv.core.coverpoints import Bin
from convdv.device.base import Device

from .model.bus import BURST, STALL


def bins_without_a_port(device: Device) -> list[Bin]:
    """There are none unless the wrapper is among the sources, outside any list, and has the bare harness."""
    files = (path for name in device.sources if (path := device.rtl / name).is_file())
    text = b"".join(path.read_bytes() for path in files)
    names = set(re.findall(rb"\bconvdv_\w+|\bStalls\b(?!\(0\))", text))
    if b"convdv_bare_harness" not in names or names & {b"convdv_harness", b"convdv_axi_port"}:
        return []
    lacking = [BURST.bins["read_ends_at_4k"], BURST.bins["write_ends_at_4k"]]
    if b"convdv_obi_port" not in names:
        lacking.append(BURST.bins["read_stalled_by_device"])
        if not names & {b"convdv_tcdm_port", b"Stalls"}:
            lacking += STALL.bins.values()
    return lacking


def has_stalls(device: Device) -> bool:
    """Return whether the bench can hold up any memory port of the device. It is true where there is no wrapper."""
    return STALL.bins["ar_stalled"] not in bins_without_a_port(device)


def has_bursts(device: Device) -> bool:
    """Return whether the device's wrapper may have an AXI4 port."""
    return BURST.bins["read_ends_at_4k"] not in bins_without_a_port(device)
