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
_MISSING = re.compile(r"\$readmem[hb]: Unable to open (.*) for reading")
_READMEM = re.compile(r"WARNING: .*?:\d+: (\$readmem[hb]\(.*)")


def first_error(log_text: str) -> LoggedError | None:
    if not (it := _ERROR.search(log_text)):
        return None
    scope = _UNNAMED_BLOCK.sub("", it["scope"] or "")
    return LoggedError(it.start(), int(it["time"] or 0), it["file"], int(it["line"]), scope, it["text"], False)


def finish_call(log_text: str) -> tuple[str, str, int] | None:
    return (found["task"], found["file"], int(found["line"])) if (found := _FINISH.search(log_text)) else None


def complaints(log_text: str) -> list[str]:
    return [line for line in log_text.splitlines() if re.search(r"^(ERROR|FATAL|VPI error)|[aA]ssertion|error:", line)]


def check_data_was_read(log: Path, data_folders: Sequence[Path]) -> None:
    with log.open(errors="replace") as lines:
        for line in lines:
            if missing := _MISSING.search(line):
                refuse_missing(missing[1], data_folders)
            elif warning := _READMEM.search(line):
                note(warning[1])
