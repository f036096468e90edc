"""Follows a design's includes to any depth, in HDL and in C++."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from convdv.core.errors import SetupError

from .file_kinds import digest_of, is_verilog, names_a_file, read_source
from .outline import read_outline
from .outside_files import paths_in_flags
from .slang import MACROS_OF_EACH_TOOL, SlangInput
from .tokens import read_hdl_file

_C_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include\s*["<]([^">\n]+)[">]', re.MULTILINE)


class IncludeSearch:
    """Finds the files that a design includes under any macros, so there may be more than one compiler reads.

    Attributes:
        contents: The files of the design's copy, with those that were found in its include folders.
        origins: Where each of those lies.
        names: The includes of the HDL, as they are written.
        outside: The files that are read where they lie: by an absolute path, or through a flag of the C++ compiler.
    """

    def __init__(self, origins: dict[str, Path], folders: dict[str, Path], arguments: Sequence[str]) -> None:
        """Search from the files in `origins`. They and the include `folders` go by their names in the copy."""
        self.contents: dict[str, bytes] = {}
        self.origins: dict[str, Path] = {}
        self.names: set[str] = set()
        self._folders = folders
        self._arguments = arguments
        self._unread: list[tuple[Path, bytes]] = []
        self._has_macro_includes = False
        self._from_beside: set[str] = set()

        named = paths_in_flags([word for word in arguments if word not in origins])
        self._compiler_folders = named.folders
        self.outside = set(named.libraries)
        for name, file in origins.items():
            self._copy(name, file)
        for file in named.sources:
            self._leave_in_place(file)
        while self._unread:
            self._follow_written_names()
            if self._has_macro_includes:
                self._follow_expanded_names()

    def _follow_written_names(self) -> None:
        while self._unread:
            file, text = self._unread.pop(0)
            for name in map(os.fsdecode, _C_INCLUDE.findall(text)):
                self._add(name, [file])
                for folder in self._compiler_folders:
                    self._leave_in_place(folder / name)
            if b"`include" in text and is_verilog(file.name):
                hdl = read_hdl_file(text)
                self._has_macro_includes |= hdl.includes_by_macro
                self.names.update(hdl.includes)
                for name in hdl.includes:
                    self._add(name, [file])
                    self._copy_from_beside(name, file)

    def _follow_expanded_names(self) -> None:
        """Ask the preprocessor for the names that macros put together. A file that this adds may hold more."""
        for macros in MACROS_OF_EACH_TOOL:
            design = SlangInput(dict(self.contents), self._arguments, macros, digest_of(self.outside))
            for name in sorted(set(read_outline(design).includes) - self.names):
                self.names.add(name)
                self._add(name, [*self.origins.values(), *self.outside])

    def _add(self, name: str, includers: Iterable[Path]) -> None:
        """Add every file that an include may stand for, in one of the files `includers`."""
        if Path(name).is_absolute():
            self._leave_in_place(Path(name))
            return
        starts = list(self._folders.values())
        for includer in includers:
            if includer in self.outside:
                self._leave_in_place(includer.parent / name)
            else:
                starts.append(includer.parent)
        for start in dict.fromkeys(starts):
            self._copy_from_folders(start / name)

    def _copy_from_beside(self, name: str, includer: Path) -> None:
        """Put a file that lies beside its includer, and in no include folder, where the listed sources are."""
        file = includer.parent / name
        is_found = any(names_a_file(folder / name) for folder in self._folders.values())
        is_below = not Path(name).is_absolute() and ".." not in Path(name).parts
        if is_found or includer in self.outside or not (is_below and names_a_file(file)):
            return
        copy = f"src/{Path(name)}"
        if copy in self._from_beside and self.contents[copy] != read_source(file):
            raise SetupError(
                f"{self.origins[copy]} and {file} are both included as {name}; name one's folder with +incdir+"
            )
        if copy not in self.contents:
            self._from_beside.add(copy)
            self._copy(copy, file)

    def _copy_from_folders(self, file: Path) -> None:
        if not names_a_file(file):
            return
        for folder_name, folder in self._folders.items():
            relative = Path(os.path.relpath(file, folder))
            if relative.parts[0] != "..":
                self._copy(f"{folder_name}/{relative}", folder / relative)

    def _copy(self, name: str, file: Path) -> None:
        if name not in self.contents:
            self.origins[name] = file
            self.contents[name] = read_source(file)
            self._unread.append((file, self.contents[name]))

    def _leave_in_place(self, file: Path) -> None:
        if not names_a_file(file):
            return
        file = file.parent.resolve() / file.name
        if file not in self.outside:
            self.outside.add(file)
            self._unread.append((file, read_source(file)))
