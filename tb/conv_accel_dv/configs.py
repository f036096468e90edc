"""Holds conv_accel's parameters, their legal values, and its named configurations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from convdv_golden import did_you_mean

Parameters = Mapping[str, float | str]

REVISION = 2  # the revision of the registers, as conv_pkg.sv states it
SUM_SLOTS = 4  # the tiles whose sums the array holds at a time


@dataclass(frozen=True)
class Geometry:
    """Holds the top module's parameters, and gives the sizes that the RTL derives from them."""

    rows: int
    cols: int
    bus_bytes: int
    row_words: int
    col_words: int
    burst_beats: int
    float_macs: bool = True

    @classmethod
    def of(cls, parameters: Parameters) -> "Geometry":
        """Return the geometry with these parameters. One that is not given has its default in conv_accel.sv."""
        given = _with_defaults(parameters)
        return cls(
            rows=int(given["Rows"]),
            cols=int(given["Cols"]),
            bus_bytes=int(given["BusBytes"]),
            row_words=int(given["RowWords"]),
            col_words=int(given["ColWords"]),
            burst_beats=int(given["BurstBeats"]),
            float_macs=bool(int(given["FloatMacs"])),
        )

    @property
    def parameters(self) -> dict[str, int]:
        """Return the parameters by their names in the RTL."""
        return {
            "Rows": self.rows,
            "Cols": self.cols,
            "BusBytes": self.bus_bytes,
            "RowWords": self.row_words,
            "ColWords": self.col_words,
            "BurstBeats": self.burst_beats,
            "FloatMacs": int(self.float_macs),
        }

    @property
    def store_lanes(self) -> int:
        """Return how many results leave in a cycle."""
        return min(self.rows, self.bus_bytes // 2)

    @property
    def ring_entries(self) -> int:
        """Return the entries of the channel ring. Each holds the biases and scales of `cols` channels."""
        return 4 if self.burst_beats == 4 else 2 * self.burst_beats

    @property
    def ring_channels(self) -> int:
        """Return how many channels' biases and scales stay on chip."""
        return self.cols * self.ring_entries

    @property
    def piece_queue(self) -> int:
        """Return how many pieces of an operand can wait for their beats."""
        return 8 * self.burst_beats

    @property
    def prior_queue(self) -> int:
        """Return how many cycles' results can wait for their prior values."""
        return 4 * self.burst_beats

    @property
    def channel_queue(self) -> int:
        """Return how many beats of biases and scales can be under way."""
        return 2 * self.burst_beats


CONFIGS = {
    "default": Geometry(rows=8, cols=8, bus_bytes=16, row_words=2304, col_words=6272, burst_beats=16),
    "large": Geometry(rows=16, cols=16, bus_bytes=32, row_words=3456, col_words=10368, burst_beats=16),
    "tiny": Geometry(rows=2, cols=4, bus_bytes=8, row_words=128, col_words=88, burst_beats=4),
}
CONFIGS["tiny_int8"] = replace(CONFIGS["tiny"], float_macs=False)

# As conv_accel.sv checks them.
_FEWEST_WORDS = 2
_MOST_WORDS = 65_535
_WORDS = range(_FEWEST_WORDS, _MOST_WORDS + 1)
_LEGAL: dict[str, Sequence[int]] = {
    "Rows": (2, 4, 8, 16),
    "Cols": (4, 8, 16),
    "BusBytes": (8, 16, 32),
    "RowWords": _WORDS,
    "ColWords": _WORDS,
    "BurstBeats": (4, 8, 16),
    "FloatMacs": (0, 1),
}
_CHANCE_OF_EXTREME_BUFFER = 0.25
_CHANCE_OF_FLOAT_MACS = 0.85


def geometry_fault(parameters: Parameters) -> str | None:
    """Return why conv_accel cannot have these parameters, or None. Names that are not its own are passed over."""
    given = _with_defaults(parameters)
    for name, legal in _LEGAL.items():
        value = given[name]
        if not isinstance(value, int | np.integer) or int(value) not in legal:
            if legal is _WORDS:
                return f"{name} must be from {_FEWEST_WORDS} to {_MOST_WORDS:,}, not {value!r}"
            return f"{name} must be one of {', '.join(map(str, legal))}, not {value!r}"
    geometry = Geometry.of(parameters)
    if geometry.rows > geometry.cols:
        return f"Rows must be at most Cols, and they are {geometry.rows} and {geometry.cols}"
    if geometry.bus_bytes > 4 * geometry.rows:
        return f"BusBytes must be at most 4 * Rows, and they are {geometry.bus_bytes} and {geometry.rows}"
    return None


def unknown_parameter(parameters: Parameters) -> str | None:
    """Return a complaint about the first name that is none of conv_accel's parameters, or None."""
    unknown = parameters.keys() - _LEGAL.keys()
    if not unknown:
        return None
    name = min(unknown)
    hint = did_you_mean(name, list(_LEGAL)) or f"; choose from {', '.join(_LEGAL)}"
    return f"there is no parameter '{name}'{hint}"


def random_geometry(rng: np.random.Generator) -> dict[str, int]:
    """Return legal parameters. Buffers are of every order of magnitude, and often at an end of their range."""

    def words() -> int:
        if rng.random() < _CHANCE_OF_EXTREME_BUFFER:
            return int(rng.choice([_FEWEST_WORDS, _FEWEST_WORDS + 1, _MOST_WORDS]))
        return int(np.exp(rng.uniform(np.log(_FEWEST_WORDS + 1), np.log(_MOST_WORDS))))

    while True:
        drawn = {name: words() if legal is _WORDS else int(rng.choice(legal)) for name, legal in _LEGAL.items()}
        drawn["FloatMacs"] = int(rng.random() < _CHANCE_OF_FLOAT_MACS)
        if not geometry_fault(drawn):
            return drawn


def _with_defaults(parameters: Parameters) -> Parameters:
    return {**CONFIGS["default"].parameters, **parameters}
