"""Reads what GHDL prints. convdv_vhdl.cpp puts the time before each of its lines."""

import re
from pathlib import Path

from convdv.simulators.interface import LoggedError

_START = r"\[(?P<time>\d+)\] GHDL: "
_ASSERTION = re.compile(
    _START
    + r"(?P<file>[^:\n]+):(?P<line>\d+):\d+:@\w+:\((?:assertion|report|psl assertion) (?:error|failure)\): (?P<text>.*)"
)
# As in `index (9) out of bounds (0 to 8) at mac.vhd:25`.
_RUN_TIME_CHECK = re.compile(_START + r"\S*:error: (?P<text>.*) at (?P<file>[^:\n]+):(?P<line>\d+)")
_PROCESS = re.compile(r"GHDL: in process \.convdv_top\(convdv\)\.(\S+)")
_DESIGN_UNIT = re.compile(r"@\w+\(\w+\)")
_COMPLAINT = re.compile(r"GHDL: (?:\S*:?error: |the VHDL has ended|simulation (?:finished|stopped))")
_DEFAULT_REPORT = "Assertion violation"


def first_error(log_text: str) -> LoggedError | None:
    """Return the first failed assertion or run-time check."""
    matches = [found for pattern in (_ASSERTION, _RUN_TIME_CHECK) if (found := pattern.search(log_text))]
    if not matches:
        return None
    found = min(matches, key=lambda match: match.start())
    process = _PROCESS.search(log_text, found.end())
    scope = _DESIGN_UNIT.sub("", process[1]) if process else ""
    text = "" if found["text"].startswith(_DEFAULT_REPORT) else found["text"]
    file = Path(found["file"]).name
    title = f"{'assertion' if found.re is _ASSERTION else 'the check'} at {file}:{found['line']}"
    return LoggedError(found.start(), int(found["time"]), file, int(found["line"]), scope, text, title=title)


def complaints(log_text: str) -> list[str]:
    """Return GHDL's own error lines, and its word that the design has stopped it."""
    return [line.partition("GHDL: ")[2] for line in log_text.splitlines() if _COMPLAINT.search(line)]
