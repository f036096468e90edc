"""Tables of problems, as cutlass_profiler, SCALE-Sim or a spreadsheet saves them."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.arguments import AXES, OPERATIONS, SETTINGS, SHAPE, draft_of, named, real, whole
from convdv.flows.profile.problem import Draft, Refused, is_usual_end
from convdv.flows.profile.report_csv import POINT_COLUMNS
from convdv_golden import JobError, located, shown

from .columns import Header, check_header, defaults

_MOST_REPEATS = 999_999_999
_DERIVED = {name for axis in AXES for name in (axis.out, axis.pad_end)}
_NUMBERS = re.compile(r"[0-9]([,;|\s]+[0-9]+){2}")


def read_sheets(
    path: Path, lines: Sequence[str], headers: Sequence[Header], operation: str | None
) -> Iterator[Draft | Refused]:
    """Each header holds until the next one."""
    first = headers[0]
    for number, line in enumerate(lines[: first.line - 1], start=1):
        cells = [cell.strip() for cell in line.split(first.delimiter)]
        if len(cells) == len(first.cells) and sum(map(str.isdigit, cells)) >= 3 and not line.startswith("#"):
            yield Refused(
                f"{path.name}:{number}", f"{path}:{number}", f"is a row above the header in line {first.line}"
            )
    for header, end in zip(headers, [*(later.line - 1 for later in headers[1:]), len(lines)], strict=True):
        yield from _table(path, header, list(_rows(lines, header, end)), operation)


def named_rows(lines: Sequence[str], headers: Sequence[Header]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by their headings in lower case."""
    for header, end in zip(headers, [*(later.line - 1 for later in headers[1:]), len(lines)], strict=False):
        for number, cells in _rows(lines, header, end):
            if isinstance(cells, str):
                raise JobError(f"line {number}: {cells}")
            yield number, dict(zip(map(str.lower, header.cells), cells, strict=False))


def _table(
    path: Path, header: Header, rows: Sequence[tuple[int, list[str] | str]], operation: str | None
) -> Iterator[Draft | Refused]:
    rows = [(number, cells) for number, cells in rows if any(cells) and not _is_comment(cells)]
    prose = {number for number, cells in rows if _is_prose(cells, header)}
    rows = list(_at_one_point(header, [(number, cells) for number, cells in rows if number not in prose]))
    try:
        check_header(header, [cells for _, cells in rows if isinstance(cells, list)], operation)
    except JobError as error:
        yield Refused(path.name, f"{path}:{header.line}", str(error))
        return
    _note_columns(path, header, operation)
    if prose:
        note(printable(f"{path}:{min(prose)}: left out as text, not a row; such lines in this table: {len(prose):,}"))
    for number, cells in rows:
        name, origin = f"{path.name}:{number}", f"{path}:{number}"
        try:
            if isinstance(cells, str):
                raise JobError(cells)
            yield _draft(name, origin, _by_column(header.columns, cells), header, operation)
        except JobError as error:
            yield Refused(name, origin, str(error))


def _at_one_point(header: Header, rows: Sequence[tuple[int, list[str] | str]]) -> Iterator[tuple[int, list[str] | str]]:
    """A profile.csv has each problem once for each point of the design space."""
    names, first = [cell.lower() for cell in header.cells], dict[object, object]()
    for number, cells in rows:
        if {"problem", *POINT_COLUMNS} <= set(names) and isinstance(cells, list):
            named = dict(zip(names, cells, strict=False))
            point, problem = (
                [named.get(it, "") for it in keys] for keys in (POINT_COLUMNS, ("problem", "name", "source"))
            )
            if first.setdefault(tuple(problem), point) != point:
                continue
        yield number, cells


def _rows(lines: Sequence[str], header: Header, end: int) -> Iterator[tuple[int, list[str] | str]]:
    """Each row's first line, and its cells or why it has none. A stray quote costs its own line alone."""
    index = header.line
    while index < end:
        rest = (lines[later] + "\n" for later in range(index, end))
        reader = csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True)
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            cells, cause = [], f"is not valid CSV: {error}"
        else:
            swallowed = any(cell.count(header.delimiter) >= 3 for cell in cells if "\n" in cell)
            cause = "a quote is not closed" if swallowed else ""
        yield index + 1, cause or cells
        index += 1 if cause else reader.line_num


def _is_comment(cells: Sequence[str]) -> bool:
    """A row of numbers is none, even if its name starts with #."""
    return cells[0].startswith("#") and not any(cell.isdigit() for cell in cells[1:])


