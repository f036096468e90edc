"""Finds what flags name by an absolute path, as those for the C++ compiler and the linker do."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from .file_kinds import names_a_file, names_a_folder

# As in `/opt/x.vh` and `-I/opt`, and not the slash in `a/b`.
_ABSOLUTE_PATH = re.compile(r"""(?:(?<![\w./)])|(?<=-[IL]))/[^\s"'`,;()]+""")
_QUOTED_PATH = re.compile(r"""["'](/[^"'`\n]+)""")  # it may hold spaces
_LINKED_NAME = re.compile(r"(?<![\w/-])-l\s*(:?[\w.+-]+)")
_LIBRARY = re.compile(r"\.(a|o|so(\.\d+)*|ld)$")
_SOURCE = re.compile(r"\.(s?vh?|inc|def|h|hpp|c|cc|cpp)$")


class NamedPaths(NamedTuple):
    """Holds the files and folders that flags name, and that exist."""

    sources: list[Path]
    libraries: list[Path]
    folders: list[Path]


def paths_in_flags(flags: Sequence[str]) -> NamedPaths:
    """Return what the flags name by an absolute path, and the libraries that `-l` finds in those folders."""
    paths = sorted({path for flag in flags for path in _paths_in(flag)})
    files = [path for path in paths if names_a_file(path)]
    folders = [path for path in paths if names_a_folder(path)]
    sources = [file for file in files if _SOURCE.search(file.name)]
    libraries = [file for file in files if _LIBRARY.search(file.name)]
    return NamedPaths(sources, [*libraries, *_linked_libraries(flags, folders)], folders)


def _paths_in(flag: str) -> Iterator[Path]:
    if flag.startswith("/"):
        yield Path(flag)
    for part in (flag, *flag.split("+")):  # +define+A=/a+B=/b
        yield from map(Path, _ABSOLUTE_PATH.findall(part))
        yield from map(Path, _QUOTED_PATH.findall(part))


def _linked_libraries(flags: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    for folder, name in product(folders, _LINKED_NAME.findall(" ".join(flags))):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.a", f"lib{name}.so"]
        yield from filter(names_a_file, (folder / file for file in files))
