"""A table's header: where it is, what its columns mean, and whether any could be misread."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from convdv.flows.profile.arguments import AXES, SETTINGS, SHAPE
from convdv.flows.profile.report_csv import AROUND_COUNTERS, COLUMNS
from convdv_golden import JobError, did_you_mean, shown

_DELIMITERS = ",;\t|"
_OWN = (*SHAPE, *SETTINGS, "name", "repeats", "OperationKind")
# Only names that mean one thing wherever they are used.
_OTHER_NAMES = {
    "name": "layer layer_name",
    "n": "batch batch_size batchsize mb",
    "c": "c_in cin ic in_channels input_channels channels",
    "k": "c_out cout oc out_channels output_channels num_filter num_filters",
    "g": "groups group_count",
    "h": "ih in_h input_height height ifmap_height",
    "w": "iw in_w input_width width ifmap_width",
    "r": "kh kernel_h kernel_height filter_h filter_height fil_h",
    "s": "kw kernel_w kernel_width filter_w filter_width fil_w",
    "stride_h": "stride_height",
    "stride_w": "stride_width",
}
_KNOWN = {name.lower(): name for name in _OWN}
_KNOWN |= {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_SCALE_SIM = _KNOWN | {"strides": "stride", "stride": "stride"}
_WRITTEN = {name.lower() for name in COLUMNS}
_SHAPE_WORDS = re.compile(
    r"pad|strid|dil|atrous|^rate|group|grp|kernel|filter|batch|channel|depth|transpos|deconv|ceil"
)
_NO_SIZE = re.compile(
    r"(^|[^a-z])(id|idx|index|no|nr|number|row|line|rank|year|time|[mun]s|latency|cycles|[gmt]?(flop|mac|op)s?|bytes|"
    r"params|notes?|comments?|unnamed|cta|cluster|warps|inst|stages|cc)($|[^a-z])|^#$"
)
_SIZES = re.compile(r"[(\[]?[0-9]{1,5}([.,]0+)?(\s*[x,*\s]\s*[0-9]{1,5})*[)\]]?")


@dataclass(frozen=True)
class Header:
    line: int  # from 1
    delimiter: str
    cells: Sequence[str]

    @cached_property
    def is_scale_sim(self) -> bool:
        return "ifmap_height" in map(_plain, self.cells)

    @cached_property
    def columns(self) -> list[str | None]:
        return [(_SCALE_SIM if self.is_scale_sim else _KNOWN).get(_plain(cell)) for cell in self.cells]

    @property
    def has_sizes(self) -> bool:
        return {"h", "w", "c"} <= set(self.columns)

    @cached_property
    def may_crop(self) -> bool:
        """Whether p and q are surely output sizes, whatever end padding they need."""
        return "Provider" in self.cells or any(axis.pad_end in self.columns for axis in AXES)

    @property
    def ignored(self) -> list[str]:
        cells = zip(self.cells, self.columns, strict=True)
        return [cell for cell, column in cells if cell and not column and _plain(cell) not in self.written]

    @cached_property
    def written(self) -> set[str]:
        """The columns of a profile.csv, with the counters of whichever device it is of."""
        names = list(map(_plain, self.cells))
        if not set(AROUND_COUNTERS) <= set(names):
            return _WRITTEN
        return _WRITTEN | set(names[slice(*map(names.index, AROUND_COUNTERS))])


def find_headers(lines: Sequence[str]) -> list[Header]:
    """Each line with several known names, under any title or log. It shows its table's delimiter."""
    found = []
    for number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            if line.count(delimiter) >= 2 and not _is_remark(line, delimiter):
                cells = [cell.strip().strip('"') for cell in _first_row(line, delimiter)]
                if len({_KNOWN.get(_plain(cell)) for cell in cells}.intersection(SHAPE)) >= 3:
                    found.append(Header(number, delimiter, cells))
                    break
    return found


def _is_remark(line: str, delimiter: str) -> bool:
    """A first column may be called #."""
    return line.lstrip().startswith("#") and line.split(delimiter)[0].strip() != "#"


@lru_cache(maxsize=4096)
def _plain(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _first_row(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def defaults(header: Header, operation: str | None) -> dict[str, int]:
    """The sizes that the table has no column for, and what stands in for them."""
    if operation == "transpose" or header.is_scale_sim:
        return {} if "n" in header.columns or header.is_scale_sim else {"n": 1}
    deep = "d" in header.columns or operation == "conv3d"
    sizes = {"n": 1} | ({} if operation == "pool" else {"k": 32 if deep else 64, "g": 1})
    for axis in AXES if deep else AXES[1:]:
        sizes |= {axis.filter: 3, axis.pad: 1, axis.stride: 1, axis.dilation: 1}
    sizes |= {"d": 8} if deep else {}
    return {name: value for name, value in sizes.items() if name not in header.columns}


def check_header(header: Header, rows: Sequence[Sequence[str]], operation: str | None) -> None:
    """Raises one error with all that is wrong, so that one round of edits fixes it."""
    columns = [column for column in header.columns if column]
    absent = [name for name in SHAPE if name in defaults(header, operation)]
    doubts = list(_doubts(header, rows, absent))
    faults = [f"there are two columns for {name}" for name in dict.fromkeys(columns) if columns.count(name) > 1]
    faults += doubts
    needed = ["h", "w", "c"]
    if header.is_scale_sim:
        needed += ["k", "r", "s", *([] if {"stride_h", "stride_w"} <= set(columns) else ["stride"])]
        faults += ["there are two columns for the stride"] * (
            "stride" in columns and bool({"stride_h", "stride_w"} & set(columns))
        )
    if missing := [column for column in needed if column not in columns]:
        faults.append(f"there is no column {', '.join(missing)}")
    if not operation and not {"k", "OperationKind"} & {*columns, *missing}:
        faults.append(
            "there is no column k"
            if doubts
            else "there is no column k, so the operation is unknown; give --operation=transpose for the shapes of "
            "tensors to pack, or pool, conv2d or conv3d"
        )
    if doubts:
        lacking = f"; the sizes without a column are {', '.join(absent)}" if absent else ""
        faults.append(f"rename or remove each such column{lacking}")
    if {"p", "q"} & set(columns) and "pad_h" in absent and faults:
        faults.append("p and q are the output's size, not the padding")
    if faults:
        raise JobError(". ".join(faults).replace("?.", "?"))


def _doubts(header: Header, rows: Sequence[Sequence[str]], absent: Sequence[str]) -> Iterator[str]:
    """The unknown columns that a default might silently stand in for."""
    seldom_given = all(name == "g" or name.startswith("dilation") for name in absent)
    for place, (cell, column) in enumerate(zip(header.cells, header.columns, strict=True)):
        name = _plain(cell)
        if column or name in header.written or not (name or place):  # a first column with no name numbers the rows
            continue
        values = [row[place] for row in rows if place < len(row) and row[place]]
        sized = any(map(_SIZES.fullmatch, values))
        hint = did_you_mean(name, [own for own in _OWN if own not in header.columns])
        if hint or (_SHAPE_WORDS.search(name) and (sized or re.search("pad|transpos|deconv|ceil", name))):
            yield f"unknown column {shown(cell)}{hint}"
        elif not place and _KNOWN.get(re.split(r"[^a-z0-9]", name)[-1]) in absent:
            yield f"column {shown(cell)} has text before its name, such as a log's prefix"
        elif absent and sized and not _NO_SIZE.search(name) and (len(name) <= 2 or not seldom_given):
            yield f"unknown column {shown(cell) if cell else place + 1} could hold a size"
