"""Asks ABC, which comes with Yosys. Whatever it has not decided in time counts as possible."""

import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.tools.solver_memory import memory_watch
from convdv.tools.tether import POLL_SECONDS, tethered
from convdv.tools.toolchain import Tool

from .aig import FALSE, Aig

_CONFLICTS = 20_000
_MOST_LOG_BYTES = 1 << 20


def may_be_true(yosys: Tool, aig: Aig, literals: Sequence[int], deadline: float) -> list[bool]:
    """For some values of the variables."""
    script = f"&r in.aig; &fraig -x -C {_CONFLICTS}; &w out.aig"
    found = _outputs(_abc(yosys, aig.aiger(literals), script, deadline)[1])
    return [literal != FALSE for literal in found] if len(found) == len(literals) else [True] * len(literals)


def is_never_true(yosys: Tool, aig: Aig, literal: int, latches: Mapping[int, int], deadline: float) -> bool:
    """In any cycle. Signal correspondence comes first, and then property-directed reachability."""
    script = "read_aiger in.aig; scleanup; scorr -C 200; write_aiger out.aig; pdr -q"
    said, reduced = _abc(yosys, aig.aiger([literal], latches), script, deadline)
    return "Property proved" in said or _outputs(reduced) == [FALSE]


def _outputs(aiger: bytes) -> list[int]:
    """Their literals. A design with latches may list them as bad states."""
    if not aiger:
        return []
    header, *lines = aiger.split(b"\n")
    latches, outputs, _, bad = map(int, [*header.split(), b"0"][3:7])
    return [int(line) for line in lines[latches : latches + outputs + bad]]


def _abc(yosys: Tool, problem: bytes, script: str, deadline: float) -> tuple[str, bytes]:
    """What it said, and what it wrote."""
    if not (program := yosys.path.with_name("yosys-abc")).exists():
        raise SetupError(f"there is no {program}; take that Yosys off PATH, or give --proof-seconds 0")
    with tempfile.TemporaryDirectory(prefix="convdv-") as name, (log := Path(name, "abc.log")).open("wb") as said:
        Path(name, "in.aig").write_bytes(problem)
        options = {"cwd": name, "env": yosys.environment, "stdout": said, "stderr": subprocess.STDOUT}
        with tethered([str(program), "-s", "-q", script], **options) as process, memory_watch(process.pid) as too_large:
            while process.returncode is None and (left := deadline - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(left, POLL_SECONDS))
                if log.stat().st_size > _MOST_LOG_BYTES or too_large():
                    break
        if process.returncode:
            return "", b""
        written = Path(name, "out.aig")
        return log.read_text(errors="replace"), written.read_bytes() if written.exists() else b""
