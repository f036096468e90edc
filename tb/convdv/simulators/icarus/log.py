"""Reads what Icarus prints while it runs."""

import re
from collections.abc import Sequence
from pathlib import Path

from convdv.core.errors import note
from convdv.design.data_files import refuse_missing
from convdv.simulators.interface import LoggedError

# The second line is optional, since a log is also searched line by line.
_ERROR = re.compile(
    r"(?:ERROR|FATAL): (?P<file>[^:\n]+):(?P<line>\d+): ?(?P<text>.*)"
    r"(?:\n(?:.*\n){0,8}?\s+Time: (?P<time>\d+)\s+Scope: (?P<scope>\S+))?"
)
_UNNAMED_BLOCK = re.compile(r"\.\$(?:unm_blk_|ivl_for_loop|ivl_foreach)\d+")
_FINISH = re.compile(r"^(?P<file>[^:\n]+):(?P<line>\d+): (?P<task>\$finish|\$stop) called at", re.MULTILINE)
_COMPLAINT = re.compile(r"^(ERROR|FATAL|VPI error)|[aA]ssertion|error:")
_MISSING = re.compile(r"\$readmem[hb]: Unable to open (.*) for reading")
_READMEM = re.compile(r"WARNING: .*?:\d+: (\$readmem[hb]\(.*)")


def first_error(log_text: str) -> LoggedError | None:
    """Return the first failed assertion, `$error` or `$fatal`."""
    found = _ERROR.search(log_text)
    if not found:
        return None
    scope = _UNNAMED_BLOCK.sub("", found["scope"] or "")
    time = int(found["time"] or 0)
    return LoggedError(found.start(), time, found["file"], int(found["line"]), scope, found["text"], has_label=False)


def finish_call(log_text: str) -> tuple[str, str, int] | None:
    """Return the name, the file and the line of the design's call of `$finish` or `$stop`."""
    found = _FINISH.search(log_text)
    return (found["task"], found["file"], int(found["line"])) if found else None


def complaints(log_text: str) -> list[str]:
    """Return Icarus's own error lines."""
    return [line for line in log_text.splitlines() if _COMPLAINT.search(line)]


def check_data_was_read(log: Path, data_folders: Sequence[Path]) -> None:
    """Raise SetupError if `$readmemh` found no file, and note its other warnings."""
    with log.open(errors="replace") as lines:
        for line in lines:
            if missing := _MISSING.search(line):
                refuse_missing(missing[1], data_folders)
            elif warning := _READMEM.search(line):
                note(warning[1])
