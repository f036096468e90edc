"""Command lines as they stand in logs and scripts: coloured, continued, wrapped, commented out or redirected."""

import re
from collections.abc import Iterator, Sequence

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SHELL = re.compile(r"\s#|\s[12]>|[|;&<>`]")  # where a command ends


def is_comment(line: str) -> bool:
    return re.match(r"\s*#(?![0-9])", line) is not None  # Docker numbers its lines as #12


def joined(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Lines that end in a backslash go on, under the first one's number."""
    pieces: list[str] = []
    for number, line in enumerate(lines, start=1):
        pieces.append(_COLOUR.sub("", line).rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\") or is_comment(line) or number == len(lines):
            yield number - len(pieces) + 1, " ".join(pieces)
            pieces = []


def command_lines(
    lines: Sequence[str], program: re.Pattern[str], goes_on: re.Pattern[str]
) -> Iterator[tuple[int, str]]:
    """As `joined`, and a command also takes the lines below it that start like the rest of one."""
    first, pieces, is_open = 0, [""], False
    for number, line in joined(lines):
        if is_open and goes_on.match(line):
            pieces.append(line)
            is_open = not _SHELL.search(line)
        elif line.strip():
            if first:
                yield first, " ".join(pieces)
            *before, tail = program.split(line)
            first, pieces, is_open = number, [line], bool(before) and not _SHELL.search(tail)
    if first:
        yield first, " ".join(pieces)


def words_of(tail: str) -> list[str]:
    """The arguments in the text after a program's name."""
    return [word.strip("\"'") for word in _SHELL.split(tail, maxsplit=1)[0].split()]
