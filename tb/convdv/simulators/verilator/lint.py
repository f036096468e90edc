"""Holds a design that another simulator will run to the checks of a Verilator build."""

import subprocess
import tempfile
from pathlib import Path

from convdv.design.description import Design
from convdv.design.snapshot import take_snapshot
from convdv.tools.tether import tethered
from convdv.tools.toolchain import verilator

from .diagnostics import NEEDED_WARNINGS, check_elaboration, naming_flags
from .ports import reading_arguments
from .safeguards import safeguarded


def check_design(design: Design, log: Path) -> None:
    """Only the diagnostics count, since the other simulator may read what Verilator cannot."""
    snapshot = safeguarded(take_snapshot(design.sources, (*design.flags, *naming_flags(design))))
    if not log.exists():
        tool = verilator()
        command = [str(tool.path), "--lint-only", *reading_arguments(design, snapshot), *NEEDED_WARNINGS]
        with tempfile.TemporaryDirectory(prefix="convdv-") as folder, log.open("w") as output:
            snapshot.write(Path(folder))
            with tethered(
                command, cwd=folder, env=tool.environment, stdout=output, stderr=subprocess.STDOUT
            ) as process:
                process.wait()
    check_elaboration(log, snapshot)
