"""Has GHDL analyse an entity with the link to the bench around it, and caches that by what went into it."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.cells import VHDL_ADVICE
from convdv.design.file_kinds import read_source
from convdv.design.slang import write_files
from convdv.design.snapshot import take_snapshot
from convdv.design.vhdl_syntax import ENCODING
from convdv.tools.cache import entry_for, fill_once
from convdv.tools.runner import excerpt, run_tool

from .defaults import files_to_analyse_last
from .libraries import Libraries
from .tops import LINKED_TOP, MEASURING_TOP, Tops
from .unused import used_code

_LINK_PACKAGE = Path(__file__).with_name("convdv_link.vhd")
_STANDARDS = ("08", "93c")  # in the order in which they are tried
_LENIENCE = ("-fsynopsys", "-frelaxed", "-fexplicit")  # what the vendors' tools accept
# An assertion of severity `error` would only be printed. Without a limit, a large memory would be refused.
_RUN_OPTIONS = ("--unbuffered", "--assert-level=error", "--max-stack-alloc=0")
_COMMAND_FILE = "command.txt"  # convdv_vhdl.cpp reads it
_WIDTHS_FILE = "widths.txt"
_GHDL_FILE = "ghdl.txt"
_LOST_UNIT = re.compile(r"is not bound|not found in library|cannot find resource library")


class Analysed(NamedTuple):
    """Names an entity's folder in the cache's section `vhdl`, and holds the width of each of its wires."""

    folder_name: str  # it is the same on every machine
    widths: list[int]


class _Refused(Exception):
    """Holds what GHDL printed."""


def ghdl() -> Path:
    """Return GHDL's program, or raise SetupError."""
    program = shutil.which("ghdl")
    if not program:
        raise SetupError(
            "VHDL needs GHDL 2.0 or newer on PATH. Install it with `apt install ghdl`, `dnf install ghdl`,"
            " or from https://github.com/ghdl/ghdl/releases"
        )
    return Path(program).absolute()


def analysed(name: str, tops: Tops, libraries: Libraries) -> Analysed:
    """Prepare the entity of that name for simulation. Its files may come in any order."""
    program = ghdl()
    snapshot = take_snapshot([*(file for files in libraries.files.values() for file in files), _LINK_PACKAGE], ())
    copies = {origin: copy for copy, origin in snapshot.origins.items()}
    members = {library: [copies[file] for file in files] for library, files in libraries.files.items()}
    members[libraries.own].append(copies[_LINK_PACKAGE])
    recipe = [read_source(file) for file in sorted(Path(__file__).parent.glob("*.py"))]
    folder = entry_for("vhdl", repr((name, snapshot.digest, members, libraries.own, tops.measuring(), recipe)))
    # The folder's name goes into the design's digest, so it must not depend on where GHDL or the cache lies.
    machine = f"{program} {program.stat().st_mtime_ns} {folder}"

    def fill() -> None:
        used = used_code(f"{name} {_LINK_PACKAGE.stem} {tops.measuring()}", snapshot.contents)
        write_files({**snapshot.contents, **used}, folder)
        needed = {library: [file for file in files if file in used] for library, files in members.items()}
        last = {library: files_to_analyse_last(files, used) for library, files in needed.items()}
        complaints = []
        for standard in _STANDARDS:
            try:
                _Analysis(program, folder, standard, libraries.own).run(needed, last, tops)
            except _Refused as refusal:
                complaints.append(snapshot.with_original_names(str(refusal).replace(f"{folder}/", "")))
            else:
                (folder / _GHDL_FILE).write_text(machine)
                return
        raise SetupError(f"GHDL could not read {name}:\n{_explained(complaints)}")

    fill_once(folder, fill, is_stale=lambda: (folder / _GHDL_FILE).read_text() != machine)
    return Analysed(folder.name, [int(word) for word in (folder / _WIDTHS_FILE).read_text().split()])


class _Analysis:
    """Runs GHDL under one standard of VHDL, in a folder that has the sources."""

    def __init__(self, program: Path, folder: Path, standard: str, library: str) -> None:
        self._program = str(program)
        self._folder = folder
        self._library = library
        self._options = [f"--std={standard}", *_LENIENCE, f"--workdir={folder}", f"-P{folder}"]

    def run(self, members: Mapping[str, Sequence[str]], last: Mapping[str, Sequence[str]], tops: Tops) -> None:
        """Write the widths of the wires and the command that simulates, or raise _Refused."""
        for library, files in members.items():
            self._import(library, files)
        printed = self._checked(self._made(MEASURING_TOP, tops.measuring()))
        widths = re.findall(r"\x01(\d+)", printed)
        (self._folder / _WIDTHS_FILE).write_text(" ".join(widths))
        linked = tops.linked([int(width) for width in widths])
        command = self._made(LINKED_TOP, linked)
        late_files = [(library, file) for library, files in last.items() for file in files]
        for _ in late_files:  # a new default may bring in code that upsets the default of another entity
            for library, file in late_files:
                self._checked([self._program, "-a", *self._options, f"--work={library}", str(self._folder / file)])
            command = self._made(LINKED_TOP, linked)
        (self._folder / _COMMAND_FILE).write_text("".join(f"{word}\n" for word in command))

    def _import(self, library: str, files: Sequence[str]) -> None:
        if files:
            paths = [str(self._folder / file) for file in files]
            self._checked([self._program, "-i", *self._options, f"--work={library}", *paths])

    def _made(self, top: str, text: str) -> list[str]:
        """Analyse a top entity and all that it needs, and return the command that runs it."""
        (self._folder / f"{top}.vhd").write_text(text, encoding=ENCODING)
        self._import(self._library, [f"{top}.vhd"])
        arguments = [*self._options, f"--work={self._library}", top]
        # The outputs of a component without an entity would merely be unknown.
        self._checked([self._program, "-m", "-Werror=binding", *arguments])
        executable = self._folder / top  # GHDL's mcode back end makes none
        return [*([str(executable)] if executable.exists() else [self._program, "-r", *arguments]), *_RUN_OPTIONS]

    def _checked(self, command: Sequence[str]) -> str:
        finished = run_tool(command, self._folder)
        if finished.status:
            raise _Refused(finished.output)
        return finished.output


def _explained(complaints: Sequence[str]) -> str:
    """Return GHDL's errors under each standard, without its warnings, and with any advice."""
    errors = [re.sub(r"(?m)^.*:(note|warning):.*\n(.*\n\s*\^\n)?", "", complaint).strip() for complaint in complaints]
    text = excerpt(errors[0].splitlines())
    if errors[1] != errors[0]:
        text += f"\nThat is as VHDL-2008. As VHDL-93:\n{excerpt(errors[1].splitlines())}"
    return f"{text}\n{VHDL_ADVICE}" if _LOST_UNIT.search(text) else text
