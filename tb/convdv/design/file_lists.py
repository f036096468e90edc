"""Reads `.f` lists, and Verilator's flags wherever they name files.

Paths follow Verilator's rule. Those in a list that `-F` names start in that list's own folder. Those in a list that
`-f` names start in the root, which stands for the folder where the tool is run. A list that is named as a source is
read as with `-f`; unless a root is stated, its own folder is the root.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from convdv.core.errors import SetupError, note

from .file_kinds import names_a_file
from .flags import include_folders_in, library_suffixes, search_folder_flags

_COMMENT = re.compile(r"(?<!\S)(/\*(?s:.*?)\*/|(//|#).*)|// .*")  # a path may hold "//"
_LINKED = (".a", ".o", ".so")
_SETS_A_VALUE = ("+define+", "-D", "-G", "-pvalue+")  # where `$clog2` is no environment variable
_FOLLOWED_BY_A_PATH = ("-f", "-F", "-v", "-y")
_TAKE_AN_EXISTING_FILE = ("FI", "compiler-include", "pipe-filter")  # after any other flag, such a word is a source


class _Missing(NamedTuple):
    """Describes a file that is not where its name says, and may yet be found in a library or include folder."""

    name: str  # as it is written
    place: "_Place"


class Entry(NamedTuple):
    """Holds a flag or a path. A library is a source whose modules give way to those of the others."""

    kind: Literal["source", "library", "list", "flag"]
    text: str
    missing: _Missing | None = None


@dataclass(frozen=True)
class _Place:
    """Says where some words are written, and so where their paths start."""

    origin: str  # for messages: a list's path, or the like
    start: Path
    root: Path  # where the paths of a list that `-f` names start
    stated_root: Path | None
    lists: tuple[Path, ...] = ()  # the lists that are being read, outermost first


def read_entries(
    flags: Sequence[str], sources: Iterable[Path], folder: Path, origin: str, root: Path | None = None
) -> list[Entry]:
    """Return a design's flags and files, with its lists read.

    Args:
        flags: Verilator's.
        sources: Files and `.f` lists.
        folder: Where the paths in `flags` start.
        origin: What messages call the flags.
        root: Where the paths in lists start, if the user has stated that.
    """
    place = _Place(origin, folder, root or folder, root)
    entries = list(_entries(flags, place))
    for path in sources:
        if path.suffix == ".f":
            entries += _source_list(path, place)
        else:
            entries.append(Entry("source", str(path)))
    return [_searched_for(entry, entry.missing, entries) if entry.missing else entry for entry in entries]


def read_file_list(path: Path) -> tuple[Path, ...]:
    """Return the files that a list names."""
    return files_of(read_entries([], [path], path.parent, str(path)))


def files_of(entries: Sequence[Entry]) -> tuple[Path, ...]:
    """Return the sources, and then the libraries."""
    return tuple(Path(entry.text) for kind in ("source", "library") for entry in entries if entry.kind == kind)


def flags_of(entries: Sequence[Entry]) -> list[str]:
    """Return the flags."""
    return [entry.text for entry in entries if entry.kind == "flag"]


def search_folders(entries: Sequence[Entry]) -> list[Path]:
    """Return the library folders, and then the include folders."""
    flags = flags_of(entries)
    libraries = [flags[index + 1] for index, flag in enumerate(flags[:-1]) if flag == "-y"]
    return [Path(folder) for folder in dict.fromkeys([*libraries, *search_folder_flags(flags)])]


def _searched_for(entry: Entry, missing: _Missing, entries: Sequence[Entry]) -> Entry:
    """Look for a file in the library and include folders, as Verilator does, or raise SetupError."""
    folders = search_folders(entries)
    for folder, suffix in product(folders, ("", *library_suffixes(flags_of(entries)), ".v", ".sv")):
        if names_a_file(path := folder / f"{missing.name}{suffix}"):
            return Entry(entry.kind, str(path))
    raise _not_found(missing.name, missing.place, folders)


def _not_found(name: str, place: _Place, other_folders: Sequence[Path] = ()) -> SetupError:
    message = f"{place.origin} names {place.start / name}, which is not a file"
    if Path(name).is_absolute():
        return SetupError(message)
    sought = ", ".join(str(folder) for folder in dict.fromkeys([place.start, *other_folders]))
    message += f"; {name} was sought in {sought}"
    if place.lists:
        message += (
            "\nThe paths of a list start in its own folder if -F names it, and otherwise in the root. That is the"
            " folder of the outermost list, unless the adapter's `list_root` states another, from its own folder or"
            ' --rtl: list_root = "." or the like. For `convdv init`, give --list-root.'
        )
    return SetupError(message)


def _source_list(path: Path, place: _Place) -> Iterator[Entry]:
    root = place.stated_root or path.parent
    return _list_entries(path, replace(place, start=root, root=root))


def _list_entries(path: Path, place: _Place) -> Iterator[Entry]:
    if path.resolve() in place.lists:
        raise SetupError(f"the file list {path} includes itself")
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise SetupError(f"cannot read the file list {path}: {error.strerror}") from error
    yield Entry("list", str(path))
    place = replace(place, origin=str(path), lists=(*place.lists, path.resolve()))
    lines = (line.strip().removesuffix("\\").strip() for line in _COMMENT.sub("", text).splitlines())
    yield from _entries([word for line in lines for word in _words(line, place)], place)


def _words(line: str, place: _Place) -> list[str]:
    """Split a line of a list into its words, with environment variables expanded."""
    line = os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", line))
    if names_a_file(place.start / line):  # its name may hold spaces
        return [line]
    splitter = shlex.shlex(line, posix=True)
    splitter.whitespace_split = True
    splitter.commenters = ""
    splitter.quotes = '"'  # 8'hff is no quotation
    try:
        words = list(splitter)
    except ValueError as error:
        raise SetupError(f"{place.origin}: cannot read the line {line!r}: {error}") from None
    for word in words:
        variable = r"\$\{(\w+)" if word.startswith(_SETS_A_VALUE) else r"\$\{?(\w+)"
        if unset := re.search(variable, word):
            raise SetupError(f"{place.origin}: the environment variable {unset[1]} is not set")
    return words


def _entries(words: Iterable[str], place: _Place) -> Iterator[Entry]:
    """Yield the entries for the words of a command line."""
    remaining = iter(words)
    previous = ""
    for word in remaining:
        if word in _FOLLOWED_BY_A_PATH:
            name = next(remaining, None)
            if name is None:
                raise SetupError(f"{place.origin}: {word} needs a path after it")
            yield from _entries_of_path_flag(word, name, place)
            previous = ""
        else:
            yield from _entries_of_word(word, previous, place)
            previous = word


def _entries_of_path_flag(flag: str, name: str, place: _Place) -> Iterator[Entry]:
    if flag == "-y":
        if _has_folder(name, "library", place):
            yield Entry("flag", flag)
            yield Entry("flag", str(place.start / name))
    elif flag == "-v":
        yield _file_entry("library", name, place)
    else:
        path = _nested_list(name, place)
        yield from _list_entries(path, replace(place, start=path.parent if flag == "-F" else place.root))


def _entries_of_word(word: str, previous: str, place: _Place) -> Iterator[Entry]:
    if included := include_folders_in(word, place.start):
        for option, name in included:
            if _has_folder(name, "include", place):
                yield Entry("flag", f"{option}{place.start / name}")
    elif word.endswith(_LINKED) and names_a_file(place.start / word):
        yield Entry("flag", str((place.start / word).absolute()))  # the linker runs in another folder
    elif word.startswith(("-", "+")) or word.endswith(_LINKED) or _is_value(word, previous, place.start):
        yield Entry("flag", word)
    elif word.endswith(".f"):
        yield from _source_list(_nested_list(word, place), place)
    else:
        yield _file_entry("source", word, place)


def _nested_list(name: str, place: _Place) -> Path:
    if not names_a_file(place.start / name):
        raise _not_found(name, place)
    return place.start / name


def _file_entry(kind: Literal["source", "library"], name: str, place: _Place) -> Entry:
    path = place.start / name
    return Entry(kind, str(path), None if names_a_file(path) else _Missing(name, place))


def _has_folder(name: str, kind: str, place: _Place) -> bool:
    """Return whether a folder exists. Lists often name some that do not, so that gets only a note."""
    exists = (place.start / name).is_dir()
    if not exists:
        note(f"{place.origin}: the {kind} folder {place.start / name} does not exist")
    return exists


def _is_value(word: str, flag: str, folder: Path) -> bool:
    """Return whether a word belongs to the flag before it."""
    if not flag.startswith("-"):
        return False
    is_file = word.endswith((".v", ".sv", ".f")) or names_a_file(folder / word)
    return not is_file or flag.lstrip("-") in _TAKE_AN_EXISTING_FILE
