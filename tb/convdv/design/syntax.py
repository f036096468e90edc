"""Copies slang's syntax trees into plain nodes, which know their text and their parents."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .slang import Parsed

TOKEN = "Token"
MACRO = "Macro"  # the kind of a macro's use, whatever it stands for
ENCODING = "latin-1"  # one character for each byte, so that slang's offsets hold and every byte comes back


@dataclass(eq=False)
class SourceFile:
    """Holds one of the user's files."""

    name: str  # in the snapshot
    path: Path
    text: str  # in `ENCODING`

    def line_at(self, offset: int) -> int:
        """Return the number, from 1, of the line that holds an offset."""
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [offset for offset, character in enumerate(self.text) if character == "\n"]

    def lines(self) -> list[str]:
        """Return the lines, for people to read."""
        return [line.rstrip() for line in readable(self.text).split("\n")]


@dataclass(eq=False)
class Node:
    """Holds a piece of syntax. `kind` is the name of slang's `SyntaxKind`, or `TOKEN`, or `MACRO`."""

    kind: str
    file: SourceFile
    start: int
    end: int
    children: list["Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @cached_property
    def parts(self) -> list["Node"]:
        """The children that are no tokens."""
        return [child for child in self.children if child.kind != TOKEN]

    @cached_property
    def tokens(self) -> list["Node"]:
        """The children that are tokens."""
        return [child for child in self.children if child.kind == TOKEN]

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it but the tokens, in the order of the text."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.parts)

    def find(self, *kinds: str) -> list["Node"]:
        """Return the nodes of these kinds among this one and those below it."""
        return [node for node in self.walk() if node.kind in kinds]

    def ancestors(self) -> Iterator["Node"]:
        """Yield the parent, its parent, and so on."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, start: int, end: int) -> bool:
        """Return whether a stretch of the file lies within this node."""
        return self.start <= start and end <= self.end


def readable(text: str) -> str:
    """Return some of a file's text for people to read."""
    return text.encode(ENCODING).decode(errors="replace")


def copy_syntax(syntax: Any, file: SourceFile, source: Parsed) -> Node | None:
    """Return a copy of one of slang's nodes or tokens, without any part that is missing or lies in another file."""
    from pyslang.syntax import SyntaxNode

    if not isinstance(syntax, SyntaxNode):
        if not syntax or not syntax.rawText:
            return None
        span = source.span(syntax.range)
        kind = MACRO if source.driver.sourceManager.isMacroLoc(syntax.location) else TOKEN
        return Node(kind, file, span.start, span.end) if span.file == file.name else None

    children = [child for part in syntax if (child := copy_syntax(part, file, source))]
    if not children:
        return None
    start = min(child.start for child in children)
    end = max(child.end for child in children)
    if all(child.kind == MACRO and child.start == start for child in children):
        return Node(MACRO, file, start, end)
    node = Node(syntax.kind.name, file, start, end, children)
    for child in children:
        child.parent = node
    return node
