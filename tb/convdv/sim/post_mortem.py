"""Reads from a simulator's log why it did not end well."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path

from ..core.results import Failure
from ..hdl import CLOCK_PERIOD_PS, JOB_START_PREFIX

_ASSERTION = re.compile(
    r"\[(?P<time>\d+)\] %(?:Error|Fatal): (?P<file>[^:\n]+):(?P<line>\d+): "
    r"Assertion failed in (?P<scope>\S+): (?P<text>.*)"
)
_FINISH = re.compile(r"^- (?P<file>[^:\n]+):(?P<line>\d+): Verilog \$finish", re.MULTILINE)  # cocotb's has no file
_FRAME = re.compile(r'File "(.*)", line (\d+)')
_JOB_START = re.compile(rf"{JOB_START_PREFIX}(\d+)")
_EXCEPTION = re.compile(r"^\s*(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)$", re.MULTILINE)


def last_job_start(log: Path) -> int:
    """In ps; 0 if no job has started."""
    return int(["0", *_JOB_START.findall(log.read_text(errors="replace"))][-1])


def cause_of_death(status: int, log: Path, sources: Sequence[Path], when: str) -> Failure:
    text = log.read_text(errors="replace")
    see_log = ("log", str(log))
    if found := _ASSERTION.search(text):
        starts = _JOB_START.findall(text, endpos=found.start())
        cycle = (int(found["time"]) - int(starts[-1])) // CLOCK_PERIOD_PS if starts else None
        source = _source_named(found["file"], sources)
        summary = f"assertion {found['scope'].rpartition('.')[2]} failed"
        if cycle is not None:
            summary += f" at cycle {cycle:,}"
        if "'assert' failed" not in found["text"]:
            summary += f": {found['text']}"
        return Failure("assertion", summary, (("in", found["scope"]), ("source", f"{source}:{found['line']}")), cycle)
    if found := _FINISH.search(text):
        where = ("source", f"{_source_named(found['file'], sources)}:{found['line']}")
        return Failure("crash", f"the design called $finish {when}", (where, see_log))
    if exceptions := _EXCEPTION.findall(text):
        frames = [f"{file}:{line}" for file, line in _FRAME.findall(text) if "site-packages" not in file]
        return Failure("crash", f"Python raised {exceptions[-1]}", (*(("at", last) for last in frames[-1:]), see_log))
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
    errors = [("said", line) for line in text.splitlines() if "%Error" in line or "%Fatal" in line]
    return Failure("crash", f"the simulator {how} {when}", (*errors[:2], see_log))


def _source_named(copy: str, sources: Sequence[Path]) -> Path:
    name = Path(copy).name
    return next((path for path in sources if path.name == name), Path(name))
