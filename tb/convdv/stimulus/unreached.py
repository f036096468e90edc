"""Finds what a device's limits list, and no job can have. It would otherwise go untested beside a pass."""

from collections.abc import Iterator, Sequence

from convdv.device.base import Device, limits_of
from convdv.device.limits import Limit, listed

from .limit_spaces import spaces_of
from .search import why_none, witness
from .space import Space


def unreached_limits(device: Device) -> dict[str, str]:
    """Return each operation and type of each dict of the limits of which no job was found, with the reason."""
    limits = limits_of(device)
    unreached = {}
    for number, limit in enumerate(limits):
        where = f"limits[{number}]" if len(limits) > 1 else "limits"
        for what, spaces in _listed_parts(limit, device):
            if not any(map(witness, spaces)):
                reason = why_none(spaces[0]) if spaces else "the job format has none within those limits"
                unreached[f"{where} lists {what}"] = reason
    return unreached


def _listed_parts(limit: Limit, device: Device) -> Iterator[tuple[str, Sequence[Space]]]:
    """Yield each operation and each type of one dict in words, with its spaces."""
    spaces = [space for op in listed(limit, "op") for space in spaces_of(device, op) if space.limit is limit]
    for key in ("op", "dtype"):
        for value in listed(limit, key):
            yield f"the {key} {value}", [space for space in spaces if space.only(key) == value]
