"""Runs Icarus's compiler, with the command that cocotb's runner gives."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import Any

from cocotb_tools import runner

from convdv.design.snapshot import Snapshot
from convdv.design.units import is_the_benchs
from convdv.tools.cache import EXECUTABLE
from convdv.tools.tether import call
from convdv.tools.toolchain import icarus

_ERROR_LINES = 12
_TIMESCALE = "convdv_timescale.sv"
# Whatever the design's files have set, the bench gets its own precision and its checks for unknowns.
_BEFORE_THE_BENCH = "`timescale 1ns/1ps\n`undef VERILATOR\n`ifndef __ICARUS__\n`define __ICARUS__ 1\n`endif\n"
_ROOTS = ("convdv_bind_waves.sv", "convdv_waves"), ("convdv_stream_news.sv", "convdv_stream_news")  # it has no `bind`


class _Commands(runner.Icarus):
    """Keeps the commands, since a build must be tethered and can be stopped."""

    def _simulator_in_path(self) -> None:
        pass

    def _build_command(self) -> list[list[str]]:
        self.waves = False  # whatever WAVES says: convdv_waves writes them
        return super()._build_command()

    def _execute(self, cmds: Sequence[list[str]], cwd: Any) -> None:
        self.commands = cmds


def compile_into(
    folder: Path, top: str, snapshot: Snapshot, parameters: Mapping[str, object], more: Sequence[str], stop: Event
) -> str | None:
    """Its first errors, if it fails. `more` are further arguments."""
    tool, log = icarus(), folder / "build.log"
    with tempfile.TemporaryDirectory(prefix="work-", dir=folder) as name, log.open("w") as output:
        snapshot.with_own_keywords().write(work := Path(name))
        (work / _TIMESCALE).write_text(_BEFORE_THE_BENCH)
        roots = [word for file, root in _ROOTS if f"src/{file}" in snapshot.contents for word in ("-s", root)]
        plan = _Commands()
        plan.build(
            sources=[runner.Verilog(str(work / it)) for it in _files(snapshot)],
            parameters=parameters,
            build_args=[*_flags(snapshot), *roots, *more],
            hdl_toplevel=top,
            build_dir=work,
            timescale=("1ns", "1ps"),
            always=True,
        )
        ((_, *arguments),) = plan.commands
        command = [str(tool.path), *(word.removeprefix(f"{work}/") for word in arguments)]
        print(shlex.join(command), file=output, flush=True)
        status = call(command, stop, cwd=work, env=tool.environment | {"TMPDIR": name}, stdout=output, stderr=output)
        said = log.read_text(errors="replace").splitlines()[1:]
        # It only warns of a parameter that the top lacks, and ends well after a value that it cannot read.
        errors = [it for it in said if re.search(r"\berror\b|warning: parameter \S+ not found|^(ERROR|FATAL)", it)]
        if status or errors:
            lines = [it for it in said if it in errors or "sorry:" in it] or said
            return snapshot.with_original_names("\n".join(f"  {line}" for line in lines[:_ERROR_LINES]))
        shutil.move(plan.sim_file, folder / EXECUTABLE)
    return None


def _files(snapshot: Snapshot) -> list[str]:
    """The design's last `timescale` would reach into the bench's files, where Icarus would round 1ps to 0."""
    files = [it for it in snapshot.arguments if it in snapshot.contents]
    first = next((at for at, it in enumerate(files) if is_the_benchs(snapshot.origins[it])), len(files))
    return [*files[:first], _TIMESCALE, *files[first:]]


def _flags(snapshot: Snapshot) -> list[str]:
    """Those of Verilator's flags that say what the design is."""
    flags = ["-Y.sv", "-grelative-include"]
    for before, word in pairwise(("", *snapshot.arguments)):
        if before == "-y" or word.startswith(("+incdir+", "-I")):
            folder = word.removeprefix("+incdir+").removeprefix("-I")
            flags += [f"-I{folder}", f"-y{folder}"]
        elif word.startswith(("+define+", "+libext+")):
            flags += [f"-{'D' if word[1] == 'd' else 'Y'}{value}" for value in word.split("+")[2:] if value]
        elif word.startswith("-D"):
            flags.append(word)
    return flags
