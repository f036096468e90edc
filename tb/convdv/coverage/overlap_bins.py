"""The coverage of jobs in flight together, by pair of operations."""

from convdv.core.cases import overlap_event
from convdv.core.coverpoints import Bin, Coverpoint, Cross
from convdv.device.base import Device, limits_of
from convdv.device.limits import listed_in

from .common_bins import by_key


def overlap_crosses(device: Device) -> list[Cross]:
    """Return the cross of a job's operation with that of a job which was running at its start, if there can be one."""
    if device.max_in_flight == 1:
        return []
    ops = list(dict.fromkeys(listed_in(limits_of(device), "op")))
    earlier = Coverpoint("behind", {overlap_event(op): _behind(op) for op in ops})
    return [Cross("overlaps", Coverpoint("op", by_key("op", ops)), earlier)]


def _behind(op: str) -> Bin:
    return Bin(lambda sample: overlap_event(op) in sample.events, {"behind": op})
