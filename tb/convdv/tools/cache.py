"""The cache's folders: whether one is whole, who may write it, and which ones go."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from .tether import POLL_SECONDS

EXECUTABLE = "Vtop"
_SEAL = "Vtop.sha256"
_HEX = "[0-9a-f]"


def lock(folder: Path) -> FileLock:
    # Deleting a lock file is a race, so builds share a fixed set of them.
    return FileLock(folder.parent / f"{folder.name[:2]}.lock")


def locked(folder: Path, stop: Event) -> AbstractContextManager[object]:
    while not stop.is_set():
        with suppress(Timeout):
            return lock(folder).acquire(POLL_SECONDS)
    raise CancelledError


def fill_once(folder: Path, fill: Callable[[], None], guard: FileLock | None = None) -> None:
    """Calls `fill` with the folder empty, unless an earlier call has returned. Several processes may ask at once.

    A marker, written last, says that the folder is whole, since not every one can be renamed into place.
    """
    if (marker := folder / ".complete").exists():  # without a lock, which a read-only cache could not give
        return
    folder.parent.mkdir(exist_ok=True)
    with guard or FileLock(f"{folder}.lock"):
        if not marker.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill()
            marker.touch()


def seal(folder: Path) -> None:
    (folder / _SEAL).write_bytes(_digest(folder / EXECUTABLE))


def is_whole(folder: Path) -> bool:
    """Whether the simulator can run, and is as the linker left it."""
    executable = folder / EXECUTABLE
    try:
        if not os.access(executable, os.X_OK):
            return False
        if (folder / _SEAL).exists():
            return (folder / _SEAL).read_bytes() == _digest(executable)
        # Earlier releases sealed nothing, but wrote this record after the simulator.
        return executable.stat().st_mtime_ns <= (folder / "outside.json").stat().st_mtime_ns
    except OSError:
        return False


def last_uses(builds: Path) -> dict[Path, float]:
    """Each build's folder and when it was last used, oldest first. Anything else in there is not ours."""
    times = {}
    for folder in builds.glob(f"{_HEX * 20}/"):
        with suppress(FileNotFoundError):  # another process is pruning too
            times[folder] = folder.stat().st_mtime
    return dict(sorted(times.items(), key=lambda item: item[1]))


def remove(folder: Path) -> bool:
    """Deletes a build, unless one is being compiled under its lock."""
    with suppress(Timeout, FileNotFoundError), lock(folder).acquire(blocking=False):
        shutil.rmtree(folder)
        return True
    return False


def prune(cache: Path, seconds: float) -> int:
    """Deletes the builds, netlists and ccache's objects that were not used for so long. Gives the number of builds."""
    limit = time.time() - seconds
    for file in (cache / "ccache").glob(f"{_HEX}/{_HEX}/**/*"):
        with suppress(FileNotFoundError):
            if file.is_file() and file.stat().st_mtime <= limit:
                file.unlink()
    for folder, used in last_uses(cache / "netlists").items():
        if used <= limit:
            remove(folder)
    return sum(remove(folder) for folder, used in last_uses(cache / "builds").items() if used <= limit)


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()
