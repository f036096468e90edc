"""A list's file as lines of text."""

import re
from pathlib import Path

import webencodings

from convdv_golden import JobError

_MOST_BYTES = 64 << 20
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")


def read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    text, _ = webencodings.decode(data, "utf-8")  # or what a BOM says; a stray byte spoils only its own letter
    start = text[:4096]
    if len(_CONTROL.findall(start)) * 100 > len(start):
        raise JobError(
            "is a binary file, not a list; a list is text in UTF-8, or in UTF-16 with a BOM, "
            "so unpack an archive, and save a workbook as CSV"
        )
    if len(data) > _MOST_BYTES:
        raise JobError("is larger than 64 MiB, the limit for a list; grep the commands out of it")
    return re.split(r"\r*\n|\r", text)
