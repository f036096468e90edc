"""Prepares the report's two drawings: the map of wrong elements, and the cycles around the fault."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv_golden import TensorSpec

from .waves import SignalGroups, Waves, short_name

CYCLES_BEFORE = 14  # the cycles that are drawn before the fault's
CYCLES_AFTER = 5
_MOST_ROWS = 64
_MOST_COLUMNS = 128
_UNDRAWN_ENDINGS = ("clk", ".cycle")  # the drawing has an axis of cycles already


class ErrorMap(NamedTuple):
    """Holds a grid with a row for each channel of a result, and a column for each place along its other axes.

    When there are too many elements to draw, a cell stands for a patch of them.
    """

    down: str  # the name of the channels' axis
    across: str  # those of the others
    shape: tuple[int, int]  # in cells
    patch: tuple[int, int]  # in elements
    cells: list[tuple[int, int, float]]  # row, column and the share that is wrong, of each cell with an error


class Stretch(NamedTuple):
    """Holds cycles in which a signal keeps one value. They are counted from the drawing's left edge."""

    start: int
    length: int
    value: int | None


class Trace(NamedTuple):
    """Holds the values of one signal."""

    name: str
    is_bit: bool
    stretches: list[Stretch]


class Drawing(NamedTuple):
    """Holds the cycles around a fault. The default draws nothing."""

    traces: Mapping[str, Sequence[Trace]] = {}  # by stage
    cycles: range = range(0)
    marked: int = 0  # the fault's cycle


def error_map(spec: TensorSpec, wrong: NDArray[np.bool_]) -> ErrorMap:
    """Return the map of a result's wrong elements."""
    channel_axis = spec.channel_axis if wrong.ndim > 1 else 0
    grid = np.moveaxis(wrong, channel_axis, 0).reshape(spec.shape[channel_axis], -1)
    height, width = grid.shape
    patch_height = math.ceil(height / _MOST_ROWS)
    patch_width = math.ceil(width / _MOST_COLUMNS)
    counts = np.add.reduceat(grid, range(0, height, patch_height), axis=0, dtype=np.int32)
    counts = np.add.reduceat(counts, range(0, width, patch_width), axis=1)
    shares = counts / (patch_height * patch_width)
    rows, columns = shares.shape
    return ErrorMap(
        down=spec.axes[channel_axis],
        across=", ".join(axis for index, axis in enumerate(spec.axes) if index != channel_axis),
        shape=(rows, columns),
        patch=(patch_height, patch_width),
        cells=[(int(row), int(column), float(shares[row, column])) for row, column in np.argwhere(shares)],
    )


def draw_cycles(
    waves: Waves, groups: SignalGroups, cycle: int, cycles_after: int, hidden_scopes: Sequence[str]
) -> Drawing:
    """Return the drawing of some signals around a cycle."""
    cycles = range(cycle - CYCLES_BEFORE, cycle + cycles_after + 1)
    traces = {}
    for stage, names in groups.items():
        traces[stage] = [
            Trace(short_name(name, hidden_scopes), waves.width(name) == 1, _stretches(waves, name, cycles))
            for name in names
            if not name.endswith(_UNDRAWN_ENDINGS)
        ]
    return Drawing(traces, cycles, cycle)


def _stretches(waves: Waves, name: str, cycles: range) -> list[Stretch]:
    stretches = []
    start = 0
    for value, equal_values in groupby(waves.value(name, cycle) for cycle in cycles):
        length = len(list(equal_values))
        stretches.append(Stretch(start, length, value))
        start += length
    return stretches
