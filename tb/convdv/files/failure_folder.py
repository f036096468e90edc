"""Tells which files in a failure's folder are still as convdv wrote them.

The folder has a record of its own, since it can be moved, and `convdv debug` writes to it at any time.
"""

import hashlib
import json
import re
from pathlib import Path

RECORD = ".convdv-written"  # holds the digest of each file that convdv wrote
JOB_FILES = re.compile(r"(job|(before|with)-job/(with-\d+/)?\d+)\.(toml|npz|replay\.json)")
MINIMISED_FILES = re.compile(r"(min|(before|with)-min/(with-\d+/)?\d+)\.(toml|npz|replay\.json)")
REPORT_FILES = re.compile(r"waves\.(fst|ghw|gtkw|sucl)|report\.html|findings\.json|fix\.patch|sim\.log")
FAILURE_FILES = re.compile("|".join([JOB_FILES.pattern, MINIMISED_FILES.pattern, REPORT_FILES.pattern, RECORD]))

_DIGEST_DIGITS = 16


def files_in(folder: Path, kind: re.Pattern[str]) -> list[str]:
    """Return the names, below the folder, of its files of one kind."""
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*"))
    return sorted(filter(kind.fullmatch, names))


def record_written(folder: Path, kind: re.Pattern[str]) -> None:
    """Note that convdv has just written the files of one kind."""
    digests = _recorded(folder) | {name: file_digest(folder / name) for name in files_in(folder, kind)}
    (folder / RECORD).write_text(json.dumps(digests, indent=1) + "\n")


def has_edited_job(folder: Path) -> bool:
    """Return whether a file of the saved job differs from the record."""
    digests = _recorded(folder)
    names = [name for name in files_in(folder, JOB_FILES) if name in digests]
    return any(digests[name] != file_digest(folder / name) for name in names)


def has_edited_findings(folder: Path) -> bool:
    """Return whether the minimised job, a view of the waves or the like may be the user's work."""
    digests = _recorded(folder)
    names = [*files_in(folder, MINIMISED_FILES), *files_in(folder, REPORT_FILES)]
    return any(digests.get(name) != file_digest(folder / name) for name in names)


def findings_folder(folder: Path) -> Path:
    """Return where findings overwrite no work of the user's: the folder itself, or else `debug-2` in it, and so on."""
    chosen = folder
    number = 1
    while has_edited_findings(chosen):
        number += 1
        chosen = folder / f"debug-{number}"
    chosen.mkdir(exist_ok=True)
    return chosen


def file_digest(path: Path) -> str:
    """Return a short hash of a file's bytes, or `none` if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha1").hexdigest()[:_DIGEST_DIGITS]
    except OSError:
        return "none"


def _recorded(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
