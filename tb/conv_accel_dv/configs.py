"""The configurations of conv_accel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from convdv_golden import did_you_mean

REVISION = 2  # of the registers, as conv_pkg.sv states it


@dataclass(frozen=True)
class Geometry:
    """The top module's parameters."""

    rows: int
    cols: int
    bus_bytes: int
    row_words: int
    col_words: int
    burst_beats: int
    float_macs: bool = True

    @classmethod
    def of(cls, parameters: Mapping[str, float | str]) -> "Geometry":
        """A parameter that is not given has its default in conv_accel.sv."""
        given = {**CONFIGS["default"].parameters, **parameters}
        values: dict[str, Any] = {name: int(given[_parameter(name)]) for name in _PARAMETERS}
        return cls(**values | {"float_macs": bool(values["float_macs"])})

    @property
    def parameters(self) -> dict[str, int]:
        return {_parameter(name): int(getattr(self, name)) for name in _PARAMETERS}

    @property
    def store_lanes(self) -> int:
        """Results that leave in a cycle."""
        return min(self.rows, self.bus_bytes // 2)

    @property
    def sum_slots(self) -> int:
        """Tiles whose sums the array holds at a time."""
        return 4

    @property
    def ring_channels(self) -> int:
        """How many channels' biases and scales stay on chip."""
        return self.cols * (4 if self.burst_beats == 4 else 2 * self.burst_beats)


_PARAMETERS = [field.name for field in fields(Geometry)]


def _parameter(field: str) -> str:
    return field.title().replace("_", "")


# As conv_accel.sv checks them.
_WORDS = range(2, 65536)
_LEGAL: dict[str, Sequence[int]] = {
    "Rows": (2, 4, 8, 16),
    "Cols": (4, 8, 16),
    "BusBytes": (8, 16, 32),
    "RowWords": _WORDS,
    "ColWords": _WORDS,
    "BurstBeats": (4, 8, 16),
    "FloatMacs": (0, 1),
}


def geometry_fault(parameters: Mapping[str, float | str]) -> str | None:
    """Why conv_accel cannot have these. Names that are not its own are passed over."""
    given: dict[str, Any] = {**CONFIGS["default"].parameters, **parameters}
    for name, legal in _LEGAL.items():
        if not isinstance(given[name], int | np.integer) or int(given[name]) not in legal:
            values = f"from {legal[0]} to {legal[-1]:,}" if legal is _WORDS else f"one of {', '.join(map(str, legal))}"
            return f"{name} must be {values}, not {given[name]!r}"
    if given["Rows"] > given["Cols"]:
        return f"Rows must be at most Cols, and they are {given['Rows']} and {given['Cols']}"
    if given["BusBytes"] > 4 * given["Rows"]:
        return f"BusBytes must be at most 4 * Rows, and they are {given['BusBytes']} and {given['Rows']}"
    return None


def unknown_parameter(parameters: Mapping[str, float | str]) -> str | None:
    for name in sorted(parameters.keys() - _LEGAL.keys()):
        hint = did_you_mean(name, list(_LEGAL)) or f"; choose from {', '.join(_LEGAL)}"
        return f"there is no parameter '{name}'{hint}"
    return None


def random_geometry(rng: np.random.Generator) -> dict[str, int]:
    """Legal. Buffers are of every order of magnitude, and often at an end of their range."""

    def words() -> int:
        if rng.random() < 0.25:
            return int(rng.choice([_WORDS[0], _WORDS[1], _WORDS[-1]]))
        return int(np.exp(rng.uniform(np.log(_WORDS[0] + 1), np.log(_WORDS[-1]))))

    while True:
        drawn = {name: words() if legal is _WORDS else int(rng.choice(legal)) for name, legal in _LEGAL.items()}
        drawn["FloatMacs"] = int(rng.random() < 0.85)
        if not geometry_fault(drawn):
            return drawn


CONFIGS = {
    "default": Geometry(8, 8, 16, 2304, 6272, 16),
    "large": Geometry(16, 16, 32, 3456, 10368, 16),
    "tiny": Geometry(2, 4, 8, 128, 88, 4),
}
CONFIGS["tiny_int8"] = replace(CONFIGS["tiny"], float_macs=False)