def _is_prose(cells: list[str] | str, header: Header) -> bool:
    """Such as the title of the next table, or the log that goes on below this one."""
    if isinstance(cells, str) or 2 * len(cells) > len(header.cells):
        return False
    return not any(cell.isdigit() or _NUMBERS.search(cell) for cell in cells)


def _note_columns(path: Path, header: Header, operation: str | None) -> None:
    if header.ignored:
        note(printable(f"{path}: columns that are not used: {', '.join(header.ignored)}"))
    absent = defaults(header, operation)
    if unusual := [f"{name} = {it}" for name, it in absent.items() if it != 1 or name.startswith(("pad", "stride"))]:
        note(printable(f"{path}: for lack of columns, {', '.join(unusual)}, as in CUTLASS"))


def _by_column(columns: Sequence[str | None], cells: Sequence[str]) -> dict[str, str]:
    """Spreadsheets may leave off the empty cells at a row's end."""
    if any(cells[len(columns) :]):
        raise JobError(f"has {len(cells)} cells, but the header has {len(columns)}")
    return {column: cells[index] if index < len(cells) else "" for index, column in enumerate(columns) if column}


def _draft(name: str, origin: str, cells: Mapping[str, str], header: Header, operation: str | None) -> Draft:
    if re.fullmatch(r"(grand |sub)?totals?:?", cells.get("name", "").lower()):
        raise JobError("is a row of totals, not a problem")
    if cells.get("OperationKind"):
        with located("OperationKind"):
            operation = named({word: word for word in OPERATIONS}, cells["OperationKind"])
    values = {}
    for column, text in cells.items():
        if column not in ("name", "OperationKind") and (text or _is_needed(column, cells, operation)):
            with located(column):
                values[column] = _value(column, text, header.delimiter)
    if not 1 <= (repeats := values.pop("repeats", 1)) <= _MOST_REPEATS:
        raise JobError(f"repeats: must be from 1 to {_MOST_REPEATS:,}, not {repeats}")
    if header.is_scale_sim:
        values = _scale_sim_layer(cells.get("name", ""), values)
    draft = draft_of(cells.get("name") or name, origin, operation, values, repeats)
    if not header.may_crop:
        _check_ends(draft, values)
    return draft


def _scale_sim_layer(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Its sizes include any padding, and DP in a name means that each channel has its own filters."""
    layer = {"pad_h": 0, "pad_w": 0, **values}
    if "stride" in layer:
        layer["stride_h"] = layer["stride_w"] = layer.pop("stride")
    if "DP" in name and "g" not in layer and "k" in layer:
        layer |= {"g": layer["c"], "k": layer["c"] * layer["k"]}
    return layer


def _check_ends(draft: Draft, values: Mapping[str, Any]) -> None:
    """An output size that the rest of the row cannot explain shows that some column means something else."""
    for index, axis in enumerate(reversed(AXES), start=1):
        if axis.out in values:
            taps, dilation, stride, pad, end = (
                draft.shape[key][-index] for key in ("filter", "dilation", "stride", "pad", "pad_end")
            )
            if stride > 0 and not is_usual_end(end, (taps - 1) * dilation + 1, stride, pad):
                raise JobError(
                    f"{axis.out} = {values[axis.out]} is the output's size, and with {axis.stride} = {stride} and "
                    f"{axis.pad} = {pad} it needs an end padding of {end}, which no real layer has; "
                    f"if that is meant, add a column {axis.pad_end}"
                )


def _is_needed(column: str, cells: Mapping[str, str], operation: str | None) -> bool:
    """Whether an empty cell is a mistake, and not something that this problem lacks or implies."""
    if column not in (*SHAPE, "stride") or column in _DERIVED:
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
    """A spreadsheet may group the thousands, add decimals that are zero, or use an exponent."""
    if scientific := re.fullmatch(r"([0-9])(?:[.,]([0-9]+))?[eE]\+?0?([0-9])", text):
        first, decimals, power = scientific[1], scientific[2] or "", int(scientific[3])
        if len(decimals) >= power and not decimals[power:].strip("0"):  # with fewer digits it may be rounded
            return int(first + decimals[:power])
    marks = r"[\s'\u2019,]" if delimiter == "," else r"[\s'\u2019]"
    if re.fullmatch(rf"[1-9][0-9]{{0,2}}({marks}[0-9]{{3}})+(\.0+)?", text):
        text = re.sub(marks, "", text)
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise JobError(f"{shown(text)} may have decimals or thousands; save the numbers as plain digits")
    return whole(re.sub(r"(?<=[0-9])[.,]0+$", "", text))
