"""Finds the modules and the data that an adapter could read, as far as its code names them."""

import ast
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import NamedTuple

from convdv.design.file_kinds import names_a_file, names_a_folder, read_source
from convdv.device.user_modules import is_installed
from convdv.files.output_folder import MANIFEST

_MODULE_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")
_PLACEHOLDER = re.compile(r"%\d*[a-zA-Z]|\{[^{}]*\}")
_SUFFIX = re.compile(r"\.[A-Za-z]\w*$")
_LISTS_A_FOLDER = {"iterdir", "listdir", "scandir", "walk", "glob", "rglob"}
_LEVELS_ABOVE = 2  # for `Path(__file__).parent.parent / "tables"`
_LONGEST_NAME = 255


class _Names(NamedTuple):
    """Holds what a module's code names."""

    imports: frozenset[tuple[int, str]]  # each with the number of dots before it
    strings: frozenset[str]
    lists_folders: bool


def adapter_modules(adapter: Path) -> list[Path]:
    """Return the adapter, and the user's modules that it imports, directly or not. The adapter must be loaded.

    An import inside a function counts, and so does a string that names a module beside the adapter.
    """
    adapter = adapter.absolute()
    folders = [Path(entry).absolute() for entry in sys.path if not is_installed(Path(entry))]
    found = {adapter}
    unread = [adapter]
    while unread:
        module = unread.pop()
        names = _names_in(module)
        files: set[Path] = set()
        for dots, name in names.imports:
            searched = module.parents[dots - 1 : dots] if dots else folders
            files.update(_module_files(name, searched))
        for name in filter(_MODULE_NAME.fullmatch, names.strings):
            files.update(_module_files(name, [adapter.parent]))
        scripts = (module.parent / name for name in names.strings if name.endswith(".py"))
        files.update(filter(names_a_file, scripts))
        unread += files - found
        found |= files
    return sorted(found)


def adapter_data(modules: Sequence[Path]) -> list[Path]:
    """Return the files that the modules' strings could name, whole or by a pattern or an ending."""
    names = [_names_in(module) for module in modules]
    strings = {string for own in names for string in own.strings}
    homes = {module.parent for module in modules}
    above = {parent for home in homes for parent in home.parents[:_LEVELS_ABOVE]}
    named_folders = _named_folders(homes | above, strings)

    found = {start / string for start in homes | above | named_folders for string in strings}
    for pattern in filter(None, map(_pattern, strings)):
        found.update(path for start in homes | named_folders for path in _matches(pattern, start))
    if any(own.lists_folders for own in names):
        found.update(path for folder in named_folders for path in _matches("**/*", folder))
    files = {Path(os.path.normpath(path)) for path in found if names_a_file(path)}
    return sorted(file for file in files - set(modules) if _could_be_data(file))


def absolute_names(modules: Sequence[Path]) -> set[Path]:
    """Return the absolute paths that the modules spell out."""
    paths = {Path(string) for module in modules for string in _names_in(module).strings}
    return {path for path in paths if path.is_absolute() and path != path.parent}


def _module_files(name: str, folders: Iterable[Path]) -> list[Path]:
    """Return the files that importing a dotted name runs, from the first of the folders that has any."""
    for folder in folders:
        candidates = [] if name else [folder / "__init__.py"]
        for part in filter(None, name.split(".")):
            candidates += [folder / f"{part}{suffix}" for suffix in (".py", *EXTENSION_SUFFIXES)]
            folder /= part
            candidates.append(folder / "__init__.py")
        if files := [file for file in candidates if names_a_file(file)]:
            return [file for file in files if not is_installed(file)]
    return []


def _named_folders(starts: set[Path], strings: set[str]) -> set[Path]:
    """Return the folders below `starts` that the strings name, one string after another as in `HERE / "a" / "b"`."""
    # Every adapter has the string "out", which is also the default output folder.
    names = {string.rpartition("/")[0] for string in strings if not names_a_folder(Path(string))} | strings
    names = {name for name in names if name.strip("./") and name != "out"}
    found: set[Path] = set()
    while starts:
        paths = (Path(os.path.normpath(start / name)) for start in starts for name in names)
        starts = {path for path in paths if names_a_folder(path) and not path.is_symlink()} - found
        found |= starts
        names = {name for name in names if ".." not in name}
    return found


def _pattern(string: str) -> str | None:
    """Return what a string matches if it is a pattern, a format, or the end of a name that is put together."""
    if not _SUFFIX.search(string) or string.endswith(".py"):
        return None
    pattern = _PLACEHOLDER.sub("*", string)
    if "*" in pattern or "?" in pattern:
        return pattern.lstrip("/") if pattern.count("/") < 2 else pattern
    return f"*{glob.escape(string)}" if string[0] in "._-" and "/" not in string else None


def _matches(pattern: str, folder: Path) -> Iterator[Path]:
    return (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207


def _could_be_data(file: Path) -> bool:
    is_the_kernels = file.is_relative_to("/proc") or file.is_relative_to("/sys")
    if file.suffix in (".log", ".pyc") or is_the_kernels or not os.access(file, os.R_OK):
        return False
    # What a run writes would change during that run. An output folder may also be the project's own, though.
    outputs = [folder for folder in file.parents if (folder / MANIFEST).exists()]
    return not any(file.relative_to(folder).parts[0] in ("runs", "failures", "sim") for folder in outputs)


def _names_in(module: Path) -> _Names:
    return _parsed(read_source(module) if module.suffix == ".py" else b"")


@lru_cache(maxsize=1024)
def _parsed(source: bytes) -> _Names:
    """Return the modules and the strings that a Python file names."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # importing it says so
        nodes = []
    imports: set[tuple[int, str]] = set()
    strings: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            imports.update((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            imports.add((node.level, package))
            imports.update((node.level, f"{package}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            strings.add("".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in node.values))
    strings = {string for string in strings if 0 < len(string) <= _LONGEST_NAME and string.isprintable()}
    lists_folders = any(isinstance(node, ast.Attribute) and node.attr in _LISTS_A_FOLDER for node in nodes)
    return _Names(frozenset(imports), frozenset(strings), lists_folders)
