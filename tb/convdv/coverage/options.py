"""A coverpoint for each of a device's own job options."""

import re
from collections.abc import Iterator
from typing import Any

from convdv.core.coverpoints import Bin, Coverpoint
from convdv.device.base import Device
from convdv.device.job_options import use_options_of
from convdv_golden import Option

_MOST_BINS = 16


def option_coverpoints(device: Device) -> Iterator[Coverpoint]:
    if not (additions := use_options_of(device)):
        return
    for name, option in additions.options.items():
        yield Coverpoint(f"option_{name}", _bins(name, option))
    for name in additions.inputs:
        yield Coverpoint(f"option_{name}", {"read": _reads(name)})


def _bins(name: str, option: Option) -> dict[str, Bin]:
    """Each value, or of a long range its ends and what lies between them."""

    def among(values: Any) -> Bin:
        return Bin(lambda sample: (it := getattr(sample.job, name, None)) is not None and it in values, {name: values})

    values = option.values
    if isinstance(values, range) and len(values) > _MOST_BINS:
        return {str(values[0]): among(values[:1]), "between": among(values[1:-1]), str(values[-1]): among(values[-1:])}
    bins: dict[str, Bin] = {}
    for value in dict.fromkeys(values):
        label = re.sub(r"[^\w.+-]", "_", str(value).lower() if isinstance(value, bool) else str(value)) or "_"
        bins[f"{label}.{len(bins)}" if label in bins else label] = among([value])
    return bins


def _reads(name: str) -> Bin:
    return Bin(lambda sample: name in sample.job.inputs)
