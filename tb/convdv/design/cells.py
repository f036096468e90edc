"""Brings in simulation models of the vendors' cells that a design instantiates."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from convdv.core.errors import SetupError, suggest
from convdv.tools.cache import generated_file
from convdv.tools.toolchain import yosys

from .description import Design
from .file_kinds import is_verilog, read_source
from .outline import nodes_of, read_outline
from .slang import VERILATOR_MACROS, cached
from .snapshot import take_snapshot

if TYPE_CHECKING:
    from pyslang.syntax import ModuleDeclarationSyntax, SyntaxNode

# Yosys's files, with the models before the black boxes. The first file that has a cell is taken.
_YOSYS_FILES = {
    "xilinx": "xilinx/cells_sim.v xilinx/cells_xtra.v",
    "intel": "intel_alm/common/*_sim.v intel_alm/*/cells_sim.v intel/*/cells_sim.v intel*/common/*_bb.v",
    "lattice": "ice40/cells_sim.v lattice/cells_sim_ecp5.v lattice/cells_sim_*.v lattice/*.vh lattice/cells_bb_*.v",
}
_WAYS_OUT = "name a folder with the vendor's own models in `cells`, or add a model or a stand-in to `sources`"
VERILOG_ADVICE = (
    "If it is yours, add its file. If it is a vendor's cell, give the adapter `cells` (or `convdv init` --cells), one"
    f" of {', '.join(map(repr, _YOSYS_FILES))}, for the models that Yosys has; or {_WAYS_OUT}. For an IP block, have"
    " the vendor's tool write its simulation model."
)
VHDL_ADVICE = (
    "Add the missing unit's VHDL to `sources`, or to its library in `vhdl_libraries`. A vendor's cell needs the"
    " vendor's VHDL model or a stand-in of your own, since VHDL cannot instantiate Verilog."
)
_MODULE = re.compile(rb"^\s*(?:\(\*.*?\*\)\s*)?module\s+(\w+)", re.MULTILINE)
_TIMESCALE = re.compile(rb"^\s*`timescale[^\n/]*/\s*\d+\s*\w+", re.MULTILINE)
_USUAL_TIMESCALE = "`timescale 1ns/1ps"
_CONNECTED_PORT = re.compile(rb"\.\s*(\w+)\s*(?:\(\s*[^\s)]|[,)])")


class _Model(NamedTuple):
    """Holds a cell's module, with its macros expanded."""

    text: str
    outputs: list[str]
    undriven: list[str]  # those of the outputs that nothing in it mentions
    cells: list[str]  # the modules that it instantiates


def with_cells(design: Design, declared: Sequence[str | Path], start: Path) -> Design:
    """Return the design with a model of each cell that it lacks and that is found.

    Args:
        design: The user's design.
        declared: The adapter's `cells`: names of vendors, and folders or files of models.
        start: Where their paths start.
    """
    files_by_cell: dict[str, Path] = {}
    for file in (file for entry in declared for file in _files_of(entry, start)):
        for name in _MODULE.findall(read_source(file)):
            files_by_cell.setdefault(name.decode(), file)

    missing = _missing_cells(design)
    waiting = list(missing)
    models = []
    for name in waiting:  # it grows by the cells that the models need
        origin = files_by_cell.get(name)
        if origin and (model := cached(_read_model, origin, read_source(origin), name)):
            waiting += [cell for cell in model.cells if cell not in waiting]
            models.append(_model_file(name, model, missing.get(name, ()), origin))
    return design._replace(sources=(*design.sources, *models))


def _files_of(entry: str | Path, start: Path) -> Iterator[Path]:
    if patterns := _YOSYS_FILES.get(str(entry).lower()):
        share = yosys().path.resolve().parents[1] / "share/yosys"
        for pattern in patterns.split():
            yield from sorted(share.glob(pattern))
    elif (start / entry).is_dir():
        yield from sorted(file for file in (start / entry).rglob("*") if file.suffix in (".v", ".sv"))
    elif (start / entry).is_file():
        yield start / entry
    else:
        raise SetupError(f"cells: '{entry}' is no folder, file or vendor{suggest(str(entry), _YOSYS_FILES)}")


