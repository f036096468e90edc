"""Runs Icarus's compiler, with the command that cocotb's runner gives."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event

from cocotb_tools import runner

from convdv.design.file_kinds import is_the_benchs
from convdv.design.flags import library_suffixes, macro_flags, search_folder_flags
from convdv.design.snapshot import Snapshot
from convdv.simulators.interface import BUILD_LOG, EXECUTABLE
from convdv.tools.runner import excerpt, run_tool
from convdv.tools.toolchain import icarus

# Icarus only warns of a parameter that the top lacks, and ends well after a value that it cannot read.
_ERROR = re.compile(r"\berror\b|warning: parameter \S+ not found|^(ERROR|FATAL)")
# Whatever the design's files have set, the bench gets its checks for unknowns and its own precision.
# With the design's last `timescale`, Icarus might round 1ps to 0.
_BENCH_PRELUDE = "`timescale 1ns/1ps\n`undef VERILATOR\n`ifndef __ICARUS__\n`define __ICARUS__ 1\n`endif\n"
_PRELUDE_FILE = "convdv_timescale.sv"
# Icarus has no `bind`, so each of these modules is a further top module in a build that has its file.
_ROOTS = {"convdv_waves": "convdv_bind_waves.sv", "convdv_stream_news": "convdv_stream_news.sv"}


class _Commands(runner.Icarus):
    """Keeps the commands, since a build must be tethered and can be stopped."""

    def _simulator_in_path(self) -> None:
        pass

    def _build_command(self) -> list[list[str]]:
        self.waves = False  # whatever WAVES says: convdv_waves writes them
        return super()._build_command()

    def _execute(self, cmds: Sequence[list[str]], cwd: object) -> None:
        self.commands = cmds


def compile_into(
    folder: Path, top: str, snapshot: Snapshot, parameters: Mapping[str, object], arguments: Sequence[str], stop: Event
) -> str | None:
    """Leave the executable and its log in a folder and return None, or else return the compiler's first errors."""
    tool = icarus()
    log = folder / BUILD_LOG
    with tempfile.TemporaryDirectory(prefix="work-", dir=folder) as name:
        work = Path(name)
        snapshot.with_own_keywords().write(work)
        (work / _PRELUDE_FILE).write_text(_BENCH_PRELUDE)
        roots = [word for root, file in _ROOTS.items() if f"src/{file}" in snapshot.contents for word in ("-s", root)]
        plan = _Commands()
        plan.build(
            sources=[runner.Verilog(str(work / file)) for file in _files(snapshot)],
            parameters=parameters,
            build_args=[*_flags(snapshot), *roots, *arguments],
            hdl_toplevel=top,
            build_dir=work,
            timescale=("1ns", "1ps"),
            always=True,
        )
        (planned,) = plan.commands
        command = [str(tool.path), *(word.removeprefix(f"{work}/") for word in planned[1:])]
        log.write_text(f"{shlex.join(command)}\n")
        finished = run_tool(command, work, environment=tool.environment | {"TMPDIR": name}, log=log, stop=stop)
        lines = finished.output.splitlines()
        if finished.status or any(map(_ERROR.search, lines)):
            errors = [line for line in lines if _ERROR.search(line) or "sorry:" in line]
            return snapshot.with_original_names(excerpt(errors or lines or [f"status {finished.status}"]))
        shutil.move(plan.sim_file, folder / EXECUTABLE)
    return None


def _files(snapshot: Snapshot) -> list[str]:
    """Return the files to compile, with the prelude before the first of the bench's."""
    files = [word for word in snapshot.arguments if word in snapshot.contents]
    first = next((index for index, file in enumerate(files) if is_the_benchs(snapshot.origins[file])), len(files))
    return [*files[:first], _PRELUDE_FILE, *files[first:]]


def _flags(snapshot: Snapshot) -> list[str]:
    """Return the macros and the folders among Verilator's flags, as Icarus takes them."""
    flags = ["-Y.sv", "-grelative-include"]
    for folder in search_folder_flags(snapshot.arguments):
        flags += [f"-I{folder}", f"-y{folder}"]
    flags += [f"-Y{suffix}" for suffix in library_suffixes(snapshot.arguments)]
    return flags + [flag for flag in macro_flags(snapshot.arguments) if flag.startswith("-D")]
