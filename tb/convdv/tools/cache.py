"""Keeps what tools have made, each product in a folder that is named by a digest of what went into it."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event
from typing import Literal, get_args

import platformdirs
from filelock import FileLock, Timeout

from convdv.core.errors import SetupError

from .runner import POLL_SECONDS

Section = Literal["builds", "netlists", "plugins", "vhdl", "generated", "parsed", "drivers"]
"""The cache's folders that hold entries by digest. Pruning goes through all of them."""

_COMPLETE = ".complete"
_DIGEST_LENGTH = 20
_HEX_DIGIT = "[0-9a-f]"


def cache_folder() -> Path:
    """Return where tools and builds are kept: `CONVDV_CACHE`, or the platform's cache folder for this user."""
    folder = Path(os.environ.get("CONVDV_CACHE") or platformdirs.user_cache_dir("convdv")).expanduser().resolve()
    if re.search(r"\s", str(folder)):
        raise SetupError(f"Verilator cannot build in {folder}, which has a space; set CONVDV_CACHE to another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"cannot make the cache {folder}: {error.strerror}; set CONVDV_CACHE to move it") from error
    return folder


def entry_for(section: Section, key: str) -> Path:
    """Return the folder for a product. `key` must hold everything that the product depends on."""
    digest = hashlib.sha256(os.fsencode(key)).hexdigest()
    return cache_folder() / section / digest[:_DIGEST_LENGTH]


def fill_once(
    folder: Path,
    fill: Callable[[], object],
    *,
    executable: str | None = None,
    is_stale: Callable[[], bool] = lambda: False,
    stop: Event | None = None,
) -> None:
    """Fill a folder of the cache, unless it is whole already. Several processes may ask at once.

    A marker, written last, says that the folder is whole, since not every one can be renamed into place.
    What a `fill` that raises has written stays until the next attempt, so that its log can be read.

    Args:
        folder: The entry, as `entry_for` names it.
        fill: Writes the product into the folder, which is empty.
        executable: The name of a program that `fill` writes. If that is damaged, the folder is filled again.
        is_stale: Says whether a whole folder is out of date, for a cause that its key does not cover.
        stop: Once this is set, waiting for another process ends with `CancelledError`.
    """

    def serves() -> bool:
        return is_whole(folder, executable) and not is_stale()

    if not serves():  # asked without the lock first, which a read-only cache could not give
        folder.parent.mkdir(exist_ok=True)
        with _wait_for_lock(folder, stop or Event()):
            if not serves():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                fill()
                _marker(folder, executable).write_bytes(_seal(folder, executable))
    with suppress(OSError):  # the cache may be read-only
        os.utime(folder)  # marks it as recently used


def is_whole(folder: Path, executable: str | None = None) -> bool:
    """Return whether a folder has been filled, and its executable can run and is as the linker left it."""
    if executable and not os.access(folder / executable, os.X_OK):
        return False
    try:
        return _marker(folder, executable).read_bytes() == _seal(folder, executable)
    except OSError:
        return False


def generated_file(name: str, contents: bytes) -> Path:
    """Return a file of the cache with this name and these contents."""
    file = entry_for("generated", repr((name, contents))) / name

    def is_changed() -> bool:
        return not file.is_file() or file.read_bytes() != contents

    try:
        fill_once(file.parent, lambda: file.write_bytes(contents), is_stale=is_changed)
    except OSError as error:
        raise SetupError(f"cannot write {file}: {error}; set CONVDV_CACHE to a folder that you can write") from error
    return file


def lock(folder: Path) -> FileLock:
    """Return the lock that is held while a folder is filled or deleted."""
    # Deleting a lock file is a race, so the entries share a fixed set of them.
    return FileLock(folder.parent / f"{folder.name[:2]}.lock")


def last_uses(section: Path) -> dict[Path, float]:
    """Return when each entry of a section was last used, oldest first. Anything else in there is not ours."""
    times = {}
    for folder in section.glob(f"{_HEX_DIGIT * _DIGEST_LENGTH}/"):
        with suppress(FileNotFoundError):  # another process is pruning too
            times[folder] = folder.stat().st_mtime
    return dict(sorted(times.items(), key=lambda item: item[1]))


def remove(folder: Path) -> bool:
    """Delete an entry unless it is being filled, and return whether it was deleted."""
    with suppress(Timeout, FileNotFoundError), lock(folder).acquire(blocking=False):
        shutil.rmtree(folder)
        return True
    return False


def prune(cache: Path, seconds: float) -> int:
    """Delete the entries and ccache's objects that were not used for so long, and return how many were builds."""
    oldest_kept = time.time() - seconds
    for file in (cache / "ccache").glob(f"{_HEX_DIGIT}/{_HEX_DIGIT}/**/*"):
        with suppress(FileNotFoundError):
            if file.is_file() and file.stat().st_mtime <= oldest_kept:
                file.unlink()
    deleted = {}
    for section in get_args(Section):
        unused = [folder for folder, last_use in last_uses(cache / section).items() if last_use <= oldest_kept]
        deleted[section] = sum(map(remove, unused))
    return deleted["builds"]


def bytes_below(folder: Path) -> int:
    """Return the size of all files below a folder."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # a build at work deletes files
                total += Path(parent, name).lstat().st_size
    return total


def _wait_for_lock(folder: Path, stop: Event) -> AbstractContextManager[object]:
    while not stop.is_set():
        with suppress(Timeout):
            return lock(folder).acquire(POLL_SECONDS)
    raise CancelledError


def _marker(folder: Path, executable: str | None) -> Path:
    return folder / (f"{executable}.sha256" if executable else _COMPLETE)


def _seal(folder: Path, executable: str | None) -> bytes:
    """Return what the marker of a whole folder holds."""
    if not executable:
        return b""
    with (folder / executable).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()
