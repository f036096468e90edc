"""Finds a design's pairs of valid and ready signals by their names."""

import re
from collections.abc import Iterator

from convdv.device.debug_hooks import Handshake

from .waves import Waves

_VALID = re.compile(r"valid|vld")
_READY = re.compile(r"ready|rdy")
_DIRECTION = re.compile(r"^[io]_|_[io]$")
_HARNESS_SCOPE = "u_harness."


def find_handshakes(waves: Waves) -> list[Handshake]:
    """Return the pairs in all scopes of the device. One that ports pass on is named where its ready comes from."""

    def nearness_to_the_taker(handshake: Handshake) -> tuple[bool, int]:
        return waves.is_output(handshake.ready), handshake.ready.count(".")

    by_waveform = {}
    for handshake in sorted(_pairs(waves), key=nearness_to_the_taker):
        by_waveform[repr([waves.changes(handshake.valid), waves.changes(handshake.ready)])] = handshake
    return list(by_waveform.values())


def _pairs(waves: Waves) -> Iterator[Handshake]:
    flags = [name for name in waves.device_signals() if waves.width(name) == 1 and _HARNESS_SCOPE not in name]
    readies = {_stem(name, _READY): name for name in flags}
    for valid in flags:
        stem = _stem(valid, _VALID)
        if stem and (ready := readies.get(stem)):
            scope, _, own_name = ready.rpartition(".")
            yield Handshake(scope or "top", f"{valid} / {own_name}", valid, ready)


def _stem(name: str, word: re.Pattern[str]) -> str | None:
    """Return what a signal's name shares with its partner's, or None if it lacks the word."""
    scope, _, own_name = name.rpartition(".")
    stem, count = word.subn("#", _DIRECTION.sub("", own_name.lower()))
    return f"{scope}.{stem}" if count else None
