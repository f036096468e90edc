"""Finds command lines in logs and scripts, where they may be coloured, continued, commented out or redirected."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from convdv.core.errors import note
from convdv.files.names import printable
from convdv.flows.profile.problem import Place

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_COMMAND_END = re.compile(r"\s#|\s[12]>|[|;&<>`]")  # a comment, a redirection, or the next command
_COMMENT = re.compile(r"\s*#(?![0-9])")  # Docker numbers its lines as #12


class Line(NamedTuple):
    """Holds a logical line, which may have been joined from several."""

    number: int  # the line number of the first, from 1
    text: str


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def note_commented_out(place: Place) -> None:
    note(f"{printable(place.origin)}: left out, since the line starts with #")


def ends_in_backslash(line: str) -> bool:
    return line.rstrip().endswith("\\")


def logical_lines(lines: Sequence[str]) -> Iterator[Line]:
    """Yield the lines without their colours. One that ends in a backslash is joined with the next."""
    pieces: list[str] = []
    for number, line in enumerate(lines, start=1):
        pieces.append(_COLOUR.sub("", line).rstrip().removesuffix("\\"))
        is_continued = ends_in_backslash(line) and not is_comment(line) and number < len(lines)
        if not is_continued:
            yield Line(number - len(pieces) + 1, " ".join(pieces))
            pieces = []


def command_lines(lines: Sequence[str], program: re.Pattern[str], continuation: re.Pattern[str]) -> Iterator[Line]:
    """Yield the logical lines that are not blank. A command that a terminal or an editor has wrapped is joined too.

    Args:
        lines: The file's.
        program: Matches the program's name.
        continuation: Matches the start of a line that can only be the rest of a command.
    """
    first_number = 0
    pieces: list[str] = []
    is_unfinished = False  # the pieces end in the middle of a command
    for number, text in logical_lines(lines):
        if is_unfinished and continuation.match(text):
            pieces.append(text)
            is_unfinished = not _COMMAND_END.search(text)
        elif text.strip():
            if pieces:
                yield Line(first_number, " ".join(pieces))
            first_number = number
            pieces = [text]
            *before_program, arguments = program.split(text)
            is_unfinished = bool(before_program) and not _COMMAND_END.search(arguments)
    if pieces:
        yield Line(first_number, " ".join(pieces))


def calls_in(line: str, program: re.Pattern[str]) -> list[list[str]]:
    """Return the words that follow each mention of the program in a line, up to the end of that command."""
    calls = []
    for rest in program.split(line)[1:]:
        arguments = _COMMAND_END.split(rest, maxsplit=1)[0]
        calls.append([unquoted(word) for word in arguments.split()])
    return calls


def unquoted(word: str) -> str:
    return word.strip("\"'")
