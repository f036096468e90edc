"""Gives a design a Verilog proxy for its top entity, or for each entity that its Verilog instantiates."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from convdv.core.errors import SetupError, suggest
from convdv.core.modules import ModulePort
from convdv.design.description import Design
from convdv.design.file_kinds import is_vhdl, read_source
from convdv.design.parameters import literal
from convdv.design.vhdl_syntax import entities_in, read_vhdl
from convdv.ports.wiring import instance_lines, quoted, wire_of
from convdv.tools.cache import generated_file

from .ghdl import analysed
from .instances import Use, Verilog
from .libraries import libraries_of
from .tops import Tops
from .types import Types, generic_values

_LINK_MODULE = Path(__file__).with_name("convdv_vhdl_link.sv")


def is_vhdl_top(top: str, files: Sequence[Path]) -> bool:
    """Return whether the top of a design with these files is an entity."""
    return top.lower() in entities_in(files) and top not in Verilog(files).modules


def with_proxies(design: Design, names_used: Collection[str] = ()) -> Design:
    """Return the design with the Verilog that stands for its VHDL.

    VHDL knows no case, so a top entity's ports are spelt as in `names_used`, and those of a lower entity as in its
    instance.
    """
    if not design.has_vhdl:
        return design
    if is_vhdl_top(design.top, design.sources):
        proxy = _proxy(design, Use(design.top, {}, list(names_used)), design.parameters)
        return design._replace(sources=(_LINK_MODULE, proxy, *design.sources), parameters={})

    entities = entities_in(design.sources)
    verilog = Verilog(design.sources)
    uses = verilog.uses(entities, design.parameters)
    if not uses and design.top not in verilog.modules:
        raise SetupError(f"the sources have no entity or module '{design.top}'{suggest(design.top, entities)}")
    proxies = []
    parameters = dict(design.parameters)
    for use in uses:
        generics = entities[use.name.lower()].generics
        passed_on = {
            key: value
            for key, value in design.parameters.items()
            if key.lower() in generics and not verilog.default_of(key)
        }
        parameters = {key: value for key, value in parameters.items() if key not in passed_on}
        proxies.append(_proxy(design, use, passed_on | use.generics))
    return design._replace(sources=(_LINK_MODULE, *proxies, *design.sources), parameters=parameters)


def _proxy(design: Design, use: Use, values: Mapping[str, object]) -> Path:
    """Have GHDL analyse an entity with these generics, and return the file of its proxy."""
    files = list(dict.fromkeys(filter(is_vhdl, design.sources)))
    libraries = libraries_of(files, design.vhdl_libraries, use.name.lower())
    entity = entities_in(libraries.files[libraries.own])[use.name.lower()]
    for key in values:
        if key.lower() not in entity.generics:
            names = [generic.name for generic in entity.generics.values()]
            raise SetupError(f"the entity {use.name} has no generic '{key}'{suggest(key, names) if names else ''}")

    parsed = [read_vhdl(read_source(file)) for file in files]
    types = Types(entity, parsed)
    tops = Tops(entity, types, generic_values(entity, types, {key.lower(): value for key, value in values.items()}))
    folder_name, widths = analysed(entity.name, tops, libraries)

    spellings = {name.lower(): name for name in sorted(use.port_names)}
    ports = []
    for wire, width in zip(tops.wires, widths, strict=True):
        name = wire.path.replace(".", "_")
        if width:
            spelt = name if name in use.port_names else spellings.get(name.lower(), name)
            ports.append(ModulePort(spelt, "input" if wire.is_input else "output", width))
    text = _module(use, ports, folder_name, any(file.has_delays for file in parsed))
    return generated_file(f"{use.name}.proxy.sv", text.encode())


def _module(use: Use, ports: Sequence[ModulePort], folder_name: str, has_delays: bool) -> str:
    """Return a module with the entity's name and ports, and a parameter for each generic that its instances give."""
    inputs = [port for port in ports if port.direction == "input"]
    outputs = [port for port in ports if port.direction == "output"]
    if not (inputs and outputs):
        raise SetupError(f"the entity {use.name} has no {'output' if inputs else 'input'}, so it cannot be tested")
    link = {
        "Folder": quoted(folder_name),
        "InputBits": sum(port.width for port in inputs),
        "OutputBits": sum(port.width for port in outputs),
        "HasDelays": f"1'b{has_delays:d}",
    }
    pins = {"inputs_i": _joined(inputs), "outputs_o": _joined(outputs)}
    body = instance_lines("convdv_vhdl_link", link, "u_link", pins)

    defaults = {key: _in_verilog(key, value) for key, value in use.generics.items()}
    for key, value in defaults.items():
        body.append(f'if ({key} != {value}) $error("the generic {key} of {use.name} must come from the top module");')
    parameters = ", ".join(f"parameter {key} = {value}" for key, value in defaults.items())
    declarations = []
    for port in ports:
        vector = f"[{port.width - 1}:0] " if port.width > 1 else ""
        declarations.append(f"    {port.direction} wire {vector}{wire_of(port)}")
    header = f"module {use.name} #({parameters}) (" if parameters else f"module {use.name} ("
    lines = [
        "// verilator coverage_off",
        header,
        ",\n".join(declarations),
        ");",
        textwrap.indent("\n".join(body), "  "),
    ]
    return "\n".join([*lines, "endmodule", ""])


def _joined(ports: Sequence[ModulePort]) -> str:
    return "{" + ", ".join(map(wire_of, ports)) + "}"


def _in_verilog(name: str, value: object) -> object:
    is_quoted = isinstance(value, str) and value.startswith('"')
    return value if is_quoted else literal(name, value)
