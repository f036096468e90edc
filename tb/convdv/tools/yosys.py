"""Runs Yosys, and the solver ABC that comes with it."""

from pathlib import Path
from threading import Event

from convdv.core.errors import SetupError

from .runner import Finished, Limits, run_tool
from .toolchain import yosys


def run_yosys(script: str, folder: Path) -> str:
    """Run Yosys's commands in a folder and return what it printed, or raise SetupError if it fails."""
    tool = yosys()
    finished = run_tool([tool.path, "-q", "-p", script], folder, environment=tool.environment)
    if finished.status:
        raise SetupError(f"Yosys failed:\n{finished.output}")
    return finished.output


def run_abc(script: str, folder: Path, limits: Limits, log: Path | None = None, stop: Event | None = None) -> Finished:
    """Run ABC's commands in a folder. The other arguments and the result are those of `run_tool`."""
    tool = yosys()
    program = tool.path.with_name("yosys-abc")
    if not program.exists():
        raise SetupError(f"proofs need ABC, and there is no {program}; take that Yosys off PATH")
    command: list[str | Path] = [program, "-s", "-c", script]
    return run_tool(command, folder, environment=tool.environment, log=log, limits=limits, stop=stop)
