"""Reads a cell's value as a spreadsheet may have formatted it."""

import re

from convdv.flows.profile.arguments import reader_of
from convdv.flows.profile.values import read_integer, read_real
from convdv_golden import JobError, shown

_SCIENTIFIC = re.compile(r"(?P<first>[0-9])(?:[.,](?P<decimals>[0-9]+))?[eE]\+?0?(?P<exponent>[0-9])")
_DECIMALS_OR_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
# The end of `64.0` or `64,00`.
_ZERO_DECIMALS = re.compile(r"(?<=[0-9])[.,]0+$")


def read_cell(column: str, text: str, delimiter: str) -> object:
    """Return a cell's value. The table's delimiter tells whether a comma can be a decimal mark."""
    if not text:
        raise JobError("is empty")
    read = reader_of(column)
    if read is read_integer:
        return _read_formatted_integer(text, delimiter)
    if read is read_real and delimiter == ";":
        text = text.replace(",", ".")
    return read(text)


def _read_formatted_integer(text: str, delimiter: str) -> int:
    """Read a whole number that may have an exponent, marks between its thousands, or decimals that are zero."""
    if scientific := _SCIENTIFIC.fullmatch(text):
        decimals = scientific["decimals"] or ""
        exponent = int(scientific["exponent"])
        has_every_digit = len(decimals) >= exponent  # with fewer it may be rounded
        if has_every_digit and not decimals[exponent:].strip("0"):
            return int(scientific["first"] + decimals[:exponent])

    thousands_mark = r"[\s'\u2019,]" if delimiter == "," else r"[\s'\u2019]"
    if re.fullmatch(rf"[1-9][0-9]{{0,2}}({thousands_mark}[0-9]{{3}})+(\.0+)?", text):
        text = re.sub(thousands_mark, "", text)
    if _DECIMALS_OR_THOUSANDS.fullmatch(text):
        raise JobError(f"{shown(text)} may have decimals or thousands; save the numbers as plain digits")
    return read_integer(_ZERO_DECIMALS.sub("", text))
