"""Makes a problem of each row of a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import (
    AXES,
    DEPTH,
    OPERATIONS,
    SHAPE,
    ArgumentValues,
    axes_of,
    draft_of,
    is_size_of,
)
from convdv.flows.profile.problem import Draft, Place, Refused
from convdv.flows.profile.report_csv import POINT_COLUMNS
from convdv.flows.profile.values import read_word
from convdv.flows.profile.window import windows_in
from convdv_golden import JobError, located

from .cells import read_cell
from .header import INPUT_SIZES, Header
from .header_checks import check_header
from .rows import TableRow, split_tables

_MOST_REPEATS = 999_999_999
_DERIVED_COLUMNS = {name for axis in AXES for name in (axis.out, axis.pad_end)}
_THREE_NUMBERS = re.compile(r"[0-9]([,;|\s]+[0-9]+){2}")  # a row with another delimiter than its header's
_TOTAL = re.compile(r"(grand |sub)?totals?:?")
_PROBLEM_IDENTITY = ("problem", "name", "source")  # the columns of profile.csv that are equal at every point


def read_tables(
    path: Path, lines: Sequence[str], headers: Sequence[Header], operation: str | None
) -> Iterator[Draft | Refused]:
    """Yield the problems of every table in a file. `operation` is the default for rows that name none."""
    yield from _rows_above(path, lines, headers[0])
    for header, rows in split_tables(lines, headers):
        yield from _read_table(path, header, rows, operation)


def _rows_above(path: Path, lines: Sequence[str], header: Header) -> Iterator[Refused]:
    """Refuse the lines above the first header that look like its rows, as after the sheet was sorted."""
    for number, line in enumerate(lines[: header.line - 1], start=1):
        cells = [cell.strip() for cell in line.split(header.delimiter)]
        has_sizes = sum(cell.isdigit() for cell in cells) >= len(INPUT_SIZES)
        if len(cells) == len(header.cells) and has_sizes and not line.startswith("#"):
            yield Place.of_line(path, number).refused(f"is a row above the header in line {header.line}")


def _read_table(
    path: Path, header: Header, rows: Sequence[TableRow], operation: str | None
) -> Iterator[Draft | Refused]:
    rows = [row for row in rows if not _is_blank_or_comment(row)]
    prose_lines = {row.line for row in rows if _is_prose(row, header)}
    rows = _at_first_point(header, [row for row in rows if row.line not in prose_lines])
    try:
        check_header(header, [row.cells for row in rows], operation)
    except JobError as error:
        yield Refused(path.name, f"{path}:{header.line}", str(error))
        return

    _note_columns(path, header, operation)
    if prose_lines:
        count = f"such lines in this table: {len(prose_lines):,}"
        note(printable(f"{path}:{min(prose_lines)}: left out as text, not a row; {count}"))
    for row in rows:
        place = Place.of_line(path, row.line)
        try:
            yield _read_row(place, _by_column(row, header), header, operation)
        except JobError as error:
            yield place.refused(error)


def _is_blank_or_comment(row: TableRow) -> bool:
    """Return whether a row says nothing. One with numbers is no comment, even if its name starts with #."""
    if row.error:
        return False
    if not any(row.cells):
        return True
    first, *others = row.cells
    return first.startswith("#") and not any(cell.isdigit() for cell in others)


def _is_prose(row: TableRow, header: Header) -> bool:
    """Return whether a row is text, such as the title of the next table or the log that goes on below this one."""
    if row.error or len(row.cells) > len(header.cells) / 2:
        return False
    return not any(cell.isdigit() or _THREE_NUMBERS.search(cell) for cell in row.cells)


def _at_first_point(header: Header, rows: Sequence[TableRow]) -> Sequence[TableRow]:
    """Return each problem of a profile.csv once. The file has it for each point of the design space."""
    if not {"problem", *POINT_COLUMNS} <= {cell.lower() for cell in header.cells}:
        return rows
    first_points: dict[tuple[str, ...], tuple[str, ...]] = {}
    kept = []
    for row in rows:
        cells = row.by_heading(header)
        problem = tuple(cells.get(column, "") for column in _PROBLEM_IDENTITY)
        point = tuple(cells.get(column, "") for column in POINT_COLUMNS)
        if row.error:
            kept.append(row)
            continue
        first_point = first_points.setdefault(problem, point)
        if point == first_point:
            kept.append(row)
    return kept


