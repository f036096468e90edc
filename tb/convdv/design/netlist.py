"""Synthesises the device with Yosys, and puts a netlist in its place: for four states, and for mutants."""

import itertools
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.core.modules import ModulePort
from convdv.tools.cache import entry_for, fill_once, generated_file
from convdv.tools.toolchain import yosys
from convdv.tools.yosys import run_yosys

from .data_files import data_files
from .description import Design, Instance
from .elaboration import SLANG_OPTIONS, slang_arguments
from .hdl_text import strings
from .outside_files import outside_files
from .snapshot import Snapshot, read_source, take_snapshot
from .units import is_hdl, is_the_benchs, needed_around, without_wrappers

log = logging.getLogger("convdv")

NETLIST_MODULE = "convdv_netlist"
READ = "read_slang --ignore-assertions --ignore-timing --unroll-limit 1000000 -f slang.f"
# Keeps words and memories, which simulate much faster than gates. Without -keepdc, X is optimised away.
# Without dffunmap, a register's enable would be an `if`, which takes X for false.
_KEEP_UNKNOWNS = (
    "proc; opt_clean; opt -keepdc; wreduce -keepdc; opt_clean -purge; memory_collect; "
    "dffunmap; rename -hide w:*; opt_clean -purge; bwmuxmap; splitnets -driver; opt_clean -purge"
)
_ERROR_LINES = 12


@dataclass(frozen=True)
class Rtl:
    """The device as Yosys reads it. Where the snapshot is written, `READ` gives the flat module `instance.module`."""

    instance: Instance
    snapshot: Snapshot  # with the files that it reads; `origins` has the user's names for those in `src` attributes


def rtl_of(design: Design, instance: Instance) -> Rtl:
    whole = take_snapshot([it for it in design.sources if is_hdl(it.name) and not is_the_benchs(it)], design.flags)
    contents = {name: _for_slang(text) for name, text in whole.with_own_keywords().contents.items()}
    values = {name: value for name, value in instance.parameters.items() if value is not None}
    words = [*SLANG_OPTIONS.split(), "--top", instance.module, *slang_arguments(whole)]
    words += [word for name, value in values.items() for word in ("-G", f"{name}={value}")]
    contents["slang.f"] = os.fsencode("".join('"' + re.sub(r'([\\"$])', r"\\\1", it) + '"\n' for it in words))
    data = {name: read_source(file) for name, file in files_read(whole, design).items()}
    return Rtl(instance, Snapshot(data | contents, whole.origins, ()))


def files_read(snapshot: Snapshot, design: Design) -> dict[str, Path]:
    """Besides the snapshot's own. One that is named by an absolute path is read there, and is here for its digest."""
    values = [
        f'"{it}"' if isinstance(it, str | Path) and '"' not in str(it) else it for it in design.parameters.values()
    ]
    hdl = [text for name, text in snapshot.contents.items() if is_hdl(name)]
    texts = (*hdl, *(os.fsencode(str(it)) for it in (*values, *snapshot.arguments)))
    named = sorted({os.fsdecode(it) for text in texts for it in strings(text) if it[:1] == b"/"})
    named += map(str, outside_files(snapshot))
    outside = {f"outside/{index}": Path(it) for index, it in enumerate(named) if os.path.isfile(it)}  # noqa: PTH113
    return data_files(snapshot, values, design.data_folders) | outside


def synthesised(rtl: Rtl, script: str) -> Path:
    """The folder of the cache in which Yosys has run `READ` and then the script. Several processes may ask at once."""
    key = repr((rtl.snapshot.digest, READ, script, yosys().version))
    home = entry_for("netlists", key)
    folder = home.joinpath(*["in"] * max(name.count("../") for name in rtl.snapshot.contents))  # room for ../rom.hex
    fill_once(home, lambda: _run(rtl, script, folder))
    return folder


def four_state_netlist(rtl: Rtl) -> Path:
    write = f"rename -top {NETLIST_MODULE}; write_verilog -noattr netlist.v"
    return synthesised(rtl, f"{_KEEP_UNKNOWNS}; {write}") / "netlist.v"


