"""Reads `.f` lists, and Verilator's flags wherever they name files."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import Literal, NamedTuple

from convdv.core.errors import SetupError, note

from .snapshot import include_names, names_a_file

_COMMENT = re.compile(r"(?<!\S)(/\*(?s:.*?)\*/|(//|#).*)|// .*")  # a path may hold "//"
_LINKED = (".a", ".o", ".so")
_FILES = (".v", ".sv", ".vh", ".svh", ".vhd", ".vhdl", ".vlt", ".f", ".c", ".cc", ".cpp")
_SETS_A_VALUE = ("+define+", "-D", "-G", "-pvalue+")  # where `$clog2` is no environment variable
_TAKE_A_PATH = ("-f", "-F", "-v", "-y")


class Entry(NamedTuple):
    """A flag, or a path. A library is a source whose modules give way to those of the others."""

    kind: Literal["source", "library", "list", "flag"]
    text: str
    missing: tuple[str, str] | None = None  # the name as written and who wrote it, if no file is at `text`


def read_file_list(path: Path) -> tuple[Path, ...]:
    return files_of(list_entries(path))


def files_of(entries: Sequence[Entry]) -> tuple[Path, ...]:
    return tuple(Path(entry.text) for kind in ("source", "library") for entry in entries if entry.kind == kind)


def list_entries(path: Path) -> list[Entry]:
    """The list itself and all that it names."""
    return design_entries([], [path], path.parent, Path.cwd(), str(path))


def design_entries(flags: Sequence[str], sources: Iterable[Path], rtl: Path, current: Path, origin: str) -> list[Entry]:
    """Of flags that are read in `rtl`, and of sources and lists. `current` is where the command was given."""
    entries = list(_flag_entries(flags, (rtl,), current, origin, ()))
    for path in sources:
        entries += _list_entries(path, (rtl,), current, ()) if path.suffix == ".f" else [Entry("source", str(path))]
    return [_from_search_folders(entry, entries) if entry.missing else entry for entry in entries]


def search_folders(entries: Sequence[Entry]) -> list[Path]:
    """The library and include folders."""
    flags = [entry.text for entry in entries if entry.kind == "flag"]
    libraries = [Path(flag) for before, flag in pairwise(flags) if before == "-y"]
    return libraries + [Path(name) for flag in flags for _, name in include_names(flag, [Path()])]


def _from_search_folders(entry: Entry, entries: Sequence[Entry]) -> Entry:
    assert entry.missing
    name, origin = entry.missing
    more = [suffix for it in entries if it.text.startswith("+libext+") for suffix in it.text.split("+")[2:]]
    for folder, suffix in product(search_folders(entries), ("", *more, ".v", ".sv")):
        if names_a_file(folder / f"{name}{suffix}"):
            return Entry(entry.kind, str(folder / f"{name}{suffix}"))
    raise SetupError(f"{origin} names {entry.text}, which is not a file")


def _list_entries(path: Path, outer: tuple[Path, ...], current: Path, within: tuple[Path, ...]) -> Iterator[Entry]:
    if path.resolve() in within:
        raise SetupError(f"the file list {path} includes itself")
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(f"cannot read the file list {path}: {error.strerror}") from error
    yield Entry("list", str(path))
    lines = (line.strip().removesuffix("\\").strip() for line in _COMMENT.sub("", text).splitlines())
    words = [word for line in lines for word in _words(line, path)]
    starts = (_start_of(words, path.parent, outer, current), path.parent, *outer)
    yield from _flag_entries(words, starts, current, str(path), (*within, path.resolve()))


def _start_of(words: Sequence[str], own: Path, outer: Sequence[Path], current: Path) -> Path:
    """The folder that a list's paths start in: the nearest from which most of its files are found."""
    names = [word for word in words if word.endswith(_FILES) and not word.startswith(("-", "+", "/"))]

    def found(start: Path) -> int:
        return sum(names_a_file(start / name) for name in names)

    best = max((own, *outer, *Path(os.path.abspath(own)).parents), key=found)  # noqa: PTH100
    # The current folder comes last, or it could fill the gaps of another copy of the tree.
    return current if not found(best) and found(current) else best


def _words(line: str, path: Path) -> list[str]:
    line = os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", line))
    if names_a_file(path.parent / line):
        return [line]
    splitter = shlex.shlex(line, posix=True)
    splitter.whitespace_split, splitter.commenters, splitter.quotes = True, "", '"'  # 8'hff is no quotation
    try:
        words = list(splitter)
    except ValueError as error:
        raise SetupError(f"{path}: cannot read the line {line!r}: {error}") from None
    for word in words:
        if unset := re.search(r"\$\{(\w+)" if word.startswith(_SETS_A_VALUE) else r"\$\{?(\w+)", word):
            raise SetupError(f"{path}: the environment variable {unset[1]} is not set")
    return words


def _flag_entries(
    words: Iterable[str], starts: tuple[Path, ...], current: Path, origin: str, within: tuple[Path, ...]
) -> Iterator[Entry]:
    """Words of a command line that is read in the first of `starts`. A folder may also lie in one of the others."""

    def folders(name: str, kind: str) -> list[Path]:
        found = [start / name for start in (*starts, current) if (start / name).is_dir()]
        if not found:
            note(f"{origin}: the {kind} folder {starts[0] / name} does not exist")
        return found[:1]

    def file(kind: Literal["source", "library"], name: str) -> Entry:
        return Entry(kind, str(starts[0] / name), None if names_a_file(starts[0] / name) else (name, origin))

    def nested(name: str) -> Iterator[Entry]:
        path = next((start / name for start in starts if names_a_file(start / name)), starts[0] / name)
        return _list_entries(path, starts, current, within)

    remaining, before = iter(words), ""
    for word in remaining:
        if word in _TAKE_A_PATH:
            if (name := next(remaining, None)) is None:
                raise SetupError(f"{origin}: {word} needs a path after it")
            if word == "-y":
                yield from (Entry("flag", text) for folder in folders(name, "library") for text in (word, str(folder)))
            elif word == "-v":
                yield file("library", name)
            else:
                yield from nested(name)
        elif included := include_names(word, (*starts, current)):
            yield from (Entry("flag", f"{option}{it}") for option, name in included for it in folders(name, "include"))
        elif word.endswith(_LINKED) and names_a_file(starts[0] / word):
            yield Entry("flag", str((starts[0] / word).absolute()))  # the linker runs in another folder
        elif word.startswith(("-", "+")) or word.endswith(_LINKED) or _is_value(word, before, starts[0]):
            yield Entry("flag", word)
        elif word.endswith(".f"):
            yield from nested(word)
        else:
            yield file("source", word)
        before = "" if word in _TAKE_A_PATH else word


def _is_value(word: str, flag: str, folder: Path) -> bool:
    """Whether a word belongs to the flag before it. Few flags take a file that exists."""
    if not flag.startswith("-"):
        return False
    is_file = word.endswith((".v", ".sv", ".f")) or names_a_file(folder / word)
    return not is_file or flag.lstrip("-") in ("FI", "compiler-include", "pipe-filter")
