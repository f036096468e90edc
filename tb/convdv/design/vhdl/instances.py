"""Puts Verilog netlists in place of a design's VHDL: for the top entity, or for each entity in the Verilog."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, SupportsIndex

from convdv.core.errors import SetupError, suggest
from convdv.device.base import Device
from convdv.tools.cache import generated_file

from .description import Design
from .file_kinds import is_vhdl, read_source
from .ghdl import ENCODING, synthesised
from .parameters import whole_number
from .tokens import without_comments

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"  # nested up to four deep
_ENTITY = re.compile(rf"\bentity\s+(\w+)\s+is\s*(?:generic\s*({_BRACKETS}))?", re.IGNORECASE)
# As in `Rows, Cols : in natural := 8`: the names, the type and any default.
_GENERIC = re.compile(r"([\w\s,]+):(?!=)\s*(?:in\s+)?(\w+)[^;:]*(?::=([^;]*))?")
_LITERAL_OR_COMMENT = re.compile(r"""('.'|"[^"\n]*")|--.*|/\*(?s:.*?)\*/""")


class Generic(NamedTuple):
    """Describes a generic of an entity."""

    name: str
    type: str  # in lower case
    default: str | None


class _Instance(NamedTuple):
    """Holds the text of a Verilog instance of an entity."""

    entity: str  # as it is spelt there
    generics: str
    ports: str


def entities_in(files: Sequence[Path]) -> dict[str, dict[str, Generic]]:
    """Return {entity: {generic: Generic}} for the files that are VHDL, with the keys in lower case."""
    text = _vhdl_text([file for file in files if is_vhdl(file)])
    return {name.lower(): dict(_generics(clause)) for name, clause in _ENTITY.findall(text)}


def names_in_adapter(device: Device) -> set[str]:
    """Return what may be a port's name in an adapter's code: any attribute of `dut`, and any quoted word."""
    adapter_classes = [base for base in type(device).__mro__ if not base.__module__.startswith("convdv.")]
    files = {getattr(sys.modules.get(base.__module__), "__file__", None) for base in adapter_classes}
    code = b"\n".join(read_source(Path(file)) for file in files if file)
    words = re.findall(rb"""(?:\bdut\.|["'](?=\w+["']))(\w+)""", code)
    return {device.clock, *(word.decode() for word in words)}


def with_netlists(design: Design, names_used: Collection[str] = ()) -> Design:
    """Return the design with Verilog in place of its VHDL.

    VHDL knows no case, so a top entity's ports are spelt as in `names_used`, and those of a lower entity as in its
    instance.
    """
    files = list(dict.fromkeys(filter(is_vhdl, design.sources)))
    if not files:
        return design
    entities = entities_in(files)
    others = [file for file in design.sources if not is_vhdl(file)]
    users_verilog = [file for file in others if file.suffix in (".v", ".sv") and not file.name.startswith("convdv_")]
    verilog = "\n".join(without_comments(read_source(file)).decode(ENCODING) for file in users_verilog)
    modules = set(re.findall(r"\bmodule\s+(\w+)", verilog))
    if design.top.lower() in entities and design.top not in modules:
        netlist = _netlist(
            files, design.top, entities[design.top.lower()], design.parameters, names_used, overridden={}
        )
        return design._replace(sources=(netlist, *others), parameters={})

    netlists, parameters = _instantiated_netlists(files, verilog, modules, design.parameters)
    if not netlists and design.top not in modules:
        raise SetupError(f"the sources have no entity or module '{design.top}'{suggest(design.top, entities)}")
    return design._replace(sources=(*netlists, *others), parameters=parameters)


def _instantiated_netlists(
    files: Sequence[Path], verilog: str, modules: Collection[str], configured: Mapping[str, object]
) -> tuple[list[Path], dict[str, object]]:
    """Return a netlist of each entity that the Verilog instantiates, and the parameters that are left for the top."""
    entities = entities_in(files)
    netlists = []
    parameters = dict(configured)
    instances = [instance for instance in _instances(entities, verilog) if instance.entity not in modules]
    for name in dict.fromkeys(instance.entity for instance in instances):
        generics = entities[name.lower()]
        of_entity = [instance for instance in instances if instance.entity == name]
        overrides, *other_overrides = (_overrides(instance, verilog, configured) for instance in of_entity)
        if any(other != overrides for other in other_overrides):
            raise SetupError(f"the instances of {name} have different generics; instantiate them in a VHDL entity")
        passed_on = {}  # the configuration's keys that are no Verilog parameters
        for key, value in configured.items():
            if key.lower() in generics and _default_of(key, verilog) is None:
                passed_on[key] = value
                parameters.pop(key, None)
        ports = re.findall(r"\.\s*\\?(\w+)", " ".join(instance.ports for instance in of_entity))
        netlists.append(_netlist(files, name, generics, passed_on | overrides, ports, overridden=overrides))
    return netlists, parameters


def _vhdl_text(files: Sequence[Path]) -> str:
    """Return the files' text without comments."""
    return _LITERAL_OR_COMMENT.sub(r"\1", "\n".join(read_source(file).decode(ENCODING) for file in files))


def _generics(clause: str) -> Iterator[tuple[str, Generic]]:
    for names, type_name, default in _GENERIC.findall(clause[1:-1]):
        for declared in filter(str.strip, names.split(",")):
            name = declared.split()[-1]  # after any `constant`
            yield name.lower(), Generic(name, type_name.lower(), default.strip() or None)


