"""Finds a table's header, and tells what its columns mean."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from convdv.flows.profile.arguments import AXES, GEMM_ONLY, GEMM_SHAPE, MATRICES, SETTINGS, SHAPE, default_shape
from convdv.flows.profile.report_csv import AFTER_COUNTERS, BEFORE_COUNTERS, COLUMNS

OWN_COLUMNS = (*SHAPE, *SETTINGS, "name", "repeats", "OperationKind")
"""The columns that are read, under their own names."""

INPUT_SIZES = ("h", "w", "c")  # every table of problems has these, or else the next
GEMM_SIZES = ("m", "n", "k")

_DELIMITERS = ",;\t|"
_FEWEST_SHAPE_COLUMNS = 3  # the fewest columns that make a line a header

# Only names that mean one thing wherever they are used.
_SYNONYMS = {
    "name": ("layer", "layer_name"),
    "n": ("batch", "batch_size", "batchsize", "mb"),
    "c": ("c_in", "cin", "ic", "in_channels", "input_channels", "channels"),
    "k": ("c_out", "cout", "oc", "out_channels", "output_channels", "num_filter", "num_filters"),
    "g": ("groups", "group_count"),
    "h": ("ih", "in_h", "input_height", "height", "ifmap_height"),
    "w": ("iw", "in_w", "input_width", "width", "ifmap_width"),
    "r": ("kh", "kernel_h", "kernel_height", "filter_h", "filter_height", "fil_h"),
    "s": ("kw", "kernel_w", "kernel_width", "filter_w", "filter_width", "fil_w"),
    "stride_h": ("stride_height",),
    "stride_w": ("stride_width",),
}
COLUMNS_BY_HEADING = {
    **{column.lower(): column for column in OWN_COLUMNS},
    **{synonym: column for column, synonyms in _SYNONYMS.items() for synonym in synonyms},
}
_SCALE_SIM_COLUMNS = COLUMNS_BY_HEADING | {"strides": "stride", "stride": "stride"}  # it has one for both axes
_GEMM_COLUMNS = {
    **{heading: column for heading, column in COLUMNS_BY_HEADING.items() if column not in SHAPE},
    **{column.lower(): column for column in (*GEMM_SHAPE, *MATRICES)},
    **dict.fromkeys(_SYNONYMS["n"], "batch_count"),
}
_PROFILE_HEADINGS = frozenset(column.lower() for column in COLUMNS if column not in SHAPE)


@dataclass(frozen=True)
class Header:
    """Holds the first row of a table.

    Attributes:
        line: Its line's number, from 1.
        delimiter: What separates the table's cells.
        cells: The headings as they are written.
    """

    line: int
    delimiter: str
    cells: Sequence[str]

    @cached_property
    def headings(self) -> list[str]:
        """The cells in lower case, with underscores between their words."""
        return [_normalised(cell) for cell in self.cells]

    @cached_property
    def is_scale_sim(self) -> bool:
        return "ifmap_height" in self.headings

    @cached_property
    def is_of_gemms(self) -> bool:
        """Whether the table has the sizes of a matrix product, and none of an image."""
        named = {COLUMNS_BY_HEADING.get(heading) for heading in self.headings}
        return named.issuperset(GEMM_SIZES) and named.isdisjoint(("h", "w"))

    @cached_property
    def columns(self) -> list[str | None]:
        """The column that each heading names, or None for one that is not read."""
        if self.is_of_gemms:
            return [_GEMM_COLUMNS.get(heading) for heading in self.headings]
        known = _SCALE_SIM_COLUMNS if self.is_scale_sim else COLUMNS_BY_HEADING
        columns = [known.get(heading) for heading in self.headings]
        if "OperationKind" in columns:
            return columns
        return [None if column in GEMM_ONLY else column for column in columns]  # some call a layer's filters M

    @property
    def sizes(self) -> Sequence[str]:
        """The columns that a table of this kind must have."""
        return GEMM_SIZES if self.is_of_gemms else INPUT_SIZES

    @property
    def has_sizes(self) -> bool:
        return all(column in self.columns for column in self.sizes)

    @cached_property
    def may_crop(self) -> bool:
        """Whether p and q are surely output sizes, whatever end padding they need."""
        is_cutlass_report = "Provider" in self.cells
        return is_cutlass_report or any(axis.pad_end in self.columns for axis in AXES)

    @cached_property
    def result_headings(self) -> frozenset[str]:
        """The headings that a profile.csv has, with the counters of whichever device it is of."""
        if BEFORE_COUNTERS not in self.headings or AFTER_COUNTERS not in self.headings:
            return _PROFILE_HEADINGS
        counters = self.headings[self.headings.index(BEFORE_COUNTERS) : self.headings.index(AFTER_COUNTERS)]
        return _PROFILE_HEADINGS.union(counters)

    @property
    def unknown_cells(self) -> list[str]:
        """The headings, as they are written, that are neither read nor a result of profiling."""
        described = zip(self.cells, self.headings, self.columns, strict=True)
        return [
            cell for cell, heading, column in described if cell and not column and heading not in self.result_headings
        ]

    def defaults(self, operation: str | None) -> dict[str, int]:
        """Return the sizes that the table has no column for, each with the default that stands in for it."""
        if self.is_scale_sim:
            return {}
        if self.is_of_gemms:
            return {} if "batch_count" in self.columns else {"batch_count": 1}
        defaults = default_shape(is_3d="d" in self.columns or operation == "conv3d")
        if operation == "transpose":
            defaults = {"n": defaults["n"]}
        elif operation == "pool":
            del defaults["k"], defaults["g"]
        return {name: value for name, value in defaults.items() if name not in (*self.columns, *INPUT_SIZES)}


def find_headers(lines: Sequence[str]) -> list[Header]:
    """Return each line that names several columns of a shape. It may stand below any title or log."""
    headers = []
    for number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            if cells := _header_cells(line, delimiter):
                headers.append(Header(number, delimiter, cells))
                break
    return headers


def _header_cells(line: str, delimiter: str) -> list[str] | None:
    """Return the line's cells if it is a header with this delimiter."""
    if line.count(delimiter) < _FEWEST_SHAPE_COLUMNS - 1 or _is_comment(line, delimiter):
        return None
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return None
    cells = [cell.strip().strip('"') for cell in row]
    columns = {COLUMNS_BY_HEADING.get(_normalised(cell)) for cell in cells}
    return cells if len(columns.intersection(SHAPE)) >= _FEWEST_SHAPE_COLUMNS else None


def _is_comment(line: str, delimiter: str) -> bool:
    """Return whether a line starts with #, unless that is the whole heading of its first column."""
    first_cell = line.split(delimiter)[0].strip()
    return line.lstrip().startswith("#") and first_cell != "#"


@lru_cache(maxsize=4096)
def _normalised(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())