def _missing_cells(design: Design) -> dict[str, set[str] | None]:
    """Return the modules that are instantiated and not defined, with their connected ports. None stands for all."""
    snapshot = take_snapshot([file for file in design.sources if is_verilog(file.name)], design.flags)
    items = read_outline(snapshot.for_slang(VERILATOR_MACROS)).items
    defined = {item.name for item in items}
    missing: dict[str, set[str] | None] = {}
    for statement in (statement for item in items for statement in item.instantiations):
        if statement.module not in defined:
            text = snapshot.contents.get(statement.span.file, b"")[statement.span.start : statement.span.end]
            ports = {name.decode() for name in _CONNECTED_PORT.findall(text)} - statement.parameters.keys()
            earlier = missing.get(statement.module, set())
            missing[statement.module] = earlier | ports if ports and earlier is not None and b".*" not in text else None
    return missing


def _model_file(name: str, model: _Model, connected: Collection[str] | None, origin: Path) -> Path:
    """Write a model. One that lacks an output in use refuses to be elaborated, and so harms no unused branch."""
    lacking = [port for port in model.undriven if connected is None or port in connected]
    text = model.text
    if model.undriven == model.outputs and model.outputs:
        fault = f"{origin.name} has only an empty shell of the cell {name}"
    else:
        fault = f"the model of {name} in {origin.name} never drives {', '.join(lacking)}" if lacking else ""
    if fault:
        body, end, label = text.rpartition("endmodule")
        text = f'{body}if (1) $error("{fault}; {_WAYS_OUT}");\n{end}{label}'
    own_timescale = _TIMESCALE.search(read_source(origin))
    timescale = own_timescale[0].decode().strip() if own_timescale else _USUAL_TIMESCALE
    lines = [timescale, "`default_nettype wire", "// verilator coverage_off", text, _USUAL_TIMESCALE, ""]
    return generated_file(f"{name}.cell.sv", "\n".join(lines).encode())


def _read_model(file: Path, contents: bytes, name: str) -> _Model | None:
    """Read a module from a file. Its `contents` are given only so that an edit changes the cache's key."""
    from pyslang import SourceManager
    from pyslang.syntax import SyntaxKind, SyntaxTree

    tree = SyntaxTree.fromFile(str(file), SourceManager())
    modules = nodes_of(tree.root, SyntaxKind.ModuleDeclaration)
    if not (module := next((found for found in modules if found.header.name.valueText == name), None)):
        return None
    cells = [found.type.valueText for found in nodes_of(module, SyntaxKind.HierarchyInstantiation)]
    outputs = list(_outputs_of(module))
    mentioned = _mentioned_in(module)
    return _Model(str(module), outputs, [port for port in outputs if port not in mentioned], cells)


def _outputs_of(module: "ModuleDeclarationSyntax") -> Iterator[str]:
    from pyslang.syntax import SyntaxKind

    direction = ""
    for port in nodes_of(module, SyntaxKind.ImplicitAnsiPort, SyntaxKind.PortDeclaration):
        direction = getattr(getattr(port.header, "direction", None), "valueText", "") or direction
        if direction == "output":
            yield from (declarator.name.valueText for declarator in nodes_of(port, SyntaxKind.Declarator))


def _mentioned_in(module: "ModuleDeclarationSyntax") -> set[str]:
    """Return the names in a module's logic. Its declarations of ports and its timing drive nothing."""
    from pyslang.syntax import SyntaxKind

    def names_in(node: "SyntaxNode") -> list[str]:
        uses = nodes_of(node, SyntaxKind.IdentifierName, SyntaxKind.IdentifierSelectName)
        return [use.identifier.valueText for use in uses]

    in_timing = Counter(name for block in nodes_of(module, SyntaxKind.SpecifyBlock) for name in names_in(block))
    everywhere = Counter(name for member in module.members for name in names_in(member))
    nets = [
        net for line in nodes_of(module, SyntaxKind.NetDeclaration) for net in nodes_of(line, SyntaxKind.Declarator)
    ]
    return {*(everywhere - in_timing), *(net.name.valueText for net in nets if net.initializer)}
