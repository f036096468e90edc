"""Files that a build reads where they lie, and not from its snapshot: absolute includes and linked libraries."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from .data_files import OUTPUT_SUFFIXES
from .hdl_text import without_comments
from .snapshot import Snapshot, names_a_file, read_source

_INCLUDED = re.compile(rb'[`#][ \t]*include\s*["<]([^">\n]+)[">]')
_MACRO_INCLUDE = re.compile(rb"`include\s*`")
_MACRO_CODE = re.compile(rb"`(?:define|include)\b(?:\\\r?\n|[^\n])*")
_ABSOLUTE_PATH = re.compile(r"""(?:(?<![\w./)])|(?<=-[IL]))/[^\s"'`,;()]+""")
_QUOTED_PATH = re.compile(r"""["'](/[^"'`\n]+)""")  # it may hold spaces
_LINKED_NAME = re.compile(r"(?<![\w/-])-l\s*(:?[\w.+-]+)")
_BUILT_FROM = re.compile(r"\.(a|o|so(\.\d+)*|s?vh?|inc|def|h|hpp|c|cc|cpp|ld)$")


def outside_files(snapshot: Snapshot) -> list[Path]:
    """Return every such file that the sources and flags could name, through any depth of includes.

    Conditions are not evaluated, so there may be more than a compiler reads.
    """
    flags = [word for word in snapshot.arguments if word not in snapshot.contents]
    named = [path for flag in flags for path in _paths_in_flag(flag)]
    folders = [path for path in named if _is_folder(path)]
    found = {path for path in named if _BUILT_FROM.search(path.name) and names_a_file(path)}
    found.update(_libraries(flags, folders))

    texts = [without_comments(text) for name, text in snapshot.contents.items() if not name.endswith(".py")]
    read: set[Path] = set()
    while True:
        unread = [path for path in found - read if not re.search(r"\.(a|o|so[.\d]*)$", path.name)]
        texts += [without_comments(read_source(path)) for path in unread]
        read |= found
        found |= set(_included(b"\n".join(texts), flags, {*folders, *(path.parent for path in found)}))
        if found == read:
            return sorted(found)


def digest_of(files: Iterable[Path]) -> str:
    """Return a hash of the files' names and contents, which is the same wherever they lie."""
    hashes = sorted((file.name, hashlib.sha256(read_source(file)).hexdigest()) for file in files)
    return hashlib.sha256(repr(hashes).encode()).hexdigest()


def _libraries(flags: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    """Yield what `-lNAME` finds in the folders of `-L`."""
    for folder, name in product(folders, _LINKED_NAME.findall(" ".join(flags))):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.a", f"lib{name}.so"]
        yield from filter(names_a_file, (folder / file for file in files))


def _included(text: bytes, flags: Sequence[str], folders: set[Path]) -> Iterator[Path]:
    for name in map(os.fsdecode, set(_INCLUDED.findall(text))):
        candidates = [Path(name)] if name.startswith("/") else [folder / name for folder in folders]
        yield from (path.parent.resolve() / path.name for path in candidates if names_a_file(path))
    if _MACRO_INCLUDE.search(text):
        macros = [os.fsdecode(code) for code in _MACRO_CODE.findall(text)]
        macros += [flag for flag in flags if flag.startswith(("+define+", "-D"))]
        yield from _named_by_macros(macros)


def _named_by_macros(macros: Sequence[str]) -> Iterator[Path]:
    """Of a name that a macro puts together, only a folder at its start and the file's stem can be read."""
    code = "\n".join(macros)
    for path in {path for macro in macros for path in _paths_in_flag(macro)}:
        if path.suffix in OUTPUT_SUFFIXES:
            continue
        if names_a_file(path):
            yield path
            continue
        folder = path if _is_folder(path) else path.parent
        if folder != folder.parent and _is_folder(folder):
            sources = (file for file in folder.rglob("*") if _BUILT_FROM.search(file.name))
            yield from (file for file in sources if file.stem in code and names_a_file(file))


def _paths_in_flag(flag: str) -> set[Path]:
    parts = [flag, *flag.split("+")]  # +define+A=/a+B=/b
    names = [name for part in parts for name in (*_ABSOLUTE_PATH.findall(part), *_QUOTED_PATH.findall(part))]
    if flag.startswith("/"):
        names.append(flag)
    return set(map(Path, names))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - unlike Path's, it takes any text
