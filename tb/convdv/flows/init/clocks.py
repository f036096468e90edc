"""Finds the clocks and the resets among the inputs that belong to no bus: by their use first, and then by name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from convdv.core.modules import ModulePort
from convdv.ports.naming import words

from .pin_uses import PinUses

_CLOCK = re.compile(r"[aphms]?(clk|clock)|ck")
_RESET = re.compile(r"(?P<prefix>n?)[aphs]?(?:rst|reset)(?P<suffix>[nb]?)")
_CONTROL_WORDS = {"en", "enable", "gate", "gating", "div", "sel", "req", "ack", "done", "busy", "ovr", "value", "val"}


class Reset(NamedTuple):
    """Describes a reset."""

    port: ModulePort
    is_low: bool
    is_certain: bool  # the logic shows its level, and not only its name


def find_clocks(inputs: Sequence[ModulePort], uses: PinUses, main: str | None) -> list[ModulePort]:
    """Return the clocks among one-bit inputs, the main one first. `main` is that, if the user has named it."""
    used = [port for port in inputs if uses.clocks[port.name.lower()]]
    # Any signal may be some process's edge, so an unusual name is believed only if there is no other clock.
    clocks = [port for port in inputs if _is_named_as_a_clock(port) or (port in used and _has_clock_word(port))]
    if not any(port in used for port in clocks):
        clocks += used
    clocks.sort(key=lambda port: (-uses.clocks[port.name.lower()], len(words(port.name))))
    if not main:
        return clocks
    named = [port for port in inputs if port.name == main]
    return [*named, *(port for port in clocks if port not in named)] if named else []


def find_resets(inputs: Sequence[ModulePort], uses: PinUses) -> list[Reset]:
    """Return the resets among one-bit inputs."""
    resets = []
    for port in inputs:
        by_name = _low_by_name(port)
        by_use = uses.resets_when_low(port.name)
        if by_use is not None and (by_name is not None or port.name.lower() in uses.asynchronous_resets):
            resets.append(Reset(port, by_use, is_certain=True))
        elif by_name is not None:
            resets.append(Reset(port, by_name, is_certain=False))
    return resets


def _has_clock_word(port: ModulePort) -> bool:
    return any(map(_CLOCK.fullmatch, words(port.name)))


def _is_named_as_a_clock(port: ModulePort) -> bool:
    """Return whether a name ends in a word for a clock, or is as short as `clk_sys`."""
    parts = [word for word in words(port.name) if not word.isdigit()]
    if not (_has_clock_word(port) and _CONTROL_WORDS.isdisjoint(parts)) or _low_by_name(port) is not None:
        return False
    return bool(_CLOCK.fullmatch(parts[-1])) or len(parts) == 2


def _low_by_name(port: ModulePort) -> bool | None:
    """Return whether a reset's name says that it is active low, or None for a name that is no reset's."""
    parts = words(re.sub(r"(?i)(rst|reset)n", r"\1_n", port.name))
    found = next(filter(None, map(_RESET.fullmatch, parts)), None)
    if not found or not _CONTROL_WORDS.isdisjoint(parts):
        return None
    has_mark = parts[0] == "n" or parts[-1] in ("n", "b", "l") or port.name.endswith("_")
    return bool(found["prefix"] or found["suffix"]) or has_mark
