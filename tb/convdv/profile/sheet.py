"""CSV files with cutlass_profiler's column names, as it or a spreadsheet saves them."""

import csv
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from convdv_golden import JobError
from convdv_golden.errors import located
from convdv_golden.keys import shown

from ..errors import note
from .arguments import AXES, OPERATIONS, SETTINGS, SHAPE, draft_of, named, real, whole
from .problem import Draft, Refused, printable
from .report_csv import COLUMNS

_DELIMITERS = ",;\t|"
_TITLE_LINES = 100
_MOST_REPEATS = 999_999_999
_KNOWN = {name.lower(): name for name in (*SHAPE, *SETTINGS, "name", "repeats", "OperationKind")}
_KNOWN |= {"groups": "g", "layer": "name"}
_WRITTEN = {name.lower() for name in COLUMNS}
_SHAPE_WORDS = re.compile(r"pad|strid|dilat|group|kernel|filter|batch|channel|depth")
_DERIVED = {name for axis in AXES for name in (axis.out, axis.pad_end)}


class Header(NamedTuple):
    line: int  # from 1
    delimiter: str
    cells: Sequence[str]

    @property
    def columns(self) -> list[str | None]:
        return [_KNOWN.get(_plain(cell)) for cell in self.cells]


def find_header(lines: Sequence[str]) -> Header | None:
    """The first line with several known names, under any title. It shows the delimiter."""
    for number, line in enumerate(lines[:_TITLE_LINES], start=1):
        for delimiter in _DELIMITERS:
            header = Header(number, delimiter, [cell.strip().strip('"') for cell in _first_row(line, delimiter)])
            if len(set(header.columns) & set(SHAPE)) >= 3 and not line.lstrip().startswith("#"):
                return header
    return None


def read_sheet(path: Path, lines: Sequence[str], header: Header, operation: str | None) -> Iterator[Draft | Refused]:
    with located(f"{path}:{header.line}"):
        _check_header(header, operation)
    _note_columns(path, header, operation)
    columns = header.columns
    for number, cells in _rows(lines, header):
        name, origin = f"{path.name}:{number}", f"{path}:{number}"
        try:
            if isinstance(cells, str):
                raise JobError(cells)
            if any(cells) and cells[: len(columns)] != header.cells and not _is_comment(cells):
                yield _draft(name, origin, _by_column(columns, cells), header.delimiter, operation)
        except JobError as error:
            yield Refused(name, origin, str(error))


def _plain(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _first_row(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _rows(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str] | str]]:
    """Each row's first line, and its cells or why it has none. A stray quote costs its own line alone."""
    place = header.line
    while place < len(lines):
        rest = (lines[later] + "\n" for later in range(place, len(lines)))
        reader = csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True)
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            cells, cause = [], f"is not valid CSV: {error}"
        else:
            swallowed = any(cell.count(header.delimiter) >= 3 for cell in cells if "\n" in cell)
            cause = "a quote is not closed" if swallowed else ""
        yield place + 1, cause or cells
        place += 1 if cause else reader.line_num


def _is_comment(cells: Sequence[str]) -> bool:
    """A row of numbers is none, even if its name starts with #."""
    return cells[0].startswith("#") and not any(cell.isdigit() for cell in cells[1:])


def _ignored(header: Header) -> list[str]:
    return [cell for cell in header.cells if cell and _plain(cell) not in _KNOWN and _plain(cell) not in _WRITTEN]


def _check_header(header: Header, operation: str | None) -> None:
    columns = [column for column in header.columns if column]
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise JobError(f"there are two columns for {twice[0]}")
    for cell in _ignored(header):
        misspelt = difflib.get_close_matches(_plain(cell), _KNOWN, n=1, cutoff=0.8)
        if misspelt or _SHAPE_WORDS.match(_plain(cell)):  # a default would silently stand in for it
            hint = f"did you mean '{_KNOWN[misspelt[0]]}'?" if misspelt else f"the shape's are {', '.join(SHAPE)}"
            raise JobError(f"unknown column {shown(cell)}; {hint}")
    if missing := [column for column in "hwc" if column not in columns]:
        raise JobError(f"there is no column {', '.join(missing)}")
    if not operation and not {"k", "OperationKind"} & set(columns):
        raise JobError(
            "there is no column k, so the operation is unknown; give --operation=transpose for the shapes of "
            "tensors to pack, or pool, conv2d or conv3d"
        )


def _note_columns(path: Path, header: Header, operation: str | None) -> None:
    if ignored := _ignored(header):
        note(printable(f"{path}: columns that are not used: {', '.join(ignored)}"))
    defaults = {"r": 3, "s": 3, "pad_h": 1, "pad_w": 1} | ({"t": 3, "pad_d": 1} if "d" in header.columns else {})
    absent = [f"{name} = {value}" for name, value in defaults.items() if name not in header.columns]
    if absent and operation != "transpose":
        note(printable(f"{path}: for lack of columns, {', '.join(absent)}, as in CUTLASS"))


def _by_column(columns: Sequence[str | None], cells: Sequence[str]) -> dict[str, str]:
    """Spreadsheets may leave off the empty cells at a row's end."""
    if any(cells[len(columns) :]):
        raise JobError(f"has {len(cells)} cells, but the header has {len(columns)}")
    return {column: cells[place] if place < len(cells) else "" for place, column in enumerate(columns) if column}


def _draft(name: str, origin: str, cells: Mapping[str, str], delimiter: str, operation: str | None) -> Draft:
    if re.fullmatch(r"(grand |sub)?totals?:?", cells.get("name", "").lower()):
        raise JobError("is a row of totals, not a problem")
    if cells.get("OperationKind"):
        with located("OperationKind"):
            operation = named({word: word for word in OPERATIONS}, cells["OperationKind"])
    values = {}
    for column, text in cells.items():
        if column not in ("name", "OperationKind") and (text or _is_needed(column, cells, operation)):
            with located(column):
                values[column] = _value(column, text, delimiter)
    if not 1 <= (repeats := values.pop("repeats", 1)) <= _MOST_REPEATS:
        raise JobError(f"repeats: must be from 1 to {_MOST_REPEATS:,}, not {repeats}")
    return draft_of(cells.get("name") or name, origin, operation, values, repeats)


def _is_needed(column: str, cells: Mapping[str, str], operation: str | None) -> bool:
    """Whether an empty cell is a mistake, and not something that this problem lacks or implies."""
    if column not in SHAPE or column in _DERIVED:
        return False
    if column in AXES[0]:
        return operation == "conv3d" or any(cells.get(other) for other in AXES[0])
    if operation == "transpose":
        return column in ("n", "c", "h", "w")
    return operation != "pool" or column not in ("k", "g")


def _value(column: str, text: str, delimiter: str) -> Any:
    if not text:
        raise JobError("is empty")
    read = SETTINGS.get(column, whole)
    if read is whole:
        return _whole_cell(text, delimiter)
    return read(text.replace(",", ".") if read is real and delimiter == ";" else text)


def _whole_cell(text: str, delimiter: str) -> int:
    """A spreadsheet may group the thousands, or add decimals that are zero."""
    marks = r"[\s'\u2019,]" if delimiter == "," else r"[\s'\u2019]"
    if re.fullmatch(rf"[1-9][0-9]{{0,2}}({marks}[0-9]{{3}})+(\.0+)?", text):
        text = re.sub(marks, "", text)
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise JobError(f"{shown(text)} may have decimals or thousands; save the numbers as plain digits")
    return whole(re.sub(r"(?<=[0-9])[.,]0+$", "", text))
