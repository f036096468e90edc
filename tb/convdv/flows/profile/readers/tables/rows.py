"""Splits the lines below each header into rows of cells."""

import csv
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .header import Header

_DELIMITERS_OF_A_ROW = 3  # a cell of several lines that holds so many has swallowed the rows below it


class TableRow(NamedTuple):
    """Holds a row's cells, or why it has none."""

    line: int  # its first, from 1
    cells: Sequence[str] = ()
    error: str = ""

    def by_heading(self, header: Header) -> dict[str, str]:
        """Return the cells by their headings in lower case."""
        return dict(zip(map(str.lower, header.cells), self.cells, strict=False))


def split_tables(lines: Sequence[str], headers: Sequence[Header]) -> Iterator[tuple[Header, list[TableRow]]]:
    """Yield each header with its rows, which reach to the next header."""
    for index, header in enumerate(headers):
        is_last = index == len(headers) - 1
        last_line = len(lines) if is_last else headers[index + 1].line - 1
        yield header, list(_rows(lines, header, last_line))


def _rows(lines: Sequence[str], header: Header, last_line: int) -> Iterator[TableRow]:
    """Yield the rows. Each gets a CSV reader of its own, so that a stray quote spoils only its own line."""
    number = header.line + 1
    while number <= last_line:
        remaining = (lines[index] + "\n" for index in range(number - 1, last_line))
        reader = csv.reader(remaining, delimiter=header.delimiter, skipinitialspace=True)
        try:
            row = TableRow(number, [cell.strip() for cell in next(reader)])
        except csv.Error as error:
            row = TableRow(number, error=f"is not valid CSV: {error}")
        if any("\n" in cell and cell.count(header.delimiter) >= _DELIMITERS_OF_A_ROW for cell in row.cells):
            row = TableRow(number, error="a quote is not closed")
        yield row
        number += 1 if row.error else reader.line_num
