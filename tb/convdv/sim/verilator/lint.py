"""Holds a design that another simulator will run to the checks of a Verilator build."""

import subprocess
import tempfile
from pathlib import Path

from ..design.snapshot import take_snapshot
from ..interface import Design
from ..tools.tether import tethered
from ..tools.toolchain import verilator
from .diagnostics import WIRING_WARNINGS, check_elaboration
from .ports import reading_arguments


def check_design(design: Design, log: Path) -> None:
    """Only the diagnostics count, since the other simulator may read what Verilator cannot."""
    snapshot = take_snapshot(design.sources, (*design.flags, f"-DCONVDV_TOP={design.top}"))
    if not log.exists():
        tool = verilator()
        command = [str(tool.path), "--lint-only", *reading_arguments(design, snapshot), *WIRING_WARNINGS]
        with tempfile.TemporaryDirectory(prefix="convdv-") as folder, log.open("w") as output:
            snapshot.write(Path(folder))
            with tethered(
                command, cwd=folder, env=tool.environment, stdout=output, stderr=subprocess.STDOUT
            ) as process:
                process.wait()
    check_elaboration(log, snapshot)
