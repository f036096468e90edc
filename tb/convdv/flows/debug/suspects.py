"""Names the lines of the RTL that are likely at fault, and writes a confirmed repair as a patch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.design.source_map import SourceMap, map_sources
from convdv.design.sources import design_of, language_of
from convdv.design.syntax import SourceFile

from .neighbours import Evidence
from .repair.candidates import Hints
from .repair.edit import Edit
from .repair.search import search_repairs
from .report import Excerpt, Line

PATCH_FILE = "fix.patch"

_LINES_AROUND = 4
_MOST_SHOWN = 3


class Suspect(NamedTuple):
    """Names a line of the user's RTL.

    Attributes:
        file: The file.
        line: The line's number, from 1.
        reason: Why it is suspected.
        patch: A repair that has been confirmed, if there is one.
    """

    file: SourceFile
    line: int
    reason: str
    patch: bytes | None = None

    @property
    def place(self) -> str:
        return place_of(self.file, self.line)

    def excerpt(self) -> Excerpt:
        """Return the lines around it, for the report."""
        lines = self.file.lines()
        numbers = range(max(1, self.line - _LINES_AROUND), min(len(lines), self.line + _LINES_AROUND) + 1)
        return Excerpt(f"{self.place}: {self.reason}", {number: lines[number - 1] for number in numbers}, self.line)


class Suspects(NamedTuple):
    """Holds the suspects, the likeliest first, and the signals on the first one's line."""

    found: Sequence[Suspect] = ()
    lines: Sequence[Line] = ()
    signals: Sequence[str] = ()  # by their whole paths


def place_of(file: SourceFile, line: int) -> str:
    """Return a line's place as editors read it. A file below the current folder has its path from there."""
    return f"{shown_path(file)}:{line}"


def shown_path(file: SourceFile) -> Path:
    path = Path(os.path.normpath(file.path.absolute()))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def find_suspects(evidence: Evidence, hints: Hints, seconds: float | None, folder: Path) -> Suspects:
    """Search for a repair for so many seconds, or for a fixed amount of work. A patch goes into `folder`."""
    sim_config = evidence.smallest.trial.sim_config
    if language_of(sim_config) != "verilog":
        return Suspects(lines=[("note", "a design with VHDL is not searched for a repair")])
    if sim_config.is_on_icarus:
        return Suspects(lines=[("note", "`convdv debug --sim verilator` searches for a repair")])
    try:
        design = design_of(sim_config)
        source_map = map_sources(design)
        repairs = search_repairs(evidence, design, source_map, hints, seconds)
    except Exception as error:  # it reads HDL of any style, and the failure's report must be written all the same
        return Suspects(lines=[("note", f"the search for a repair gave up: {type(error).__name__}: {error}")])

    if fix := repairs.fix:
        passes = f"passes this job and {repairs.other_jobs} others"
        patch = fix.patch()
        found = [Suspect(fix.file, fix.line, f"`{fix.new_line}` {passes}", patch)]
        (folder / PATCH_FILE).write_bytes(patch)
        lines = [_suspect_line(found[0]), ("fix", fix.new_line), ("", f"{passes}: {folder / PATCH_FILE}")]
    else:
        found = [_unconfirmed(edit) for edit in repairs.partial]
        lines = [("note", repairs.note)]
        for suspect in found[:_MOST_SHOWN]:
            lines += [_suspect_line(suspect), ("", suspect.reason)]
    return Suspects(found, lines, _signals_of(found, source_map))


def _unconfirmed(edit: Edit) -> Suspect:
    return Suspect(edit.file, edit.line, f"`{edit.new_line}` mends this job, but not all others")


def _suspect_line(suspect: Suspect) -> Line:
    return "suspect", f"{suspect.place}  {suspect.file.lines()[suspect.line - 1].strip()}"


def _signals_of(suspects: Sequence[Suspect], source_map: SourceMap) -> list[str]:
    return list(source_map.signals_on(suspects[0].file.path, suspects[0].line)) if suspects else []
