"""Files that a design reads while it runs, as with `$readmemh`. They are read where they lie, so an edit counts."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from convdv.core.errors import SetupError

from .hdl_text import strings, without_comments
from .snapshot import Snapshot

OUTPUT_SUFFIXES = (".log", ".out", ".vcd", ".fst")  # a design that names such a file writes it
_NOT_DATA = re.compile(
    rb'(?:`include|\$(?:writemem[hb]|dumpfile|f?display|f?write|info|warning|error|fatal)\s*\()[^"\n;]*"[^"\n]*"'
    rb'|\$fopen\s*\((?:[^;]*?,\s*"[wa][b+]*"|\s*"[^"\n]*")\s*\)'
)
_FORMAT = re.compile(r"%\d*[a-zA-Z]")
_SUFFIX = re.compile(r"\.\w+$")


def data_files(snapshot: Snapshot, parameters: Iterable[object], folders: Sequence[Path]) -> dict[str, Path]:
    """Those that the design's strings could name, by that name."""
    if not snapshot.reads_files:
        return {}
    names = _quoted_names(snapshot, parameters)
    below = ["", *(f"{name.rstrip('/')}/" for name in names if _matches(glob.escape(f"{name}/"), folders))]
    files: dict[str, Path] = {}
    for name in names:
        pattern = _FORMAT.sub("*", glob.escape(name)) if _SUFFIX.search(name) else glob.escape(name)
        whole = _matches(pattern, folders)
        if not whole and _SUFFIX.search(name):  # the end of a name that is put together
            for start in below:
                whole |= _matches(f"{glob.escape(start)}*{pattern.rpartition('/')[2]}", folders)
        files |= {found: path for found, path in whole.items() if path.is_file()}
    return dict(sorted(files.items()))


def absolute_data_files(snapshot: Snapshot, parameters: Iterable[object]) -> list[Path]:
    """Return the files that the design's strings name by an absolute path, or by an absolute folder and a name."""
    if not snapshot.reads_files:
        return []
    names = _quoted_names(snapshot, parameters)
    patterns = {name: _FORMAT.sub("*", glob.escape(name)) for name in names}
    absolute = [name for name in names if name.startswith("/")]
    endings = [patterns[name].lstrip("/") for name in names if _SUFFIX.search(name)]
    wanted = [patterns[name] for name in absolute]
    wanted += [f"{patterns[name]}/{ending}" for name in absolute for ending in endings]
    found = {Path(name) for pattern in wanted for name in glob.glob(pattern)}  # noqa: PTH207
    return sorted(path for path in found if path.is_file() and path.suffix not in OUTPUT_SUFFIXES)


def _quoted_names(snapshot: Snapshot, parameters: Iterable[object]) -> list[str]:
    texts = [data for name, data in snapshot.contents.items() if not name.endswith((".py", ".cpp", ".h"))]
    texts += [os.fsencode(str(word)) for word in (*snapshot.arguments, *parameters)]
    quoted = {os.fsdecode(it) for text in texts for it in strings(_NOT_DATA.sub(b"", without_comments(text)))}
    return sorted(name for name in quoted if name.isprintable() and name.strip("/"))


def refuse_missing(name: str, folders: Sequence[Path]) -> None:
    """For a file that `$readmemh` did not find. An empty name is the usual way to ask for no file."""
    if name.strip():
        where = "" if Path(name).is_absolute() else f" in {', '.join(map(str, folders))}"
        raise SetupError(f"$readmem cannot open {name}: there is no readable file of that name{where}")


def _matches(pattern: str, folders: Sequence[Path]) -> dict[str, Path]:
    """The first folder that has a name wins, as in the simulator."""
    if pattern.startswith("/"):
        return {}
    return {name: it / name for it in reversed(folders) for name in glob.glob(pattern, root_dir=it)}  # noqa: PTH207
