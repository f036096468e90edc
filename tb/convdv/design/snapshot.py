"""Copies a build's input files, which are read once and renamed to short relative paths.

Compiling the copy means that an edit during a build cannot end up under the old key, that make never sees a space,
and that nothing in the result depends on where the tree lies.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from convdv.core.errors import SetupError

from .file_kinds import C_HEADERS, HDL_HEADERS, digest_of, is_verilog, is_vhdl
from .flags import include_folders_in, library_suffixes, verilog_years
from .includes import IncludeSearch
from .slang import SlangInput, write_files
from .tokens import read_hdl_file
from .vhdl_syntax import read_vhdl

# Of an include or library folder, these are copied, and any other file that is included.
# The logs and results that may lie there would change every key.
_SOURCE_SUFFIXES = (*C_HEADERS, *HDL_HEADERS, ".c", ".cc", ".cpp", ".inc", ".sv", ".v", ".vlt")


@dataclass(frozen=True)
class Snapshot:
    """Holds a copy of a design's files, and the arguments that compile it."""

    contents: dict[str, bytes]  # by the name in the copy
    origins: dict[str, Path]  # likewise
    arguments: tuple[str, ...]  # Verilator's flags and files
    outside: tuple[Path, ...] = ()  # the includes and libraries that are read where they lie

    @property
    def digest(self) -> str:
        """A hash of the copy and its arguments, without the outside files."""
        hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in self.contents.items()]
        return hashlib.sha256(repr((hashes, self.arguments)).encode()).hexdigest()

    @property
    def reads_files(self) -> bool:
        """Whether the design opens files while it runs."""
        texts = (text for text in self.verilog() if b"$readmem" in text or b"$fopen" in text)
        return bool(self.vhdl_strings) or any(read_hdl_file(text).reads_files for text in texts)

    @property
    def vhdl_strings(self) -> list[str]:
        """The strings of the VHDL, if that opens files."""
        files = [read_vhdl(text) for name, text in self.contents.items() if is_vhdl(Path(name))]
        return [string for file in files for string in file.strings] if any(file.opens_files for file in files) else []

    def verilog(self) -> Iterator[bytes]:
        """Yield the text of each Verilog file, whether it is in the copy or outside."""
        yield from (text for name, text in self.contents.items() if is_verilog(name))
        yield from (file.read_bytes() for file in self.outside if is_verilog(file.name))

    def write(self, folder: Path) -> None:
        """Write the copy into a folder."""
        write_files(self.contents, folder)

    def for_slang(self, macros: Sequence[str]) -> SlangInput:
        """Return the design as slang is to read it, with a tool's own macros."""
        return SlangInput(self.contents, self.arguments, macros, digest_of(self.outside))

    def with_own_keywords(self) -> "Snapshot":
        """Return a copy for tools that lack flags such as `+1364-2005ext+v`: each such file says that it is Verilog."""
        marked = {
            name: f'`begin_keywords "1364-{year}" '.encode() + self.contents[name] + b"\n`end_keywords\n"
            for name, year in verilog_years(self.arguments).items()
            if name in self.contents
        }
        return replace(self, contents=self.contents | marked)

    def with_edits(self, edited: Mapping[Path, bytes]) -> "Snapshot":
        """Return a copy in which some of the user's files have other contents."""
        changed = {name: edited[origin] for name, origin in self.origins.items() if origin in edited}
        return replace(self, contents=self.contents | changed)

    def with_original_names(self, text: str) -> str:
        """Return a tool's message with the user's paths in place of those in the copy."""
        return re.sub(r"\b(src|include)\d*/[\w./-]+", lambda name: str(self.origins.get(name[0], name[0])), text)


def take_snapshot(sources: Sequence[Path], flags: Sequence[str]) -> Snapshot:
    """Copy a design. Sources become `src/NAME`, and the folders in `flags` become `include0`, `include1` and so on."""
    origins: dict[str, Path] = {}
    for source in dict.fromkeys(sources):
        name = re.sub(r"[^\w.-]", "_", source.name)
        folder_name = f"src{len(origins)}" if f"src/{name}" in origins else "src"
        origins[f"{folder_name}/{name}"] = source
    listed = [name for name in origins if not (name.endswith(C_HEADERS) or is_vhdl(Path(name)))]

    renamed_flags, folders = _with_renamed_folders(flags)
    renamed_flags.append("+incdir+src")
    suffixes = (*_SOURCE_SUFFIXES, *library_suffixes(flags))
    for folder_name, folder in folders.items():
        for file in sorted(folder.rglob("*")):
            if file.name.endswith(suffixes) and file.is_file():
                origins[f"{folder_name}/{file.relative_to(folder)}"] = file

    found = IncludeSearch(origins, folders, (*renamed_flags, *listed))
    included = {Path(name).name for name in found.names}
    compiled = [name for name in listed if not _is_left_to_includes(name, found.contents[name], included)]
    return Snapshot(found.contents, found.origins, (*renamed_flags, *compiled), tuple(sorted(found.outside)))


def _with_renamed_folders(flags: Sequence[str]) -> tuple[list[str], dict[str, Path]]:
    """Return the flags with the copy's names for their include and library folders, and those folders by name."""
    renamed = []
    folders: dict[str, Path] = {}
    for before, flag in pairwise(("", *flags)):
        named = [("", flag)] if before == "-y" else include_folders_in(flag, Path())
        if not named:
            renamed.append(flag)
        for option, folder in named:
            if option and not Path(folder).is_dir():
                raise SetupError(f"the include folder {folder} does not exist")
            name = f"include{len(folders)}"
            renamed.append(f"{option}{name}")
            folders[name] = Path(folder)
    return renamed, folders


def _is_left_to_includes(name: str, text: bytes, included: Collection[str]) -> bool:
    """Return whether a listed header is not to be compiled in its place.

    One that a source includes may be part of a module, or declare what must not be declared twice.
    """
    return name.endswith(HDL_HEADERS) and Path(name).name in included and not read_hdl_file(text).holds_only_macros
