"""A command's output folder. convdv deletes or overwrites there only what it wrote, and one command at a time.

A manifest in the folder says what is convdv's. Before a command writes, it adds *claims* to the manifest: patterns of
the files to come. When it ends, it *seals* them: each file that matches is listed with its digest. After a kill, the
next command seals the claims that it finds.
"""

import fcntl
import glob
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from convdv.core.errors import SetupError
from convdv_golden import JobError

from .failure_folder import FAILURE_FILES, file_digest, files_in, has_edited_findings, has_edited_job

FORMAT_VERSION = 1
MANIFEST = ".convdv-files"
RESULT_FILES = ("results.json", "results.xml")
COVERAGE_FILES = ("coverage/functional.xml", "coverage/code.info", "coverage/code.dat")

_VERDICT_FILES = (*RESULT_FILES, "report.html")
_SET_ASIDE = ".earlier-"  # before the name of an earlier command's verdict file
_LOG_HEADING = "convdv: this simulator writes "
_LONGEST_LOG_HEADING = 200
_SIMULATOR_FILES = (("sim", "log"), ("waves", "fst"), ("waves", "ghw"), ("coverage", "dat"))
_SIMULATOR_FILE = re.compile(r"sim(-.*)?\.log|waves(-.*)?\.(?:fst|ghw)|coverage(-.*)?\.dat")
# The simulators after the first have a number in their files' names, as in sim-2.log.
_MOST_DIGITS = 5
_NUMBER_PATTERNS = ("", *("-[1-9]" + "[0-9]" * more for more in range(_MOST_DIGITS)))


def log_heading(names: Iterable[str]) -> str:
    """Return a log's first line, which tells its simulator's files from the user's, even from copies."""
    return _LOG_HEADING + " ".join(names)


def simulator_files(folder: str = "") -> list[str]:
    """Return patterns of what the simulators of one batch write into a folder below the output folder."""
    names = [f"{stem}{number}.{suffix}" for stem, suffix in _SIMULATOR_FILES for number in _NUMBER_PATTERNS]
    return [(Path(glob.escape(folder)) / name).as_posix() for name in names]


class OutputFolder:
    """Holds the lock on an output folder, and knows which of its files are convdv's. `output_folder` makes one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None  # a descriptor of the folder
        self._digests: dict[str, str] = {}  # the digest of each file and failure folder that is sealed
        self._claims: list[str] = []
        self._set_aside: list[str] = []
        self._has_begun = False
        if path.is_dir():
            self._take_over()

    @property
    def failures(self) -> list[Path]:
        """The failure folders that earlier commands saved here, and that the user has not edited."""
        return [self.path / name for name in self._ours_below("failures/")]

    def begin(self, patterns: Iterable[str], afresh: bool = True) -> None:
        """Claim the result files and these patterns. Raise SetupError if a file of the user's is in the way.

        With `afresh`, what earlier commands left of them goes, and so do their failures and logs.
        """
        claims = [*RESULT_FILES, *patterns]
        if self._lock is None:
            make_folder(self.path)
            self._take_over()
        earlier = self._earlier_files(claims)
        self._has_begun = True
        for name in self._set_aside:
            self._aside(name).unlink()
        if afresh:
            for folder in self.failures:
                self.remove_failure(folder)
            self._remove([*earlier, *self._ours_below("runs/", "sim/")])
        self._claims = claims
        self._write_manifest()

    def claim(self, patterns: Iterable[str]) -> None:
        """Claim more patterns. What earlier commands left of them goes."""
        claims = list(patterns)
        self._remove(self._earlier_files(claims))
        self._add_claims(claims)

    def adopt(self, name: str) -> None:
        """Claim a file as it is, for a command that has recognised it as its own and goes on writing it."""
        self._add_claims([glob.escape(name)])

    def new_failure(self, name: str) -> Path:
        """Return a folder for a job's failure. It has another name if the user has work under that one."""
        for number in count(1):
            relative = f"failures/{name}" if number == 1 else f"failures/{name}-{number}"
            folder = self.path / relative
            if self._is_ours(relative):
                self.remove_failure(folder)
            if not any(FAILURE_FILES.fullmatch(file.name) for file in folder.glob("*")):
                break
        self._add_claims([glob.escape(relative)])
        return folder

    def remove_failure(self, folder: Path) -> None:
        """Remove a failure's files. What the user has added to its folder stays."""
        self._remove((folder / name).relative_to(self.path).as_posix() for name in files_in(folder, FAILURE_FILES))

    def close(self, refused: bool) -> None:
        """Seal the claims and give up the lock. A command that was `refused` before it began changes nothing."""
        if self._has_begun:
            with suppress(OSError):  # the claims stand
                self._seal()
                self._write_manifest()
        elif refused:
            for name in self._set_aside:
                self._aside(name).replace(self.path / name)
        if self._lock is not None:
            os.close(self._lock)

    def _take_over(self) -> None:
        """Lock the folder, and set its verdict aside, since a command that dies early must not leave that standing."""
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise SetupError(f"{self.path}: another convdv is running there; choose another --out") from None
        try:
            self._read_manifest()
        except SetupError:
            os.close(self._lock)
            raise
        self._seal()
        for name in _VERDICT_FILES:
            if self._is_ours(name):
                (self.path / name).replace(self._aside(name))
        self._set_aside = [name for name in _VERDICT_FILES if self._aside(name).exists()]

    def _aside(self, name: str) -> Path:
        return self.path / f"{_SET_ASIDE}{name}"

    def _matches(self, patterns: Iterable[str]) -> list[str]:
        return [name for pattern in patterns for name in glob.glob(pattern, root_dir=self.path)]  # noqa: PTH207

    def _earlier_files(self, patterns: Iterable[str]) -> list[str]:
        """Return the files that match. Raise SetupError if one of them is not ours."""
        names = self._matches(patterns)
        for name in names:
            if not self._is_ours(name):
                raise SetupError(
                    f"{self.path / name}: the run would overwrite it, and convdv did not write it as it is; "
                    "move it, or choose another --out"
                )
        return names

    def _ours_below(self, *folders: str) -> list[str]:
        return [name for name in self._digests if name.startswith(folders) and self._is_ours(name)]

    def _is_ours(self, name: str) -> bool:
        """Return whether convdv wrote the file or failure folder, and it is unchanged."""
        path = self.path / name
        if name not in self._digests or self._digests[name] != _digest(path):
            return False
        return not (path.is_dir() and (has_edited_job(path) or has_edited_findings(path)))

    def _seal(self) -> None:
        # After a kill, the user may have added a file such as sim-2.log to a folder of simulators' files.
        simulator_folders = {Path(claim).parent for claim in self._claims if Path(claim).name.startswith("sim-[")}
        for name in self._matches(self._claims):
            is_among_simulators = Path(glob.escape(name)).parent in simulator_folders
            if not (is_among_simulators and _only_looks_simulated(self.path / name)):
                self._digests[name] = _digest(self.path / name)
        self._claims = []

    def _remove(self, names: Iterable[str]) -> None:
        """Remove files, and the folders that this leaves empty."""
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
        """Read the lines after the heading: each is a name with its digest, or a claim with None."""
        path = self.path / MANIFEST
        if not path.exists():
            return
        whole_lines = path.read_bytes().rpartition(b"\n")[0]  # a kill may have cut the last one short
        try:
            heading, *lines = map(json.loads, whole_lines.splitlines())
            if heading["version"] != FORMAT_VERSION:
                raise ValueError(f"this release reads version {FORMAT_VERSION}, not {heading['version']}")
            entries = [(name, digest) for name, digest in lines if _stays_inside(Path(name))]
        except (ValueError, KeyError, TypeError) as error:
            raise SetupError(f"{path}: cannot be read ({error}); choose another --out") from None
        self._digests = {name: digest for name, digest in entries if digest}
        self._claims = [name for name, digest in entries if not digest]

    def _write_manifest(self) -> None:
        sealed = [(name, digest) for name, digest in self._digests.items() if (self.path / name).exists()]
        claims = [(pattern, None) for pattern in self._claims]
        lines = [{"version": FORMAT_VERSION}, *sealed, *claims]
        with replacing(self.path / MANIFEST) as draft:
            draft.write_text("".join(json.dumps(line) + "\n" for line in lines))


