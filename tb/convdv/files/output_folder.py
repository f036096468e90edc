"""A command's output folder. convdv deletes or overwrites there only what it wrote, and one command at a time."""

import fcntl
import glob
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from convdv.core.errors import SetupError
from convdv_golden import JobError

from .failure_folder import FAILURE_FILES, file_digest, files_in, has_edited_findings, has_edited_job

FORMAT_VERSION = 1
MANIFEST = ".convdv-files"
VERDICTS = ("results.json", "results.xml", "report.html")
COVERAGE_FILES = ("coverage/functional.xml", "coverage/code.info", "coverage/code.dat")

_SET_ASIDE = ".earlier-"
_SIMULATOR_FILES = (("sim", "log"), ("waves", "fst"), ("coverage", "dat"))
_HEADING = "convdv: this simulator writes "
_LONGEST_HEADING = 200
_NUMBERS = tuple("-[1-9]" + "[0-9]" * more for more in range(5))
_SIMULATOR_FILE = re.compile(r"sim(-.*)?\.log|waves(-.*)?\.fst|coverage(-.*)?\.dat")


def log_heading(names: Iterable[str]) -> str:
    """Return a log's first line, which tells its simulator's files from the user's, even from copies."""
    return _HEADING + " ".join(names)


def simulator_files(folder: str = "") -> list[str]:
    """Patterns of what the simulators of one batch write."""
    names = [f"{stem}{number}.{suffix}" for stem, suffix in _SIMULATOR_FILES for number in ("", *_NUMBERS)]
    return [(Path(glob.escape(folder)) / name).as_posix() for name in names]


