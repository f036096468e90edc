"""Reads what a running Verilator model prints."""

import re
from collections.abc import Sequence
from pathlib import Path

from convdv.core.errors import note
from convdv.design.data_files import refuse_missing
from convdv.simulators.interface import LoggedError

_ASSERTION = re.compile(
    r"\[(?P<time>\d+)\] %(?:Error|Fatal): (?P<file>[^:\n]+):(?P<line>\d+): "
    r"Assertion failed in (?P<scope>\S+): (?P<text>.*)"
)
# cocotb's own $finish has no file.
_FINISH = re.compile(r"^(?:-|%Error:) (?P<file>[^:\n]+):(?P<line>\d+): Verilog (?P<task>\$finish|\$stop)", re.MULTILINE)
_READMEM = re.compile(r"%Warning: (.*):\d+: (\$readmem .*)")


def first_error(log_text: str) -> LoggedError | None:
    """Return the first failed assertion, `$error` or `$fatal`."""
    if not (found := _ASSERTION.search(log_text)):
        return None
    text = "" if "'assert' failed" in found["text"] else found["text"]
    return LoggedError(found.start(), int(found["time"]), found["file"], int(found["line"]), found["scope"], text)


def finish_call(log_text: str) -> tuple[str, str, int] | None:
    """Return the name, the file and the line of the design's call of `$finish` or `$stop`."""
    return (found["task"], found["file"], int(found["line"])) if (found := _FINISH.search(log_text)) else None


def complaints(log_text: str) -> list[str]:
    """Return Verilator's own error lines."""
    return [line for line in log_text.splitlines() if "%Error" in line or "%Fatal" in line]


def check_data_was_read(log: Path, data_folders: Sequence[Path]) -> None:
    """Raise SetupError if `$readmemh` found no file. Verilator only warns, and goes on with what the memory held."""
    with log.open(errors="replace") as lines:
        warnings = [found.groups() for line in lines if (found := _READMEM.search(line))]
    for name, warning in warnings:
        if "not found" in warning:
            refuse_missing(name, data_folders)
        else:
            note(f"{name}: {warning}")
