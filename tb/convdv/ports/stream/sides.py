"""The signals that travel beside a beat's data: which bytes count, and whether the adapter has looked at the rest."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

QUALIFIERS = ("keep", "strb")

Words = NDArray[np.uint32]  # a row of 32-bit words for each beat


class Beats(SimpleNamespace):
    """Holds an array for each signal, and adds the name of each one that is read to the set `seen`."""

    __slots__ = ("_seen",)

    def __init__(self, seen: set[str] | None = None, /, **signals: NDArray[Any]) -> None:
        super().__init__(**signals)
        self._seen = set() if seen is None else seen

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        super().__getattribute__("_seen").update(value if name == "__dict__" else [name])
        return value


def lane_qualifiers(widths: Mapping[str, int]) -> list[str]:
    """Return `keep` and `strb`, each if its bits divide the data into equal lanes."""
    return [role for role in QUALIFIERS if role in widths and widths["data"] % widths[role] == 0]


def with_null_lanes_inverted(columns: Mapping[str, Words], widths: Mapping[str, int]) -> Words:
    """Return the data, wrong in each lane whose `keep` or `strb` is low, so that any use of such a lane shows."""
    data = columns["data"]
    null = None
    for role in lane_qualifiers(widths):
        lanes = _bits(columns[role], widths[role]) == 0
        if lanes.any():
            bits = np.repeat(lanes, widths["data"] // widths[role], axis=1)
            null = bits if null is None else null | bits
    if null is None:
        return data
    padded = np.pad(null, ((0, 0), (0, 32 * data.shape[1] - widths["data"])))
    return data ^ np.packbits(padded, axis=1, bitorder="little").view(np.uint32)


def _bits(words: Words, width: int) -> NDArray[np.uint8]:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=width, bitorder="little")