def _note_columns(path: Path, header: Header, operation: str | None) -> None:
    """Tell the user of the columns that are left out, and of the defaults that could surprise."""
    if header.unknown_cells:
        note(printable(f"{path}: columns that are not used: {', '.join(header.unknown_cells)}"))
    surprising = [
        f"{name} = {value}"
        for name, value in header.defaults(operation).items()
        if value != 1 or name.startswith(("pad", "stride"))
    ]
    if surprising:
        note(printable(f"{path}: for lack of columns, {', '.join(surprising)}, as in CUTLASS"))


def _by_column(row: TableRow, header: Header) -> dict[str, str]:
    """Return the cells of the columns that are read. Spreadsheets may leave off the empty cells at a row's end."""
    if row.error:
        raise JobError(row.error)
    if any(row.cells[len(header.cells) :]):
        raise JobError(f"has {len(row.cells)} cells, but the header has {len(header.cells)}")
    cells = dict(zip(header.columns, row.cells, strict=False))
    return {column: cells.get(column, "") for column in header.columns if column}


def _read_row(place: Place, cells: Mapping[str, str], header: Header, operation: str | None) -> Draft:
    name = cells.get("name", "")
    if _TOTAL.fullmatch(name.lower()):
        raise JobError("is a row of totals, not a problem")
    if header.is_of_gemms:
        operation = "gemm"
    if cells.get("OperationKind"):
        with located("OperationKind"):
            operation = read_word(cells["OperationKind"], tuple(OPERATIONS))

    values: dict[str, Any] = {}
    for column, text in cells.items():
        if column not in ("name", "OperationKind") and (text or _must_be_filled(column, cells, operation)):
            with located(column):
                values[column] = read_cell(column, text, header.delimiter)
    repeats = values.pop("repeats", 1)
    if not 1 <= repeats <= _MOST_REPEATS:
        raise JobError(f"repeats: must be from 1 to {_MOST_REPEATS:,}, not {repeats}")
    if header.is_scale_sim:
        values = _from_scale_sim(name, values)

    draft = draft_of(Place(name or place.name, place.origin), operation, values, repeats)
    if not header.may_crop and draft.family in ("conv", "pool"):
        _check_out_sizes(draft, values)
    return draft


def _must_be_filled(column: str, cells: Mapping[str, str], operation: str | None) -> bool:
    """Return whether an empty cell is a mistake, and not something that this problem lacks or implies."""
    if column not in (*SHAPE, "stride") or column in _DERIVED_COLUMNS:
        return False
    if column in DEPTH:
        return operation == "conv3d" or any(cells.get(other) for other in DEPTH)
    return is_size_of(OPERATIONS[operation or "conv2d"], column)


def _from_scale_sim(name: str, values: ArgumentValues) -> dict[str, Any]:
    """Return the arguments for a layer of SCALE-Sim, whose sizes include any padding."""
    layer = {"pad_h": 0, "pad_w": 0, **values}
    if "stride" in layer:
        layer["stride_h"] = layer["stride_w"] = layer.pop("stride")
    is_depthwise = "DP" in name  # and `k` then counts the filters of each channel
    if is_depthwise and "g" not in layer and "k" in layer:
        layer["g"] = layer["c"]
        layer["k"] *= layer["c"]
    return layer


def _check_out_sizes(draft: Draft, values: ArgumentValues) -> None:
    """Refuse an output size that the rest of the row cannot explain, since some column then means something else."""
    windows = windows_in(draft.shape)
    for axis, window in reversed(list(zip(axes_of(len(windows)), windows, strict=True))):
        if axis.out in values and window.stride > 0 and not window.has_usual_end:
            raise JobError(
                f"{axis.out} = {values[axis.out]} is the output's size, and with {axis.stride} = {window.stride} and "
                f"{axis.pad} = {window.pad} it needs an end padding of {window.pad_end}, which no real layer has; "
                f"if that is meant, add a column {axis.pad_end}"
            )
