"""Says what an edit of a source file is, and writes it as a patch."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from convdv.design.syntax import ENCODING, Node, SourceFile, readable

EditKind = Literal[
    "width",
    "sign",
    "reset",
    "operator",
    "constant",
    "negation",
    "cast",
    "operand",
    "offset",
    "order",
    "clear",
    "name",
    "guard",
    "deletion",
]
"""The kinds of edit, the simplest first."""

Place = tuple[Path, int]  # a file and a line


class Change(NamedTuple):
    """Replaces a stretch of a file's text. With no length, it inserts."""

    start: int
    end: int
    text: str


class Edit(NamedTuple):
    """Holds one possible repair.

    Most edits are tried in a build that has many of them, each behind a switch. Only statements and expressions can
    be switched, so an edit of a declaration comes with an imitation that changes the places where the name is used.

    Attributes:
        kind: What it changes.
        file: Where.
        change: The edit itself, as the patch has it.
        switched: The changes that stand for it behind a switch. With none, it needs a build of its own.
        added: Declarations that those changes need. They are there whichever edit is switched on.
        width: For an edit of a width, the bits before it.
    """

    kind: EditKind
    file: SourceFile
    change: Change
    switched: tuple[Change, ...]
    added: tuple[Change, ...] = ()
    width: int = 0

    @property
    def line(self) -> int:
        return self.file.line_at(self.change.start)

    @property
    def place(self) -> Place:
        return self.file.path, self.line

    @property
    def edited_text(self) -> str:
        """The whole file after the edit."""
        return applied(self.file.text, [self.change])

    @property
    def edited_files(self) -> dict[Path, bytes]:
        """The file after the edit, as a `BuildSpec` takes it."""
        return {self.file.path: self.edited_text.encode(ENCODING)}

    @property
    def new_line(self) -> str:
        """The lines that the edit leaves in place of those that it changes, as one."""
        text = self.edited_text
        start = text.rfind("\n", 0, self.change.start) + 1
        end = f"{text}\n".find("\n", self.change.start + len(self.change.text))
        return " ".join(readable(text[start:end]).split())

    def patch(self) -> bytes:
        """Return the edit as a unified diff, which `patch -p0` applies in the current folder."""
        name = os.fsencode(os.path.relpath(self.file.path))
        old, new = (_lines(text) for text in (self.file.text, self.edited_text))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, name + b"\t", name + b"\t")
        return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def replacing(node: Node, text: str) -> Change:
    """Return the change that puts a text in place of a node."""
    return Change(node.start, node.end, text)


def direct_edit(kind: EditKind, node: Node, text: str) -> Edit:
    """Return an edit of a node in a statement or an expression, which can be switched as it is."""
    change = replacing(node, text)
    return Edit(kind, node.file, change, (change,))


def applied(text: str, changes: Iterable[Change], offset: int = 0) -> str:
    """Return a text with changes that do not overlap. `offset` is where the text starts in its file."""
    for change in sorted(changes, reverse=True):
        text = text[: change.start - offset] + change.text + text[change.end - offset :]
    return text


def text_with(node: Node, changes: Iterable[Change]) -> str:
    """Return a node's text with those of the changes that lie within it."""
    return applied(node.text, [change for change in changes if node.holds(change.start, change.end)], node.start)


def _lines(text: str) -> list[bytes]:
    """Split at line feeds alone, as `patch` does."""
    *whole, rest = text.encode(ENCODING).split(b"\n")
    return [*(line + b"\n" for line in whole), *([rest] if rest else [])]
