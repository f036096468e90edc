"""Finds which of a case's stalls, and of the buses' other behaviours, its failure needs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from convdv.core.timing import CHANNELS, BusTiming
from convdv.device.base import Device, ports_of
from convdv.ports.behaviours import in_words

from .trial import Reproduction

_Setting = tuple[str, ...]  # the fields of `BusTiming` that change only together

_COMMON_SETTINGS: Sequence[_Setting] = (
    ("min_latency", "max_latency"),
    *((channel,) for channel in CHANNELS),
    ("in_flight",),
    ("reorder",),
    ("ready_waits",),
    ("junk",),
    ("bandwidth",),
)
_STREAM_SIDES = {"r": "the inputs", "w": "the outputs"}  # what the channels mean for a device without memory


def with_fewest_stalls(reproduction: Reproduction, scratch: Path) -> Reproduction:
    """Take each setting away once, and keep only those without which the job passes or fails in another way."""
    signature = reproduction.failure.signature
    settings = _unusual_settings(reproduction.trial.case.conditions.timing)
    if len(settings) > 1:  # most failures need none, so first take them all away
        settings.insert(0, tuple(name for setting in settings for name in setting))
    for setting in settings:
        conditions = reproduction.trial.case.conditions
        timing = _without(conditions.timing, setting)
        if timing != conditions.timing:
            calmer = reproduction.trial.under(replace(conditions, timing=timing))
            reproduction = calmer.reproduce(signature, scratch) or reproduction
    return reproduction


def needed_stalls(timing: BusTiming, device: Device) -> str | None:
    """Return in words the timing that `with_fewest_stalls` has left, or None if that is the default."""
    ports = ports_of(device)
    words = {
        "min_latency": f"a read latency of {timing.min_latency} to {timing.max_latency} cycles",
        "in_flight": f"at most {timing.in_flight} bursts in flight",
        "bandwidth": f"at most {timing.bandwidth} bytes a cycle",
        "reorder": "read data of different IDs out of order",
        "ready_waits": "a ready that waits for its valid",
        "junk": "junk on data that is not valid",
        **in_words(ports.kinds, timing),
    }
    for channel, stall in zip(CHANNELS, timing.stalls, strict=True):
        what = f"a steady pace of one beat in {stall.period:,}" if stall.period > 1 else "stalls"
        where = channel.upper() if ports.has_memory else _STREAM_SIDES.get(channel, channel)
        words[channel] = f"{what} on {where}"
    needs = [words[first_name] for first_name, *_ in _unusual_settings(timing)]
    return f"{' and '.join(needs)}; it does not fail this way without" if needs else None


def _unusual_settings(timing: BusTiming) -> list[_Setting]:
    """Return the settings that differ from the default, and the buses' behaviours that are on."""
    common = [setting for setting in _COMMON_SETTINGS if _without(timing, setting) != timing]
    return [*common, *((name,) for name, _ in timing.behaviours)]


def _without(timing: BusTiming, setting: _Setting) -> BusTiming:
    """Return the timing with a setting at its default. A bus's behaviour is no attribute, and False turns it off."""
    defaults: dict[str, Any] = {name: getattr(BusTiming(), name, False) for name in setting}
    return replace(timing, **defaults)
