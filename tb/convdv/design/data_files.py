"""Finds the files that a design may read while it runs, as with `$readmemh`. They are read where they lie.

A name can be put together while the design runs, so no elaboration tells it. Instead every file counts that one of
the design's strings could name: whole, as a format such as "bank%0d.hex", or as an ending such as ".hex".
"""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from convdv.core.errors import SetupError

from .snapshot import Snapshot
from .tokens import read_hdl_file

_OUTPUT_SUFFIXES = (".log", ".out", ".vcd", ".fst")  # a design that names such a file writes it
_FORMAT = re.compile(r"%\d*[a-zA-Z]")
_SUFFIX = re.compile(r"\.\w+$")


def data_files(snapshot: Snapshot, values: Iterable[object], folders: Sequence[Path]) -> dict[str, Path]:
    """Return the files that the design could name by a relative path, by that path.

    Args:
        snapshot: The design.
        values: Its parameters' values, as Verilog.
        folders: Where a relative path is looked for, in order.
    """
    names = _strings(snapshot, values)
    subfolders = [f"{name.rstrip('/')}/" for name in names if _matches(glob.escape(f"{name}/"), folders)]
    files: dict[str, Path] = {}
    for name in names:
        has_suffix = bool(_SUFFIX.search(name))
        pattern = _pattern(name) if has_suffix else glob.escape(name)
        matches = _matches(pattern, folders)
        if has_suffix and not matches:  # the end of a name that is put together
            ending = pattern.rpartition("/")[2]
            for subfolder in ("", *subfolders):
                matches |= _matches(f"{glob.escape(subfolder)}*{ending}", folders)
        files |= {relative: path for relative, path in matches.items() if path.is_file()}
    return dict(sorted(files.items()))


def absolute_data_files(snapshot: Snapshot, values: Iterable[object]) -> list[Path]:
    """Return the files that the design could name by an absolute path, or by an absolute folder and a name."""
    names = _strings(snapshot, values)
    starts = [_pattern(name) for name in names if name.startswith("/")]
    endings = [_pattern(name).lstrip("/") for name in names if _SUFFIX.search(name)]
    patterns = [*starts, *(f"{start}/{ending}" for start in starts for ending in endings)]
    found = {Path(name) for pattern in patterns for name in glob.glob(pattern)}  # noqa: PTH207
    return sorted(path for path in found if path.is_file() and path.suffix not in _OUTPUT_SUFFIXES)


def refuse_missing(name: str, folders: Sequence[Path]) -> None:
    """Raise SetupError for a file that `$readmemh` did not find. An empty name is the usual way to ask for none."""
    if name.strip():
        where = "" if Path(name).is_absolute() else f" in {', '.join(map(str, folders))}"
        raise SetupError(f"$readmem cannot open {name}: there is no readable file of that name{where}")


def _strings(snapshot: Snapshot, values: Iterable[object]) -> list[str]:
    """Return the strings of the sources, flags and parameters, or none if the design reads no files."""
    if not snapshot.reads_files:
        return []
    settings = [os.fsencode(str(word)) for word in (*snapshot.arguments, *values)]
    texts = [text for text in (*snapshot.verilog(), *settings) if b'"' in text]
    strings = {string for text in texts for string in read_hdl_file(text).strings}
    strings.update(snapshot.vhdl_strings)
    return sorted(string for string in strings if string.isprintable() and string.strip("/"))


def _pattern(name: str) -> str:
    return _FORMAT.sub("*", glob.escape(name))


def _matches(pattern: str, folders: Sequence[Path]) -> dict[str, Path]:
    """Return what a relative pattern matches. The first folder that has a name wins, as in the simulator."""
    if pattern.startswith("/"):
        return {}
    matches: dict[str, Path] = {}
    for folder in folders:
        for name in glob.glob(pattern, root_dir=folder):  # noqa: PTH207
            matches.setdefault(name, folder / name)
    return matches