def _instances(entities: Collection[str], verilog: str) -> list[_Instance]:
    if not entities:
        return []
    # As in `mac #(.Width(8)) u_mac (.a(a))`: the entity, its generics and its ports.
    pattern = rf"\b({'|'.join(entities)})\b\s*(?:#\s*({_BRACKETS}))?\s*\w+\s*({_BRACKETS})"
    return [_Instance(*parts) for parts in re.findall(pattern, verilog, re.IGNORECASE)]


def _default_of(name: str, verilog: str) -> str | None:
    """Return the default of the first Verilog parameter of this name, or None if there is none."""
    declared = re.search(rf"\b(?:parameter|localparam)\b[^;]*?\b{re.escape(name)}\s*=\s*([^,;)]+)", verilog)
    return declared[1].strip() if declared else None


def _overrides(instance: _Instance, verilog: str, parameters: Mapping[str, object]) -> dict[str, object]:
    """Return the values in an instance's `#(...)`. They are needed before Verilator runs, so none is an expression."""
    values: dict[str, object] = {}
    for name, brackets in re.findall(rf"\.\s*(\w+)\s*({_BRACKETS})", instance.generics):
        given = brackets[1:-1].strip()
        if given in parameters:
            values[name] = parameters[given]
            continue
        text = _default_of(given, verilog) or given
        if not text.startswith('"') and whole_number(text) is None:
            cause = f"give a number, a string or a parameter, not {given}"
            raise SetupError(f"the generic {name} of {instance.entity}: {cause}")
        values[name] = text
    if instance.generics.strip("() \n") and not values:
        raise SetupError(f"give the generics of {instance.entity} by name, as in #(.Width(8))")
    return values


def _for_ghdl(value: object, generic: Generic) -> str:
    """Return a value as a VHDL literal of the generic's type."""
    number = int(value) if isinstance(value, SupportsIndex) else whole_number(str(value))
    if number is None or generic.type == "string":
        return str(value).strip('"')
    if generic.type == "boolean":
        return "true" if number else "false"
    if generic.type in ("std_logic", "std_ulogic", "bit"):
        return f"'{number}'"
    if generic.type.endswith(("vector", "signed")) and isinstance(value, str):
        size = re.match(r"(\d+)'", value)
        if not size:
            return value
        bits = int(size[1])
        return f"{number % 2**bits:0{bits}b}"
    return str(number)


def _for_verilog(value: object) -> str:
    """Return a value as a Verilog literal."""
    if isinstance(value, str):
        return value if value.startswith('"') or whole_number(value) is not None else f'"{value}"'
    return str(int(value) if isinstance(value, bool) else value)


def _netlist(
    files: Sequence[Path],
    name: str,
    generics: Mapping[str, Generic],
    values: Mapping[str, object],
    names_used: Collection[str],
    overridden: Mapping[str, object],
) -> Path:
    """Return a file with a module called `name`, which has a parameter for each generic that an instance overrides."""
    for key in values:
        if key.lower() not in generics:
            known = suggest(key, [generic.name for generic in generics.values()]) if generics else ""
            raise SetupError(f"the entity {name} has no generic '{key}'{known}")
    given = {key.lower(): _for_ghdl(value, generics[key.lower()]) for key, value in values.items()}
    text = _with_own_submodules(synthesised(files, name.lower(), given, _library(files)), name)

    entity_start = text.rfind("\nmodule ") + 1  # the entity is the last module
    body = _with_ports_respelt(text[entity_start:].partition("\n")[2], names_used)
    header = f"module {name}"
    if overridden:
        defaults = {key: _for_verilog(value) for key, value in overridden.items()}
        header += " #(" + ", ".join(f"parameter {key} = {value}" for key, value in defaults.items()) + ")"
        guards = "".join(
            f'  if ({key} != {value}) $error("the generic {key} of {name} must come from the top module");\n'
            for key, value in defaults.items()
        )
        body = body.replace("\nendmodule", f"\n{guards}endmodule")
    return generated_file(f"{name}.vhdl.v", f"{text[:entity_start]}{header}\n{body}".encode(ENCODING))


def _library(files: Sequence[Path]) -> str:
    """Return the one library of their own that the files name, or else `work`."""
    clauses = re.findall(r"\blibrary\s+([\w\s,]+);", _vhdl_text(files).lower())
    libraries = {name.strip() for clause in clauses for name in clause.split(",")} - {"ieee", "std", "work"}
    return libraries.pop() if len(libraries) == 1 else "work"


def _with_own_submodules(netlist: str, entity: str) -> str:
    """Put the entity's name before those of its submodules, which another entity's netlist may have too."""
    submodules = re.findall(r"^module (\w+)", netlist, re.MULTILINE)[:-1]
    if not submodules:
        return netlist
    declared_or_instantiated = rf"^(module |  )({'|'.join(submodules)})\b(?= \S+ +\(|$)"
    return re.sub(declared_or_instantiated, rf"\1{entity}__\2", netlist, flags=re.MULTILINE)


def _with_ports_respelt(body: str, names_used: Collection[str]) -> str:
    """Return a module's body with each port in the letter case that `names_used` has for it."""
    ports = re.findall(r"(\w+) ?[,)]", body.partition(";")[0])
    spellings = {name.lower(): name for name in sorted(names_used)}
    renamed = {port: spellings[port.lower()] for port in ports if port not in names_used and port.lower() in spellings}

    def respelt(word: re.Match[str]) -> str:
        # The new name is escaped, in case it is a keyword. A port named as a keyword is escaped already, so a bare
        # `input` is the keyword itself.
        is_keyword = word[0] in ("input", "output", "wire", "reg")
        return f"\\{renamed[word[1]]} " if word[1] in renamed and not is_keyword else word[0]

    return re.sub(r"(?<![\w.'$\\])\\?(\w+)", respelt, body)
