"""A coverpoint for each of a device's own job options."""

import re
from collections.abc import Iterator, Sequence

from convdv.core.coverpoints import Bin, Coverpoint, Sample
from convdv.device.base import Device
from convdv.device.job_options import additions_of
from convdv_golden import Option

_MOST_BINS = 16


def option_coverpoints(device: Device) -> Iterator[Coverpoint]:
    """Yield a coverpoint for the values of each option, and one for each array of the device's own."""
    if not (additions := additions_of(device)):
        return
    for name, option in additions.options.items():
        yield Coverpoint(f"option_{name}", _bins(name, option))
    for name in additions.inputs:
        yield Coverpoint(f"option_{name}", {"read": _reads(name)})


def _bins(name: str, option: Option) -> dict[str, Bin]:
    """Return a bin for each value, or of a long range for its ends and for what lies between them."""

    def among(values: Sequence[object]) -> Bin:
        def holds(sample: Sample) -> bool:
            value = getattr(sample.job, name, None)
            return value is not None and value in values

        return Bin(holds, {name: values})

    values = option.values
    if isinstance(values, range) and len(values) > _MOST_BINS:
        return {str(values[0]): among(values[:1]), "between": among(values[1:-1]), str(values[-1]): among(values[-1:])}
    bins: dict[str, Bin] = {}
    for value in dict.fromkeys(values):
        written = str(value).lower() if isinstance(value, bool) else str(value)
        label = re.sub(r"[^\w.+-]", "_", written) or "_"
        if label in bins:  # two values differ only in characters that a name cannot have
            label = f"{label}.{len(bins)}"
        bins[label] = among([value])
    return bins


def _reads(name: str) -> Bin:
    return Bin(lambda sample: name in sample.job.inputs)
