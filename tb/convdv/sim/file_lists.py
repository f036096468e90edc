"""Reads `.f` lists, and Verilator's flags wherever they name files."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ..errors import SetupError, note
from .snapshot import include_folders

_COMMENT = re.compile(r"(?<!\S)(/\*(?s:.*?)\*/|(//|#).*)|// .*")  # a path may hold "//"
_LINKED = (".a", ".o", ".so")
_TAKE_A_PATH = ("-f", "-F", "-v", "-y")


class Entry(NamedTuple):
    """A flag, or a path. A library is a source whose modules give way to those of the others."""

    kind: Literal["source", "library", "list", "flag"]
    text: str


def read_file_list(path: Path) -> tuple[Path, ...]:
    return files_of(list(list_entries(path)))


def files_of(entries: Sequence[Entry]) -> tuple[Path, ...]:
    return tuple(Path(entry.text) for kind in ("source", "library") for entry in entries if entry.kind == kind)


def list_entries(path: Path, within: tuple[Path, ...] = ()) -> Iterator[Entry]:
    """The list itself and all that it names, with paths relative to its own folder."""
    if path.resolve() in within:
        raise SetupError(f"the file list {path} includes itself")
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(f"cannot read the file list {path}: {error.strerror}") from error
    yield Entry("list", str(path))
    lines = (line.strip().removesuffix("\\").strip() for line in _COMMENT.sub("", text).splitlines())
    words = [word for line in lines for word in _words(line, path)]
    yield from flag_entries(words, path.parent, str(path), (*within, path.resolve()))


def _words(line: str, path: Path) -> list[str]:
    line = os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", line))
    if os.path.isfile(path.parent / line):  # noqa: PTH113 - unlike Path's, it takes a line that is too long for a name
        return [line]
    if unset := re.search(r"\$\{?(\w+)", line):
        raise SetupError(f"{path}: the environment variable {unset[1]} is not set")
    splitter = shlex.shlex(line, posix=True)
    splitter.whitespace_split, splitter.commenters, splitter.quotes = True, "", '"'  # 8'hff is no quotation
    try:
        return list(splitter)
    except ValueError as error:
        raise SetupError(f"{path}: cannot read the line {line!r}: {error}") from None


def flag_entries(words: Iterable[str], folder: Path, origin: str, within: tuple[Path, ...] = ()) -> Iterator[Entry]:
    """Words of a command line that is read in `folder`."""
    remaining, before = iter(words), ""
    for word in remaining:
        if word in _TAKE_A_PATH:
            if (name := next(remaining, None)) is None:
                raise SetupError(f"{origin}: {word} needs a path after it")
            if word == "-y" and not (folder / name).is_dir():
                note(f"{origin}: the library folder {folder / name} does not exist")
            elif word == "-y":
                yield from (Entry("flag", word), Entry("flag", str(folder / name)))
            elif word == "-v":
                yield Entry("library", _existing(folder / name, origin))
            else:
                yield from list_entries(folder / name, within)
        elif included := include_folders(word, folder):
            yield from (Entry("flag", f"{option}{path}") for option, path in included)
        elif word.startswith(("-", "+")) or word.endswith(_LINKED) or _is_value(word, before, folder):
            yield Entry("flag", word)
        elif word.endswith(".f"):
            yield from list_entries(folder / word, within)
        else:
            yield Entry("source", _existing(folder / word, origin))
        before = "" if word in _TAKE_A_PATH else word


def _is_value(word: str, flag: str, folder: Path) -> bool:
    """Whether a word belongs to the flag before it. Few flags take a file that exists."""
    if not flag.startswith("-"):
        return False
    is_file = word.endswith((".v", ".sv", ".f")) or os.path.isfile(folder / word)  # noqa: PTH113
    return not is_file or flag.lstrip("-") in ("FI", "compiler-include", "pipe-filter")


def _existing(file: Path, origin: str) -> str:
    if not file.is_file():
        raise SetupError(f"{origin} names {file}, which is not a file")
    return str(file)
