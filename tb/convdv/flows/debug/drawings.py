"""The data behind the report's two drawings: the map of wrong elements, and the cycles around the fault."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv_golden import TensorSpec

from .viewers import short_name
from .waves import Waves

_MOST_CELLS = (64, 128)
CYCLES_BEFORE, CYCLES_AFTER = 14, 5


class ErrorMap(NamedTuple):
    """Channels by all other axes. A cell stands for a patch of elements when there are too many to draw."""

    down: str
    across: str
    shape: tuple[int, int]
    patch: tuple[int, int]
    cells: list[tuple[int, int, float]]  # row, column, and the share that is wrong


def error_map(spec: TensorSpec, wrong: NDArray[np.bool_]) -> ErrorMap:
    channels = min(1, wrong.ndim - 1)
    flat = np.moveaxis(wrong, channels, 0).reshape(spec.shape[channels], -1)
    down, across = (math.ceil(size / most) for size, most in zip(flat.shape, _MOST_CELLS, strict=True))
    counts = np.add.reduceat(flat, range(0, flat.shape[0], down), axis=0, dtype=np.int32)
    counts = np.add.reduceat(counts, range(0, flat.shape[1], across), axis=1)
    cells = [(int(row), int(col), float(counts[row, col] / (down * across))) for row, col in np.argwhere(counts)]
    others = ", ".join(axis for index, axis in enumerate(spec.axes) if index != channels)
    return ErrorMap(spec.axes[channels], others, (len(counts), counts.shape[1]), (down, across), cells)


class Stretch(NamedTuple):
    """Cycles in which a signal keeps one value, counted from the drawing's left edge."""

    start: int
    length: int
    value: int | None


class Trace(NamedTuple):
    name: str
    is_bit: bool
    stretches: list[Stretch]


def traces(
    waves: Waves, groups: Mapping[str, Sequence[str]], cycles: range, hidden: Sequence[str] = ()
) -> dict[str, list[Trace]]:
    def trace(name: str) -> Trace:
        stretches, start = [], 0
        for value, same in groupby(waves.value(name, cycle) for cycle in cycles):
            stretches.append(Stretch(start, len(list(same)), value))
            start += stretches[-1].length
        return Trace(short_name(name, hidden), waves.width(name) == 1, stretches)

    return {
        stage: [trace(name) for name in names if not name.endswith(("clk", ".cycle"))]
        for stage, names in groups.items()
    }
