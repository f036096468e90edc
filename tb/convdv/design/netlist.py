"""Synthesises the device with Yosys, and puts a netlist in its place: for four states, and for mutants."""

import itertools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.core.modules import ModulePort
from convdv.tools.cache import entry_for, fill_once, generated_file
from convdv.tools.runner import excerpt
from convdv.tools.toolchain import yosys
from convdv.tools.yosys import run_yosys

from .data_files import absolute_data_files, data_files
from .description import Design, Instance
from .elaboration import read_instance
from .file_kinds import is_hdl, is_the_benchs, is_verilog, read_source
from .outline import read_outline
from .parameters import literal
from .slang import ICARUS_MACROS, SLANG_OPTIONS, VERILATOR_MACROS, command_file, slang_arguments
from .snapshot import Snapshot, take_snapshot
from .units import needed_around, without_wrappers

log = logging.getLogger("convdv")

NETLIST_MODULE = "convdv_netlist"
READ = "read_slang --ignore-assertions --ignore-timing --unroll-limit 1000000 -f slang.f"
# Keeps words and memories, which simulate much faster than gates. Without -keepdc, X is optimised away.
# Without dffunmap, a register's enable would be an `if`, which takes X for false.
_KEEP_UNKNOWNS = (
    "proc; opt_clean; opt -keepdc; wreduce -keepdc; opt_clean -purge; memory_collect; "
    "dffunmap; rename -hide w:*; opt_clean -purge; bwmuxmap; splitnets -driver; opt_clean -purge"
)
# As in `$readmemh(Name,`: a name, a macro or a concatenation, and not a string.
_FILE_NAME_ARGUMENT = re.compile(rb"(\$readmem[hb]\s*\(\s*)(`?\w+|\{[^;]*?\})(?=\s*,)")
_ARRAY_START = "'{"


@dataclass(frozen=True)
class Rtl:
    """Holds the device as Yosys reads it. Where the snapshot is written, `READ` gives it as one flat module."""

    instance: Instance
    snapshot: Snapshot  # with the files that it reads; `origins` has the user's names for those in `src` attributes


def device_rtl(design: Design) -> Rtl:
    """Return what Yosys reads of a design: the adapter's `rtl_instance`, with the parameters that it has there."""
    if design.has_vhdl:  # GHDL's synthesis computes something else than its simulator, for common constructs
        raise SetupError("this needs a netlist, and convdv makes none of VHDL, since it might not behave as the source")
    instance = read_instance(design)
    own = _own_snapshot(design)
    marked = replace(own, contents=without_wrappers(own)).with_own_keywords()
    # Yosys takes only a string for a file's name, and a plain Verilog parameter is a vector.
    contents = {name: _FILE_NAME_ARGUMENT.sub(rb"\1string'(\2)", text) for name, text in marked.contents.items()}
    words = [*SLANG_OPTIONS, "--top", instance.module, *slang_arguments(own.contents, own.arguments)]
    for name, value in instance.parameters.items():
        if value is not None:
            words += ["-G", f"{name}={value}"]
    contents["slang.f"] = command_file(words)
    data = {name: read_source(file) for name, file in files_read(own, design, instance).items()}
    return Rtl(instance, Snapshot(data | contents, own.origins, ()))


def files_read(snapshot: Snapshot, design: Design, instance: Instance | None = None) -> dict[str, Path]:
    """Return the files that a design reads besides its snapshot, by their names in the folder where Yosys runs.

    One that is named by an absolute path is read there, and is listed only for the sake of digests.
    """
    values = [literal(name, value) for name, value in design.parameters.items()]
    if instance:
        values += filter(None, instance.parameters.values())
    in_place = [*absolute_data_files(snapshot, values), *snapshot.outside]
    outside = {f"outside/{index}": file for index, file in enumerate(in_place)}
    return data_files(snapshot, values, design.data_folders) | outside


def synthesised(rtl: Rtl, script: str) -> Path:
    """Return the folder of the cache in which Yosys has run `READ` and then the script."""
    entry = entry_for("netlists", repr((rtl.snapshot.digest, READ, script, yosys().version)))
    folder = entry
    for _ in range(max(name.count("../") for name in rtl.snapshot.contents)):  # room for ../rom.hex
        folder /= "in"
    fill_once(entry, lambda: _synthesise(rtl, script, folder))
    return folder


def four_state_netlist(rtl: Rtl) -> Path:
    """Return a Verilog file with `NETLIST_MODULE`, in which X spreads as it does in the source."""
    write = f"rename -top {NETLIST_MODULE}; write_verilog -noattr netlist.v"
    return synthesised(rtl, f"{_KEEP_UNKNOWNS}; {write}") / "netlist.v"


