"""Reads from a simulator's log what went wrong."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path

from convdv.config.channel import PRECISION_PREFIX, VERDICT_MARK
from convdv.core.clock import CLOCK_PERIOD_PS, JOB_START_PREFIX
from convdv.core.results import UNKNOWN, Failure
from convdv.simulators.interface import LoggedError, Simulator

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_JOB_START = re.compile(rf"{JOB_START_PREFIX}(\d+)")
_PRECISION = re.compile(rf"{PRECISION_PREFIX}(-?\d+)")
_LABELLED = re.compile(r"(\w+)\s*:\s*assert\b[^;]*")
_CUT_SHORT = "cocotb.regression.SimFailure"
_EXCEPTION = re.compile(r"^\s*(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)$", re.MULTILINE)


def last_job_start(log: Path) -> int:
    """In ps; 0 if no job has started."""
    return int(["0", *_JOB_START.findall(log.read_text(errors="replace"))][-1])


def logged_failure(backend: Simulator, log: Path, sources: Sequence[Path]) -> Failure | None:
    """The log's first error."""
    text = log.read_text(errors="replace")
    if not (error := backend.first_error(text)):
        return None
    starts = list(_JOB_START.finditer(text, endpos=error.position))
    time_ps = _in_ps(error.time, text)
    cycle = (time_ps - int(starts[-1][1])) // CLOCK_PERIOD_PS if starts else None
    when = "" if cycle is None else f" at cycle {cycle:,}"
    if unknown := _unknown_beside(backend, text, error):
        if not starts or VERDICT_MARK in text[starts[-1].end() : error.position]:
            cycle, when = None, f" at cycle {time_ps // CLOCK_PERIOD_PS:,} of the simulation, before the job's start"
        port = unknown.scope.partition(".u_unknowns")[0]
        return Failure(UNKNOWN, unknown.text.removeprefix("convdv: ") + when, (("in", port),), cycle)
    path = _source_named(error.file, sources)
    scope = error.scope if error.has_label else error.scope + _label(path, error.line)
    summary = f"assertion {scope.rpartition('.')[2]} failed{when}"
    if error.text:
        summary += f": {error.text}"
    return Failure("assertion", summary, (("in", scope), ("source", f"{path}:{error.line}")), cycle)


def _in_ps(steps: int, text: str) -> int:
    """The finest `timescale` of the design sets the step."""
    exponent = int(found[1]) if (found := _PRECISION.search(text)) else -12
    return int(steps * 10 ** (exponent + 15) // 1000)


def _unknown_beside(backend: Simulator, text: str, first: LoggedError) -> LoggedError | None:
    """An unknown also fails the assertions that read it, and at one edge those may come first."""
    error: LoggedError | None = first
    while error and error.time == first.time:
        if error.text.startswith(f"convdv: {UNKNOWN} "):
            return error
        text = text[error.position :].partition("\n")[2]
        error = backend.first_error(text)
    return None


def _label(source: Path, line: int) -> str:
    """That of the assertion which reaches into this line, after a dot."""
    if not source.is_file():
        return ""
    *before, last = source.read_text(errors="replace").split("\n")[:line]
    above = "".join(f"{it}\n" for it in before)
    found = [it for it in _LABELLED.finditer(above + last) if it.end() > len(above)]
    return f".{found[0][1]}" if len(found) == 1 else ""


def cause_of_death(backend: Simulator, status: int, log: Path, sources: Sequence[Path], when: str) -> Failure:
    if failure := logged_failure(backend, log, sources):
        return failure
    text, see_log = log.read_text(errors="replace"), ("log", str(log))
    if finish := backend.finish_call(text):
        task, file, line = finish
        where = ("source", f"{_source_named(file, sources)}:{line}")
        return Failure("crash", f"the design called {task} {when}", (where, see_log))
    if exceptions := _EXCEPTION.findall(text):
        frames = [f"{file}:{line}" for file, line in _FRAME.findall(text) if "site-packages" not in file]
        return Failure("crash", f"Python raised {exceptions[-1]}", (*(("at", last) for last in frames[-1:]), see_log))
    if status == 0 and _CUT_SHORT in text:
        return Failure("crash", f"the design ended the simulation {when}, as $finish(0) does", (see_log,))
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
    errors = [("said", line) for line in backend.complaints(text)]
    return Failure("crash", f"the simulator {how} {when}", (*errors[:2], see_log))


def _source_named(copy: str, sources: Sequence[Path]) -> Path:
    name = Path(copy).name
    return next((path for path in sources if path.name == name), Path(name))
