"""Makes a user's names fit for a terminal and for files."""

import re
from collections.abc import Sequence

_LONGEST_STEM = 80


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def file_names(names: Sequence[str], fallback: str) -> list[str]:
    """For each name a unique one that is safe for a file, and that sorts in input order."""
    digits = max(3, len(str(len(names))))
    return [f"{number:0{digits}}-{_stem(name) or fallback}" for number, name in enumerate(names, start=1)]


def _stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:_LONGEST_STEM].strip("-")
