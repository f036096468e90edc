"""Runs a tool to its end: tethered, stoppable, and within limits."""

import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO, NamedTuple

from convdv.core.errors import SetupError

from .shared_memory import memory_limit, memory_watch
from .tether import tethered

POLL_SECONDS = 0.2
_LONGEST_RUN_SECONDS = 4 * 3600  # a constant function that never returns can hold a compiler for ever
_EXCERPT_LINES = 12


@dataclass(frozen=True)
class Limits:
    """Says when a tool is ended early, with a `LimitError`."""

    seconds: float = _LONGEST_RUN_SECONDS
    log_bytes: float = math.inf  # the largest size of the whole log, which is then cut to this size
    shares_memory: bool = False  # with the other such tools of this process; the largest gives way
    check: Callable[[], None] | None = None  # called now and then, and ends the tool by raising


class LimitError(SetupError):
    """A tool was ended at one of its limits. `cause` is the message without the tool's name."""

    def __init__(self, program: str, cause: str) -> None:
        super().__init__(program, cause)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


class Finished(NamedTuple):
    """Holds what came of running a tool."""

    status: int
    output: str  # its standard output and error together


def run_tool(
    command: Sequence[str | Path],
    folder: Path | None = None,
    *,
    environment: Mapping[str, str] | None = None,
    log: Path | None = None,
    stdout: Path | None = None,
    limits: Limits | None = None,
    stop: Event | None = None,
) -> Finished:
    """Run a program, and return its exit status and what it printed.

    Args:
        command: The program and its arguments.
        folder: Where it runs. The default is the current folder.
        environment: Its whole environment. The default is that of this process.
        log: A file to which its output is appended while it runs.
        stdout: A file that takes its standard output instead, for a tool that prints its product.
        limits: When it is ended early, with a `LimitError`. The default is after four hours.
        stop: Once this is set, the program is ended and `CancelledError` is raised.
    """
    words = [os.fspath(word) for word in command]
    limits = limits or Limits()
    with (
        log.open("a+b") if log else tempfile.TemporaryFile() as output,
        stdout.open("wb") if stdout else nullcontext(output) as product,
    ):
        start = _size(output)
        try:
            with tethered(words, cwd=folder, env=environment, stdout=product, stderr=output) as process:
                _wait(process, Path(words[0]).name, output, limits, stop or Event())
        finally:
            if _size(output) > limits.log_bytes:
                output.truncate(int(limits.log_bytes))
        output.seek(start)
        return Finished(process.returncode, output.read().decode(errors="replace"))


def excerpt(lines: Sequence[str]) -> str:
    """Return the first few lines of a tool's errors, indented for a message."""
    return "\n".join(f"  {line}" for line in lines[:_EXCERPT_LINES])


def last_lines(lines: Sequence[str]) -> Sequence[str]:
    """Return as many lines from the end as an excerpt holds."""
    return lines[-_EXCERPT_LINES:]


def _wait(process: "subprocess.Popen[bytes]", program: str, output: IO[bytes], limits: Limits, stop: Event) -> None:
    """Wait for a tool to end, and raise if it is stopped or passes a limit first."""
    deadline = time.monotonic() + limits.seconds
    with memory_watch(process.pid) as must_give_way:
        while process.returncode is None:
            if stop.is_set():
                raise CancelledError
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                raise LimitError(program, "reached the time limit")
            if limits.check:
                limits.check()
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(seconds_left, POLL_SECONDS))
            if _size(output) > limits.log_bytes:
                raise LimitError(program, f"wrote over {limits.log_bytes / 2**20:.0f} MiB of log")
            if limits.shares_memory and process.returncode is None and must_give_way():
                memory = f"the {memory_limit() / 2**30:.1f} GiB of memory that all proofs share"
                raise LimitError(program, f"went past {memory}; try fewer --workers")


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
