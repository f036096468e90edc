"""The configurations of conv_accel."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any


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
        """A parameter that is not given has its default in conv_accel_bench.sv."""
        given = {**_BENCH_DEFAULTS.parameters, **parameters}
        values: dict[str, Any] = {field.name: int(given[_parameter(field.name)]) for field in fields(cls)}
        return cls(**values | {"float_macs": bool(values["float_macs"])})

    @property
    def parameters(self) -> dict[str, int]:
        return {_parameter(name): int(value) for name, value in vars(self).items()}


def _parameter(field: str) -> str:
    return field.title().replace("_", "")


_BENCH_DEFAULTS = Geometry(8, 8, 16, 256, 256, 16)
CONFIGS = {
    "default": Geometry(8, 8, 16, 2304, 6272, 16),
    "large": Geometry(16, 16, 32, 3456, 10368, 16),
    "tiny": Geometry(2, 4, 8, 128, 96, 4),
}
CONFIGS["tiny_int8"] = replace(CONFIGS["tiny"], float_macs=False)
