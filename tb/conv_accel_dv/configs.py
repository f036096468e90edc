"""The configurations of conv_accel."""

from dataclasses import dataclass, replace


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

    @property
    def parameters(self) -> dict[str, int]:
        return {name.title().replace("_", ""): int(value) for name, value in vars(self).items()}


CONFIGS = {
    "default": Geometry(8, 8, 16, 2304, 6272, 16),
    "large": Geometry(16, 16, 32, 3456, 10368, 16),
    "tiny": Geometry(2, 4, 8, 128, 96, 4),
}
CONFIGS["tiny_int8"] = replace(CONFIGS["tiny"], float_macs=False)
