"""Starts programs that cannot outlive this process, however it ends, and neither can what they start."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# Leads the program's process group, and kills it when a pipe from this process closes, as it does even on SIGKILL.
# PR_SET_PDEATHSIG would follow the thread that started the program, and would miss the compilers under make.
_GUARD = ("/bin/sh", "-c", "read -r line; kill -s KILL 0")


@contextmanager
def tethered(command: Sequence[str], **options: Any) -> "Iterator[subprocess.Popen[bytes]]":
    """Start a program that runs no longer than the block. To run one to its end, use `run_tool`.

    Ctrl-C goes to this process alone, or a simulator that it ends would look like a crash.

    Args:
        command: The program and its arguments.
        options: Those of `subprocess.Popen`.
    """
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, process_group=0) as guard:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, **options)
        try:
            yield process
        finally:
            process.kill()
            process.wait()
