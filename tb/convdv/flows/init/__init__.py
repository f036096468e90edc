"""Writes a first adapter from a top module's ports, and a workflow that runs its regression."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.cells import with_cells
from convdv.design.description import Design
from convdv.design.file_lists import files_of, flags_of, read_entries

from .adapter import Build, adapter_text, first_test
from .ports import read_module
from .recognise import recognise
from .report import findings
from .workflow import write_workflow

__all__ = ["InitRequest", "WrittenAdapter", "write_adapter", "write_workflow"]


class InitRequest(NamedTuple):
    """The design for which an adapter is wanted."""

    top: str
    files: Sequence[Path]
    parameters: Mapping[str, int | str]
    defines: Sequence[str]  # as NAME or NAME=VALUE
    includes: Sequence[Path]
    clock: str | None  # the main clock, if the user has named it
    list_root: Path | None = None  # where the paths in its lists start, if not in each list's folder
    cells: Sequence[str] = ()  # vendors, or folders of their models


class WrittenAdapter(NamedTuple):
    """What was learnt while the adapter was written."""

    findings: list[tuple[str, str]]  # a label and a text for each thing that was found
    first_test: str
    design: Design  # without the vendors' cells


def write_adapter(request: InitRequest, adapter: Path) -> WrittenAdapter:
    """Write the adapter's file. Raise SetupError if it exists, or if the design cannot be read."""
    current = Path.cwd()
    entries = read_entries(_flags(request, current), request.files, current, "convdv init", request.list_root)
    flags = tuple(flags_of(entries))
    design = Design(request.top, files_of(entries), (), request.parameters, flags, has_harness=False)
    top = read_module(with_cells(design, request.cells, current) if request.cells else design)
    module = top.module
    found = recognise(module.ports, top.uses, request.clock)
    if not found.clocks:
        inputs = ", ".join(port.name for port in module.ports if port.direction == "input" and port.width == 1)
        raise SetupError(
            f"no clock of {request.top} was found; name it with --clock. Its inputs of one bit: {inputs or 'none'}"
        )
    if os.path.lexists(adapter):
        raise SetupError(f"{adapter} exists already, so nothing was written; choose another folder with --out")

    sources = [_relative(file, adapter.parent) for file in request.files]
    list_root = os.path.relpath(request.list_root.resolve(), adapter.parent.resolve()) if request.list_root else None
    cells = [_relative(Path(entry), adapter.parent) if Path(entry).exists() else entry for entry in request.cells]
    build = Build(sources, _flags(request, adapter.parent), request.parameters, list_root, cells)
    text = adapter_text(top, found, build)
    adapter.parent.mkdir(parents=True, exist_ok=True)
    with adapter.open("x", encoding="utf-8") as file:
        file.write(text)
    return WrittenAdapter(list(findings(module, found)), first_test(module)[0], design)


def _flags(request: InitRequest, start: Path) -> list[str]:
    """Return the macros and the include folders as flags, with paths from the folder `start`."""
    defines = [f"-D{define}" for define in request.defines]
    return defines + [f"+incdir+{_relative(folder, start)}" for folder in request.includes]


def _relative(path: Path, start: Path) -> str:
    return os.path.relpath(path.parent.resolve() / path.name, start.resolve())
