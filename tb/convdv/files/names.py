"""Makes a user's names fit for a terminal and for files."""

import re
from collections.abc import Sequence

_LONGEST_STEM = 80
_FEWEST_DIGITS = 3


def printable(text: str) -> str:
    """Return the text with a question mark for each character that could upset a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def file_names(names: Sequence[str], fallback: str) -> list[str]:
    """Return for each name a unique one that is safe for a file. They sort in the order that they were given in."""
    digits = max(_FEWEST_DIGITS, len(str(len(names))))
    return [f"{number:0{digits}}-{_stem(name) or fallback}" for number, name in enumerate(names, start=1)]


def _stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:_LONGEST_STEM].strip("-")
