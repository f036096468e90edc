"""Finds a design's pairs of valid and ready signals by their names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from convdv.device.debug_hooks import Handshake

from .waves import Waves

_VALID = re.compile(r"valid|vld")
_TAKERS = (re.compile(r"ready|rdy"), re.compile(r"pop|take"))  # the second is a queue's word for it
_DIRECTION = re.compile(r"^[io]_|_[io]$")
_HARNESS_SCOPE = "u_harness."


def find_handshakes(waves: Waves) -> list[Handshake]:
    """Return the pairs in all scopes of the device. One that ports pass on is named where its ready comes from."""

    def nearness_to_the_taker(handshake: Handshake) -> tuple[bool, int]:
        return waves.is_output(handshake.ready), handshake.ready.count(".")

    by_waveform = {}
    flags = [name for name in waves.device_signals() if waves.width(name) == 1 and _HARNESS_SCOPE not in name]
    for handshake in sorted(pairs_among(flags), key=nearness_to_the_taker):
        by_waveform[repr([waves.changes(handshake.valid), waves.changes(handshake.ready)])] = handshake
    return list(by_waveform.values())


def pairs_among(flags: Sequence[str]) -> Iterator[Handshake]:
    """Yield each valid among these one-bit signals with the signal that takes what it offers."""
    takers = defaultdict[str, list[str]](list)
    for word in _TAKERS:
        for name in flags:
            if stem := _stem(name, word):
                takers[stem].append(name)
    for valid in flags:
        # A stage has valid_i and ready_o on one side, and valid_o and ready_i on the other.
        partners = [name for name in takers.get(_stem(valid, _VALID) or "", ()) if not _go_the_same_way(valid, name)]
        if partners:
            scope, _, own_name = partners[0].rpartition(".")
            yield Handshake(scope or "top", f"{valid} / {own_name}", valid, partners[0])


def _go_the_same_way(first: str, second: str) -> bool:
    """Return whether two names are both marked as inputs, or both as outputs."""
    marks = [_DIRECTION.search(name.rpartition(".")[2].lower()) for name in (first, second)]
    letters = [mark[0].strip("_") for mark in marks if mark]
    return letters in (["i", "i"], ["o", "o"])


def _stem(name: str, word: re.Pattern[str]) -> str | None:
    """Return what a signal's name shares with its partner's, or None if it lacks the word."""
    scope, _, own_name = name.rpartition(".")
    stem, count = word.subn("#", _DIRECTION.sub("", own_name.lower()))
    return f"{scope}.{stem}" if count else None
