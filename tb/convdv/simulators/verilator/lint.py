"""Has Verilator read a design without compiling it."""

import tempfile
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.parameters import literal
from convdv.design.snapshot import Snapshot, take_snapshot
from convdv.tools.runner import Finished, excerpt, run_tool
from convdv.tools.toolchain import verilator

from .diagnostics import NEEDED_WARNINGS, check_elaboration, explained_errors, naming_flags, refusals_in
from .safeguards import safeguarded

_OPTIONS = "--lint-only --timing --timescale 1ns/1ps -Wno-fatal -Wno-lint -Wno-style"


def check_readable(design: Design) -> None:
    """Raise SetupError if Verilator cannot elaborate a design, or the design refuses that."""
    snapshot = take_snapshot(design.sources, design.flags)
    finished = _lint(design, snapshot, *NEEDED_WARNINGS)
    if finished.status:
        raise SetupError(f"Verilator could not read the design:\n{explained_errors(finished.output, snapshot)}")
    if refusals := refusals_in(finished.output, snapshot):
        raise SetupError(f"the design cannot be simulated as it is:\n{excerpt(refusals)}")


def check_design(design: Design, log: Path) -> None:
    """Hold a design that another simulator will run to the checks of a build. A `log` that exists is this design's.

    Only the diagnostics count, since the other simulator may read what Verilator cannot.
    """
    snapshot = safeguarded(take_snapshot(design.sources, (*design.flags, *naming_flags(design))))
    if not log.exists():
        log.write_text(_lint(design, snapshot, *NEEDED_WARNINGS).output)
    check_elaboration(log, snapshot)


def _lint(design: Design, snapshot: Snapshot, *last_flags: str) -> Finished:
    tool = verilator()
    command = [str(tool.path), *_OPTIONS.split(), "--top-module", design.top]
    command += [f"-G{name}={literal(name, value)}" for name, value in design.parameters.items()]
    command += [*snapshot.arguments, *last_flags]
    with tempfile.TemporaryDirectory(prefix="convdv-") as folder:
        snapshot.write(Path(folder))
        return run_tool(command, Path(folder), environment=tool.environment)