@contextmanager
def output_folder(path: Path) -> Iterator[OutputFolder]:
    """Hold an output folder while the block runs. If that is refused before it calls `begin`, nothing changes."""
    folder = OutputFolder(path)
    refused = False
    try:
        yield folder
    except (SetupError, JobError):
        refused = True
        raise
    finally:
        folder.close(refused)


def refuse_to_overwrite(inputs: Iterable[Path | None], written: Iterable[Path], advice: str) -> None:
    """Raise SetupError if an input is one of the files to be written, or lies in one of the folders to be removed."""
    doomed = {path.resolve() for path in written}
    for source in filter(None, inputs):
        if doomed.intersection([source.resolve(), *source.resolve().parents]):
            raise SetupError(f"{source} is an input, and the run would overwrite it; {advice}")


def make_folder(path: Path) -> None:
    """Make a folder for output, with its parents. Raise SetupError if that is not possible."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{path}: cannot make the output folder: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a file to write, and rename it to `path` at the end. So a kill or a full disk leaves the last whole one."""
    draft = path.with_name(f".convdv-draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def failed_jobs(folder: Path) -> set[str]:
    """Return the names of the jobs that failed in the last run into a folder."""
    for name in (f"{_SET_ASIDE}results.json", "results.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            entries = json.loads((folder / name).read_bytes())["jobs"]
            return {entry["job"] for entry in entries if entry["status"] == "failed"}
    return set()


def _stays_inside(name: Path) -> bool:
    return not name.is_absolute() and ".." not in name.parts


def _only_looks_simulated(path: Path) -> bool:
    """Return whether a file has a name that a simulator could have given it, and no simulator did."""
    found = _SIMULATOR_FILE.fullmatch(path.name)
    if not found:
        return False
    number = "".join(found.groups(default=""))
    log = path.with_name(f"sim{number}.log")
    try:
        with log.open(errors="replace") as stream:
            heading = stream.readline(_LONGEST_LOG_HEADING)
    except OSError:
        return True
    if not heading:  # the command was killed as it opened the log
        return path != log
    return not (heading.startswith(_LOG_HEADING) and path.name in heading.split())


def _digest(path: Path) -> str:
    """Return a file's digest. A failure folder's is that of its job, since it has its own record of the rest."""
    if path.is_dir():
        return " ".join(file_digest(path / f"job.{suffix}") for suffix in ("toml", "npz", "replay.json"))
    return file_digest(path)