def with_netlist(design: Design, instance: Instance, netlist: Path) -> Design:
    """Return the design around a file that has `NETLIST_MODULE`. It has no probes, since their signals are gone."""
    own = _own_snapshot(design)
    needed = needed_around(own, design.top, instance.module)
    names = {file: name for name, file in reversed(own.origins.items()) if name.startswith("src")}
    sources = []
    for file in design.sources:
        name = names.get(file)
        if name is None or not is_verilog(name) or needed.get(name) == own.contents[name]:
            sources.append(file)
        elif name in needed:
            sources.append(generated_file(file.name, needed[name]))

    # Icarus has no parameter that is an array, so the shell takes one only if something sets it.
    overridden = _overridden(own, instance.module)
    parameters = {
        name: value for name, value in instance.parameters.items() if name in overridden or not _dimensions(value or "")
    }
    shell = generated_file(f"{instance.module}.shell.sv", _shell(instance._replace(parameters=parameters)).encode())
    return design._replace(sources=(*sources, netlist, shell), probe_sources=())


def _own_snapshot(design: Design) -> Snapshot:
    files = [file for file in design.sources if is_hdl(file.name) and not is_the_benchs(file)]
    return take_snapshot(files, design.flags)


def _overridden(snapshot: Snapshot, module: str) -> set[str]:
    """Return the parameters that instances of a module set by name."""
    outlines = [read_outline(snapshot.for_slang(macros)) for macros in (VERILATOR_MACROS, ICARUS_MACROS)]
    statements = [statement for outline in outlines for item in outline.items for statement in item.instantiations]
    return {name for statement in statements if statement.module == module for name in statement.parameters}


def _synthesise(rtl: Rtl, script: str, folder: Path) -> None:
    log.info("Synthesising %s with Yosys %s", rtl.instance.module, yosys().version)
    folder.mkdir(parents=True, exist_ok=True)
    rtl.snapshot.write(folder)
    read_log = folder / "read.log"
    try:
        run_yosys(f"tee -q -o {read_log.name} {READ}; {script}", folder)
    except SetupError as error:
        slang_output = read_log.read_text(errors="replace") if read_log.exists() else ""
        slang_errors = re.search(r"^.*\berror: (?s:.*)", slang_output, re.MULTILINE)
        lines = slang_errors[0].splitlines() if slang_errors else str(error).splitlines()[1:]
        errors = rtl.snapshot.with_original_names(excerpt(lines))
        raise SetupError(f"Yosys could not synthesise {rtl.instance.module}:\n{errors}") from None


def _shell(instance: Instance) -> str:
    """Return a module of the device's name and ports around the netlist. It takes parameters, and ignores them."""
    parameters = [
        f"parameter type {name} = logic" if value is None else f"parameter {name}{_dimensions(value)} = {value}"
        for name, value in instance.parameters.items()
    ]
    ports = [_port_declaration(port, port.name in instance.signed) for port in instance.ports]
    pins = [f".\\{port.name} ({_flattened(port)})" for port in instance.ports]
    header = f" #{_listed(parameters)}" if parameters else ""
    netlist = f"  {NETLIST_MODULE} u_netlist {_listed(pins)};\n"
    return f"module {instance.module}{header} {_listed(ports)};\n{netlist}endmodule\n"


def _port_declaration(port: ModulePort, is_signed: bool) -> str:
    sign = "signed " if is_signed else ""
    vector = f"[{port.width - 1}:0] " if port.width > 1 else ""
    return f"{port.direction} wire {sign}{vector}\\{port.name} {port.unpacked}"


def _listed(items: Sequence[str]) -> str:
    return "(" + ",".join(f"\n    {item}" for item in items) + "\n)"


def _dimensions(value: str) -> str:
    """Return the dimensions of a parameter whose value is an array, such as "[2][3]", or else nothing."""
    if not value.startswith(_ARRAY_START):
        return ""
    depth = 0
    commas = []
    for index, character in enumerate(value):
        if character == "{":
            depth += 1
        elif character == "}":
            depth -= 1
        elif character == "," and depth == 1:
            commas.append(index)
    first_element = value[len(_ARRAY_START) : commas[0] if commas else -1]
    return f"[{len(commas) + 1}]{_dimensions(first_element)}"


def _flattened(port: ModulePort) -> str:
    """Return a port as one vector. Yosys makes that of an array, with the leftmost element at the top."""
    axes = []
    for left, right in re.findall(r"(-?\d+):(-?\d+)", port.unpacked):
        step = 1 if int(left) <= int(right) else -1
        axes.append([f"[{index}]" for index in range(int(left), int(right) + step, step)])
    elements = [f"\\{port.name} " + "".join(indices) for indices in itertools.product(*axes)]
    return "{" + ", ".join(elements) + "}" if axes else elements[0]