class OutputFolder:
    """The manifest lists each file and failure folder with its digest, and the patterns that are being written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None
        self._digests: dict[str, str] = {}
        self._claims: list[str] = []
        self._aside: list[str] = []
        self._begun = False
        if path.is_dir():
            self._take()

    @property
    def failures(self) -> list[Path]:
        """The failure folders that earlier commands saved here."""
        return [self.path / name for name in self._digests if name.startswith("failures/") and self._is_ours(name)]

    def begin(self, patterns: Iterable[str], afresh: bool = True) -> None:
        """Claim what the command may write. Afresh, what earlier commands left of it goes, with their failures."""
        patterns = [*VERDICTS[:2], *patterns]
        if self._lock is None:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise SetupError(f"{self.path}: cannot make the output folder: {error.strerror}") from None
            self._take()
        earlier = self._in_the_way(patterns)
        self._begun = True
        for name in self._aside:
            (self.path / f"{_SET_ASIDE}{name}").unlink()
        if afresh:
            for folder in self.failures:
                self.remove_failure(folder)
            simulated = [name for name in self._digests if name.startswith(("runs/", "sim/")) and self._is_ours(name)]
            self._remove([*earlier, *simulated])
        self._claims = patterns
        self._write_manifest()

    def claim(self, patterns: Iterable[str]) -> None:
        """More that the command may write. What earlier commands left of it goes."""
        patterns = list(patterns)
        self._remove(self._in_the_way(patterns))
        self._add_claims(patterns)

    def new_failure(self, name: str) -> Path:
        """An empty folder for a job's failure, under another name if the user has one of that name."""
        for number in count(1):
            relative = f"failures/{name}" if number == 1 else f"failures/{name}-{number}"
            if self._is_ours(relative):
                self.remove_failure(self.path / relative)
            if not any(FAILURE_FILES.fullmatch(file.name) for file in (self.path / relative).glob("*")):
                break
        self._add_claims([glob.escape(relative)])
        return self.path / relative

    def remove_failure(self, folder: Path) -> None:
        """What the user has added to it stays."""
        self._remove((folder / name).relative_to(self.path).as_posix() for name in files_in(folder, FAILURE_FILES))

    def close(self, refused: bool) -> None:
        if self._begun:
            with suppress(OSError):  # the claims stand
                self._seal()
                self._write_manifest()
        elif refused:
            for name in self._aside:
                (self.path / f"{_SET_ASIDE}{name}").replace(self.path / name)
        if self._lock is not None:
            os.close(self._lock)

    def _take(self) -> None:
        """Lock the folder, and set its verdict aside, since a command that dies early must not leave that standing."""
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise SetupError(f"{self.path}: another convdv is running there; choose another --out") from None
        if (self.path / MANIFEST).exists():
            self._read_manifest()
        else:
            names = [name for name in _written_without_a_manifest(self.path) if (self.path / name).exists()]
            self._digests = {name: _digest(self.path / name) for name in names}
        self._seal()
        for name in VERDICTS:
            if self._is_ours(name):
                (self.path / name).replace(self.path / f"{_SET_ASIDE}{name}")
        self._aside = [name for name in VERDICTS if (self.path / f"{_SET_ASIDE}{name}").exists()]

    def _matches(self, patterns: Iterable[str]) -> list[str]:
        return [name for pattern in patterns for name in glob.glob(pattern, root_dir=self.path)]  # noqa: PTH207

    def _in_the_way(self, patterns: Iterable[str]) -> list[str]:
        found = self._matches(patterns)
        for name in found:
            if not self._is_ours(name):
                raise SetupError(
                    f"{self.path / name}: the run would overwrite it, and convdv did not write it as it is; "
                    "move it, or choose another --out"
                )
        return found

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        if name not in self._digests or self._digests[name] != _digest(path):
            return False
        return not (path.is_dir() and (has_edited_job(path) or has_edited_findings(path)))

    def _seal(self) -> None:
        simulated = {Path(pattern).parent for pattern in self._claims if Path(pattern).name.startswith("sim-[")}
        for name in self._matches(self._claims):
            if Path(glob.escape(name)).parent not in simulated or not _only_looks_simulated(self.path / name):
                self._digests[name] = _digest(self.path / name)
        self._claims = []

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):  # at the first that holds something else
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def _add_claims(self, patterns: list[str]) -> None:
        self._claims += patterns
        with (self.path / MANIFEST).open("a") as file:
            file.writelines(json.dumps([pattern, None]) + "\n" for pattern in patterns)

    def _read_manifest(self) -> None:
        path = self.path / MANIFEST
        try:
            head, *lines = map(json.loads, path.read_bytes().rpartition(b"\n")[0].splitlines())
            if head["version"] != FORMAT_VERSION:
                raise ValueError(f"this release reads version {FORMAT_VERSION}, not {head['version']}")
            lines = [
                (name, digest)
                for name, digest in lines
                if not Path(name).is_absolute() and ".." not in Path(name).parts
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise SetupError(f"{path}: cannot be read ({error}); choose another --out") from None
        self._digests = {name: digest for name, digest in lines if digest}
        self._claims = [name for name, digest in lines if not digest]

    def _write_manifest(self) -> None:
        kept = [entry for entry in self._digests.items() if (self.path / entry[0]).exists()]
        lines = [{"version": FORMAT_VERSION}, *kept, *((pattern, None) for pattern in self._claims)]
        with replacing(self.path / MANIFEST) as draft:
            draft.write_text("".join(json.dumps(line) + "\n" for line in lines))


@contextmanager
def output_folder(path: Path) -> Iterator[OutputFolder]:
    """A command that is refused before it calls `begin` leaves the folder as it was."""
    folder, refused = OutputFolder(path), False
    try:
        yield folder
    except (SetupError, JobError):
        refused = True
        raise
    finally:
        folder.close(refused)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write and rename into place, so that a kill or a full disk leaves the last whole one."""
    draft = path.with_name(f".convdv-draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _only_looks_simulated(path: Path) -> bool:
    """Return whether a file has a name that a simulator could have given it, and no simulator did."""
    if not (found := _SIMULATOR_FILE.fullmatch(path.name)):
        return False
    log = path.with_name(f"sim{''.join(found.groups(''))}.log")
    try:
        with log.open(errors="replace") as stream:
            heading = stream.readline(_LONGEST_HEADING)
    except OSError:
        return True
    if not heading:  # the command was killed as it opened the log
        return path != log
    return not (heading.startswith(_HEADING) and path.name in heading.split())


def _digest(path: Path) -> str:
    """That of a failure folder is of the job in it, since the folder has its own record of the rest."""
    if path.is_dir():
        return " ".join(_digest(path / f"job.{suffix}") for suffix in ("toml", "npz", "replay.json"))
    return file_digest(path)


def failed_jobs(folder: Path) -> set[str]:
    """Those that failed in the last run there."""
    return {entry["job"] for entry in _last_results(folder).get("jobs", ()) if entry["status"] == "failed"}


def _last_results(folder: Path) -> dict[str, Any]:
    for name in (f"{_SET_ASIDE}results.json", "results.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            results: dict[str, Any] = json.loads((folder / name).read_bytes())
            if results["version"] == 1 and all(entry.keys() >= {"job", "status"} for entry in results["jobs"]):
                return results
    return {}


def _written_without_a_manifest(folder: Path) -> Iterator[str]:
    """What release 0.1.0 wrote there, as far as its results.json and the files themselves tell."""
    if not (results := _last_results(folder)):
        return
    yield from VERDICTS[:2]
    yield from (f"failures/{job}" for job in failed_jobs(folder))
    if "suite" in results:
        yield from ("report.html", "journal.jsonl", *COVERAGE_FILES)
    elif "clock_mhz" in results:
        yield "profile.png"
    elif "test" not in results:
        yield from (path.relative_to(folder).as_posix() for path in folder.rglob("*.npz") if _holds_results(path))
    for log in (log for pattern in ("sim.log", "sim/*/sim.log", "runs/*/sim.log") for log in folder.glob(pattern)):
        with suppress(OSError), log.open("rb") as stream:
            if b"convdv.uvm.env" in stream.read(1 << 16):
                for pattern in simulator_files():
                    yield from (path.relative_to(folder).as_posix() for path in log.parent.glob(pattern))


def _holds_results(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.removesuffix(".npy") for name in archive.namelist()}
    except (OSError, zipfile.BadZipFile):
        return False
    inputs = {"x", "w", "dy", "a", "b", "bias", "prior", "scale", "multiplier", "shift"}
    return {"out"} <= names <= {"out", "mask", *inputs}