def with_netlist(design: Design, instance: Instance, netlist: Path) -> Design:
    """The design around a file that has `NETLIST_MODULE`. It has no probes, since their signals are gone."""
    own = {it: read_source(it) for it in design.sources if is_hdl(it.name) and not is_the_benchs(it)}
    kept = needed_around(own, design.top, instance.module)
    sources = [
        it if it not in own or kept[it] == own[it] else generated_file(it.name, kept[it])
        for it in design.sources
        if it in kept or it not in own
    ]
    # Icarus has no parameter that is an array, so the shell takes one only if something may set it.
    named = {os.fsdecode(it) for text in kept.values() for it in re.findall(rb"\.\s*(\w+)\s*\(", text)}
    taken = {name: it for name, it in instance.parameters.items() if name in named or not _dimensions(it or "")}
    shell = generated_file(f"{instance.module}.shell.sv", _shell(instance._replace(parameters=taken)).encode())
    return design._replace(sources=(*sources, netlist, shell), probe_sources=())


def _run(rtl: Rtl, script: str, folder: Path) -> None:
    log.info("Synthesising %s with Yosys %s", rtl.instance.module, yosys().version)
    folder.mkdir(parents=True, exist_ok=True)
    rtl.snapshot.write(folder)
    try:
        run_yosys(f"tee -q -o read.log {READ}; {script}", folder)
    except SetupError as error:
        said = (folder / "read.log").read_text(errors="replace") if (folder / "read.log").exists() else ""
        found = re.search(r"^.*\berror: (?s:.*)", said, re.MULTILINE)
        lines = (found[0] if found else str(error).partition("\n")[2]).splitlines()[:_ERROR_LINES]
        errors = rtl.snapshot.with_original_names("".join(f"\n  {line}" for line in lines))
        raise SetupError(f"Yosys could not synthesise {rtl.instance.module}:{errors}") from None


def _for_slang(text: bytes) -> bytes:
    """It takes only a string for a file's name, and a plain Verilog parameter is a vector."""
    return re.sub(rb"(\$readmem[hb]\s*\(\s*)(`?\w+|\{[^;]*?\})(?=\s*,)", rb"\1string'(\2)", without_wrappers(text))


def _shell(instance: Instance) -> str:
    """A module of the device's name and ports. It takes the device's parameters, and ignores them."""
    parameters = [
        f"parameter type {name} = logic" if value is None else f"parameter {name}{_dimensions(value)} = {value}"
        for name, value in instance.parameters.items()
    ]
    ports = [
        f"{it.direction} wire {'signed ' * (it.name in instance.signed)}"
        f"{f'[{it.width - 1}:0] ' * (it.width > 1)}\\{it.name} {it.unpacked}"
        for it in instance.ports
    ]
    pins = [f".\\{it.name} ({_flattened(it)})" for it in instance.ports]
    header = f" #{_listed(parameters)}" if parameters else ""
    netlist = f"  {NETLIST_MODULE} u_netlist {_listed(pins)};\n"
    return f"module {instance.module}{header} {_listed(ports)};\n{netlist}endmodule\n"


def _listed(items: Sequence[str]) -> str:
    return "(" + ",".join(f"\n    {item}" for item in items) + "\n)"


def _dimensions(value: str) -> str:
    """Of a parameter that is an array."""
    if not value.startswith("'{"):
        return ""
    depth, commas = 0, []
    for index, character in enumerate(value):
        depth += (character == "{") - (character == "}")
        commas += [index] * (character == "," and depth == 1)
    return f"[{len(commas) + 1}]{_dimensions(value[2 : commas[0] if commas else -1])}"


def _flattened(port: ModulePort) -> str:
    """Yosys makes one vector of an array, with the leftmost element at the top."""
    bounds = [(int(left), int(right)) for left, right in re.findall(r"(-?\d+):(-?\d+)", port.unpacked)]
    axes = [range(left, right + 1) if left <= right else range(left, right - 1, -1) for left, right in bounds]
    elements = [f"\\{port.name} " + "".join(f"[{it}]" for it in index) for index in itertools.product(*axes)]
    return f"{{{', '.join(elements)}}}" if axes else elements[0]
