"""Imports a user's modules from their sources.

Python's bytecode cache goes by a file's size and its time in whole seconds, so it can miss an edit.
"""

import sys
import sysconfig
from functools import cache
from importlib import machinery
from pathlib import Path
from types import CodeType

import convdv_golden

from .plugins import DEFAULT, plugin_home


class UncachedLoader(machinery.SourceFileLoader):
    """A loader that neither reads nor writes bytecode."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def add_module_folder(folder: Path) -> None:
    """Let the modules in the folder be imported, and from now on read every module of the user's from its source."""
    if _finder not in sys.path_hooks:
        sys.path_hooks.insert(0, _finder)
    sys.path.append(str(folder))
    for entry in sys.path:
        if not is_installed(Path(entry)):
            sys.path_importer_cache.pop(entry, None)


def is_installed(path: Path) -> bool:
    """Return whether the path belongs to Python, to convdv or to a library, and so is not the user's own."""
    path = path.resolve()
    if {"site-packages", "dist-packages"}.intersection(path.parts):
        return True
    return any(map(path.is_relative_to, _installed_folders()))


@cache
def _installed_folders() -> list[Path]:
    folders = [Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1], Path(convdv_golden.__file__).parent]
    return [folder.resolve() for folder in (*folders, plugin_home(DEFAULT)) if folder]


def _finder(folder: str) -> machinery.FileFinder:
    if not Path(folder).is_dir() or is_installed(Path(folder)):
        raise ImportError("Python's own finders serve it")
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (UncachedLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
