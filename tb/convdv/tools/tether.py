"""Starts programs that cannot outlive this process, however it ends, and neither can what they start."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any

from convdv.core.errors import SetupError

POLL_SECONDS = 0.2
_COMPILER_SECONDS = 4 * 3600  # a constant function that never returns can hold a compiler for ever
# Leads the program's process group, and kills it when a pipe from this process closes, as it does even on SIGKILL.
# PR_SET_PDEATHSIG would follow the thread that started the program, and would miss the compilers under make.
_GUARD = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")


@contextmanager
def tethered(command: Sequence[str], **options: Any) -> "Iterator[subprocess.Popen[Any]]":
    """A program that runs no longer than the block. `options` are those of `Popen`.

    Ctrl-C goes to us alone, or a simulator that it ends would look like a crash.
    """
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, process_group=0) as guard:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def call(command: Sequence[str], stop: Event, seconds: float = _COMPILER_SECONDS, **options: Any) -> int:
    """A tethered program's exit status. Raises `CancelledError` once `stop` is set, and SetupError after `seconds`."""
    deadline = time.monotonic() + seconds
    with tethered(command, **options) as process:
        while not stop.is_set():
            if time.monotonic() > deadline:
                raise SetupError(f"{command[0]} did not end within {seconds:,g} s")
            with suppress(subprocess.TimeoutExpired):
                return process.wait(POLL_SECONDS)
    raise CancelledError
