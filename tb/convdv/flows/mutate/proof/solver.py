"""Asks ABC, which comes with Yosys. Whatever it has not decided in time counts as possible."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.tools.runner import LimitError, Limits
from convdv.tools.yosys import run_abc

from .aig import FALSE, Aig

_CONFLICTS = 20_000
_MOST_LOG_BYTES = 1 << 20


class _Answer(NamedTuple):
    """Holds what ABC printed, and the literals of the outputs of the circuit that it wrote."""

    printed: str = ""
    outputs: Sequence[int] = ()


def may_be_true(aig: Aig, literals: Sequence[int], deadline: float) -> list[bool]:
    """Return, for each literal, whether some values of the variables may make it true."""
    answer = _ask(aig.aiger(literals), f"&r in.aig; &fraig -x -C {_CONFLICTS}; &w out.aig", deadline)
    if len(answer.outputs) != len(literals):
        return [True for _ in literals]
    return [literal != FALSE for literal in answer.outputs]


def is_never_true(aig: Aig, literal: int, latches: Mapping[int, int], deadline: float) -> bool:
    """Return whether a literal is proved false in every cycle, by signal correspondence or else by PDR."""
    script = "read_aiger in.aig; scleanup; scorr -C 200; write_aiger out.aig; pdr -q"
    answer = _ask(aig.aiger([literal], latches), script, deadline)
    return "Property proved" in answer.printed or answer.outputs == [FALSE]


def _ask(problem: bytes, script: str, deadline: float) -> _Answer:
    """Run a script that reads in.aig and may write out.aig. The answer is empty if ABC does not end well."""
    with tempfile.TemporaryDirectory(prefix="convdv-") as name:
        folder = Path(name)
        (folder / "in.aig").write_bytes(problem)
        try:
            finished = run_abc(script, folder, Limits(deadline - time.monotonic(), _MOST_LOG_BYTES, shares_memory=True))
        except LimitError:
            return _Answer()
        if finished.status:
            return _Answer()
        written = folder / "out.aig"
        return _Answer(finished.output, _outputs(written.read_bytes() if written.exists() else b""))


def _outputs(aiger: bytes) -> list[int]:
    """Return the literals of an AIGER file's outputs. A design with latches may list them as bad states."""
    if not aiger:
        return []
    header, *lines = aiger.split(b"\n")
    _format, _variables, _inputs, latches, outputs, _gates, *optional = header.split()
    bad_states = int(optional[0]) if optional else 0
    after_latches = lines[int(latches) :]
    return [int(line) for line in after_latches[: int(outputs) + bad_states]]
