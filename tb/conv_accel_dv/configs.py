"""The configurations of conv_accel."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from .revisions import LATEST


@dataclass(frozen=True)
class Geometry:
    """The top module's parameters, and the revision of its registers."""

    rows: int
    cols: int
    bus_bytes: int
    row_words: int
    col_words: int
    burst_beats: int
    float_macs: bool = True
    revision: int = LATEST

    @classmethod
    def of(cls, parameters: Mapping[str, float | str], revision: int = LATEST) -> "Geometry":
        """A parameter that is not given has its default in conv_accel_bench.sv."""
        given = {**_BENCH_DEFAULTS.parameters, **parameters}
        values: dict[str, Any] = {name: int(given[_parameter(name)]) for name in _PARAMETERS}
        return cls(**values | {"float_macs": bool(values["float_macs"])}, revision=revision)

    @property
    def parameters(self) -> dict[str, int]:
        return {_parameter(name): int(getattr(self, name)) for name in _PARAMETERS}

    @property
    def store_lanes(self) -> int:
        """Results that leave in a cycle."""
        return min(self.rows, self.bus_bytes // 2) if self.revision > 1 else self.bus_bytes // 4

    @property
    def sum_slots(self) -> int:
        """Tiles whose sums the array holds at a time."""
        return 4 if self.revision > 1 else 1

    @property
    def ring_channels(self) -> int:
        """How many channels' biases and scales stay on chip."""
        return self.cols * (4 if self.burst_beats == 4 else 2 * self.burst_beats)


_PARAMETERS = [field.name for field in fields(Geometry) if field.name != "revision"]


def _parameter(field: str) -> str:
    return field.title().replace("_", "")


_BENCH_DEFAULTS = Geometry(8, 8, 16, 256, 256, 16)
CONFIGS = {
    "default": Geometry(8, 8, 16, 2304, 6272, 16),
    "large": Geometry(16, 16, 32, 3456, 10368, 16),
    "tiny": Geometry(2, 4, 8, 128, 96, 4),
}
CONFIGS["tiny_int8"] = replace(CONFIGS["tiny"], float_macs=False)
