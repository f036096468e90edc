"""A build's input files, read once and renamed to short relative paths.

Compiling the copy means that an edit during a build cannot end up under the old key, that make never sees a space,
and that nothing in the result depends on where the tree lies.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from convdv.core.errors import SetupError

from .hdl_text import holds_only_macros, without_comments

_C_HEADERS, _HDL_HEADERS = (".h", ".hpp"), (".svh", ".vh")
_SOURCES = (*_C_HEADERS, *_HDL_HEADERS, ".c", ".cc", ".cpp", ".inc", ".sv", ".v", ".vlt")
_MACRO_INCLUDE = re.compile(rb"`include\s+`")
_READS_FILES = re.compile(rb"\$(readmem[hb]|fopen)\b")
_VERILOG_FILES = re.compile(r"\+(?:1364-|verilog)(1995|2001|2005)ext\+(.+)")
_QUOTED_NAME = re.compile(rb'(?<=["</])[^"<>/`\n]+(?=`?[">])')


@dataclass(frozen=True)
class Snapshot:
    """`contents` and `origins` go by the name in the copy. `arguments` are the flags and files that compile it."""

    contents: dict[str, bytes]
    origins: dict[str, Path]
    arguments: tuple[str, ...]

    @property
    def digest(self) -> str:
        hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in self.contents.items()]
        return hashlib.sha256(repr((hashes, self.arguments)).encode()).hexdigest()

    @property
    def reads_files(self) -> bool:
        return any(_READS_FILES.search(data) for data in self.contents.values())

    def write(self, folder: Path) -> None:
        for name, data in self.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

    def with_own_keywords(self) -> "Snapshot":
        """For other tools: a file that a flag such as `+1364-2005ext+v` makes Verilog says so itself."""
        years = {f".{it[2].lstrip('.')}": it[1] for it in map(_VERILOG_FILES.fullmatch, self.arguments) if it}
        marked = {
            name: f'`begin_keywords "1364-{year}" '.encode() + data + b"\n`end_keywords\n"
            for name, data in self.contents.items()
            if name in self.arguments and (year := years.get(Path(name).suffix))
        }
        return Snapshot(self.contents | marked, self.origins, self.arguments)

    def with_original_names(self, text: str) -> str:
        return re.sub(r"\b(src|include)\d*/[\w./-]+", lambda name: str(self.origins.get(name[0], name[0])), text)


def take_snapshot(sources: Sequence[Path], flags: Sequence[str]) -> Snapshot:
    """Sources become `src/NAME`, and the include folders in `flags` become `include0`, `include1` and so on."""
    origins: dict[str, Path] = {}
    for source in dict.fromkeys(sources):
        name = re.sub(r"[^\w.-]", "_", source.name)
        origins[f"src{len(origins)}/{name}" if f"src/{name}" in origins else f"src/{name}"] = source
    listed = [name for name in origins if not name.endswith(_C_HEADERS)]

    folders: list[Path] = []
    renamed_flags = []
    for before, flag in pairwise(("", *flags)):
        if included := [("", Path(flag))] if before == "-y" else include_folders(flag):
            for option, folder in included:
                renamed_flags.append(f"{option}include{len(folders)}")
                folders.append(folder)
        else:
            renamed_flags.append(flag)

    contents = {name: read_source(file) for name, file in origins.items()}
    for name, file, data in _usable_files(folders, flags, contents.values()):
        origins[name], contents[name] = file, data
    compiled = [name for name in listed if not _is_left_to_includes(name, contents, flags)]
    return Snapshot(contents, origins, (*renamed_flags, "+incdir+src", *compiled))


def _is_left_to_includes(name: str, contents: Mapping[str, bytes], flags: Sequence[str]) -> bool:
    """A header that a source includes may be part of a module, or declare what must not be declared twice."""
    if not name.endswith(_HDL_HEADERS) or holds_only_macros(contents[name]):
        return False
    others = [without_comments(data) for other, data in contents.items() if other != name and other[-3:] != ".py"]
    text = b"\n".join([*others, *map(os.fsencode, flags)])
    if _MACRO_INCLUDE.search(text):
        return os.fsencode(Path(name).stem) in text
    return os.fsencode(Path(name).name) in _QUOTED_NAME.findall(text)


def include_folders(flag: str) -> list[tuple[str, Path]]:
    """Each folder that a `+incdir+` or `-I` flag names, with that option. Any other word names none."""
    named = include_names(flag, [Path()])
    for _, name in named:
        if not Path(name).is_dir():
            raise SetupError(f"the include folder {name} does not exist")
    return [(option, Path(name)) for option, name in named]


def include_names(flag: str, starts: Sequence[Path]) -> list[tuple[str, str]]:
    if not (found := re.fullmatch(r"(\+incdir\+|-I)(.+)", flag)):
        return []
    option, value = found.groups()
    # `+incdir+` takes a list joined by "+", but a folder's own name may hold one too.
    is_one = option == "-I" or any((start / value).is_dir() for start in starts)
    return [(option, name) for name in ([value] if is_one else value.strip("+").split("+"))]


def _usable_files(
    folders: Sequence[Path], flags: Sequence[str], sources: Iterable[bytes]
) -> list[tuple[str, Path, bytes]]:
    """Those with a source's suffix, or whose name a source quotes. Logs and results there would change every key."""
    left = {
        f"include{index}/{file.relative_to(folder)}": file
        for index, folder in enumerate(folders)
        for file in sorted(folder.rglob("*"))
        if file.is_file()
    }
    more = [suffix for flag in flags if flag.startswith("+libext+") for suffix in flag.split("+")[2:] if suffix]
    texts, usable = [*sources, *map(os.fsencode, flags)], []
    while left and (names := _named_in(b"\n".join(texts), left, (*_SOURCES, *more))):
        for name in names:
            texts.append(read_source(left[name]))
            usable.append((name, left.pop(name), texts[-1]))
    return usable


def _named_in(text: bytes, files: Mapping[str, Path], suffixes: tuple[str, ...]) -> list[str]:
    quoted = {os.fsdecode(name) for name in _QUOTED_NAME.findall(text)}
    if _MACRO_INCLUDE.search(text):  # of a name that a macro builds, only the suffix can be read
        suffixes += tuple({Path(name).suffix for name in quoted} - {""})
    return [name for name, file in files.items() if name.endswith(suffixes) or file.name in quoted]


def read_source(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read the source {file}: {error.strerror}") from error


def names_a_file(path: Path) -> bool:
    """Return whether there is such a file. The path may be any word of a source, even one too long for a name."""
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises for such a word
