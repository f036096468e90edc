"""Reads from a simulator's log what went wrong."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path

from convdv.config.channel import PRECISION_PREFIX, VERDICT_MARK
from convdv.core.clock import CLOCK_PERIOD_PS, JOB_START_PREFIX
from convdv.core.results import UNKNOWN, Failure
from convdv.simulators.interface import LoggedError, Simulator

_JOB_START = re.compile(rf"{JOB_START_PREFIX}(\d+)")
_PRECISION = re.compile(rf"{PRECISION_PREFIX}(-?\d+)")
_LABELLED_ASSERTION = re.compile(r"(\w+)\s*:\s*assert\b[^;]*")
_PYTHON_FRAME = re.compile(r'File "(.*)", line (\d+)')
_PYTHON_EXCEPTION = re.compile(r"^\s*(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)$", re.MULTILINE)
_ENDED_EARLY = "cocotb.regression.SimFailure"  # what cocotb logs if the simulation ends before its test
_MOST_COMPLAINTS = 2

# Units of time, as powers of ten of a second.
_PS_EXPONENT = -12
_FS_EXPONENT = -15
_FS_PER_PS = 1000


def last_job_start(log: Path) -> int:
    """Return the time in ps at which the log's last job started, or 0 if none has."""
    starts = _JOB_START.findall(log.read_text(errors="replace"))
    return int(starts[-1]) if starts else 0


def logged_failure(simulator: Simulator, log: Path, sources: Sequence[Path]) -> Failure | None:
    """Return the log's first error as a failure, or None if it has no error."""
    text = log.read_text(errors="replace")
    error = simulator.first_error(text)
    if not error:
        return None
    time_ps = _in_ps(error.time, text)
    starts = list(_JOB_START.finditer(text, endpos=error.position))
    cycle = (time_ps - int(starts[-1][1])) // CLOCK_PERIOD_PS if starts else None

    unknown = _unknown_at_same_time(simulator, text, error)
    if not unknown:
        return _assertion_failure(error, cycle, sources)
    is_in_a_job = bool(starts) and VERDICT_MARK not in text[starts[-1].end() : error.position]
    return _unknown_failure(unknown, cycle if is_in_a_job else None, time_ps)


def cause_of_death(simulator: Simulator, status: int, log: Path, sources: Sequence[Path], when: str) -> Failure:
    """Return why a simulator ended with this exit status. `when` ends the summary, such as `after its last job`."""
    if failure := logged_failure(simulator, log, sources):
        return failure
    text = log.read_text(errors="replace")
    see_log = ("log", str(log))

    if finish := simulator.finish_call(text):
        task, file, line = finish
        where = ("source", f"{_original_source(file, sources)}:{line}")
        return Failure("crash", f"the design called {task} {when}", (where, see_log))
    if exceptions := _PYTHON_EXCEPTION.findall(text):
        frames = [("at", f"{file}:{line}") for file, line in _PYTHON_FRAME.findall(text) if "site-packages" not in file]
        return Failure("crash", f"Python raised {exceptions[-1]}", (*frames[-1:], see_log))
    if status == 0 and _ENDED_EARLY in text:
        return Failure("crash", f"the design ended the simulation {when}, as $finish(0) does", (see_log,))
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
    complaints = [("said", line) for line in simulator.complaints(text)[:_MOST_COMPLAINTS]]
    return Failure("crash", f"the simulator {how} {when}", (*complaints, see_log))


def _assertion_failure(error: LoggedError, cycle: int | None, sources: Sequence[Path]) -> Failure:
    source = _original_source(error.file, sources)
    scope = error.scope
    if not error.has_label and (label := _assertion_label(source, error.line)):
        scope += f".{label}"
    summary = f"{error.title or 'assertion ' + scope.rpartition('.')[2]} failed"
    if cycle is not None:
        summary += f" at cycle {cycle:,}"
    if error.text:
        summary += f": {error.text}"
    return Failure("assertion", summary, (("in", scope), ("source", f"{source}:{error.line}")), cycle)


def _unknown_failure(error: LoggedError, cycle: int | None, time_ps: int) -> Failure:
    if cycle is None:
        when = f"at cycle {time_ps // CLOCK_PERIOD_PS:,} of the simulation, before the job's start"
    else:
        when = f"at cycle {cycle:,}"
    port = error.scope.partition(".u_unknowns")[0]
    return Failure(UNKNOWN, f"{error.text.removeprefix('convdv: ')} {when}", (("in", port),), cycle)


def _in_ps(steps: int, log_text: str) -> int:
    """Convert a time from the simulator's steps, which the design's finest `timescale` sets."""
    precision = _PRECISION.search(log_text)
    step_exponent = int(precision[1]) if precision else _PS_EXPONENT
    return int(steps * 10 ** (step_exponent - _FS_EXPONENT) // _FS_PER_PS)


def _unknown_at_same_time(simulator: Simulator, text: str, first: LoggedError) -> LoggedError | None:
    """Return the report of an X or Z at the first error's time. The assertions that read it may be logged before."""
    error: LoggedError | None = first
    while error and error.time == first.time:
        if error.text.startswith(f"convdv: {UNKNOWN} "):
            return error
        text = text[error.position :].partition("\n")[2]
        error = simulator.first_error(text)
    return None


def _assertion_label(source: Path, line: int) -> str | None:
    """Return the label of the assertion that reaches into this line, if there is just one."""
    if not source.is_file():
        return None
    lines = source.read_text(errors="replace").split("\n")[:line]
    text = "\n".join(lines)
    line_start = len(text) - len(lines[-1])
    labels = [found[1] for found in _LABELLED_ASSERTION.finditer(text) if found.end() > line_start]
    return labels[0] if len(labels) == 1 else None


def _original_source(compiled_copy: str, sources: Sequence[Path]) -> Path:
    name = Path(compiled_copy).name
    return next((path for path in sources if path.name == name), Path(name))
