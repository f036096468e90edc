"""Reads a list's file as lines of text."""

import re
from pathlib import Path

from convdv_golden import JobError

# The encodings of a file without a byte order mark, in the order that they are tried.
_ENCODINGS = ("utf-8", "windows-1252")
_MOST_MIB = 64
_MOST_BYTES = _MOST_MIB << 20
_SAMPLE_LENGTH = 4096
_MOST_CONTROL_SHARE = 0.01
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")  # logs do hold the others, such as the escapes of colours
_LINE_END = re.compile(r"\r*\n|\r")


def read_lines(path: Path) -> list[str]:
    """Return a file's lines, or raise JobError if it is unreadable, binary or too large."""
    from bs4.dammit import UnicodeDammit  # slow to import

    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    if not data:
        return []
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""

    sample = text[:_SAMPLE_LENGTH]
    if len(_CONTROL.findall(sample)) > _MOST_CONTROL_SHARE * len(sample):
        raise JobError(
            "is a binary file, not a list; a list is text in UTF-8, Windows-1252, or UTF-16 with a BOM, "
            "so unpack an archive, and save a workbook as CSV"
        )
    if len(data) > _MOST_BYTES:
        raise JobError(f"is larger than {_MOST_MIB} MiB, the limit for a list; grep the commands out of it")
    return _LINE_END.split(text)
