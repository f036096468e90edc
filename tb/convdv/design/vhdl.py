"""Puts Verilog netlists in place of a design's VHDL: for its top entity, or for each that its Verilog instantiates."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError, suggest
from convdv.device.base import Device
from convdv.tools.cache import generated_file

from .description import Design
from .ghdl import synthesised
from .hdl_text import without_comments
from .snapshot import read_source

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
_ENTITY = re.compile(rf"\bentity\s+(\w+)\s+is\s*(?:generic\s*({_BRACKETS}))?", re.I)
_NUMBER = re.compile(r"(-?)(?:\d*'s?([bodh]))?([\da-f_]+)", re.I)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}


class Generic(NamedTuple):
    name: str
    type: str  # in lower case
    default: str | None


def is_vhdl(file: Path) -> bool:
    return file.suffix.lower() in (".vhd", ".vhdl")


def entities_in(files: Sequence[Path]) -> dict[str, dict[str, Generic]]:
    """Each entity's generics. Both go by their names in lower case."""
    return {name.lower(): dict(_generics(clause)) for name, clause in _ENTITY.findall(_vhdl_text(files))}


def names_in_adapter(device: Device) -> set[str]:
    """What may be a port's name: any attribute of `dut`, and any quoted word."""
    modules = {sys.modules.get(it.__module__) for it in type(device).__mro__ if not it.__module__.startswith("convdv.")}
    texts = (read_source(Path(file)) for module in modules if (file := getattr(module, "__file__", None)))
    words = re.findall(rb"""(?:\bdut\.|["'](?=\w+["']))(\w+)""", b"\n".join(texts))
    return {str(getattr(device, "clock", "")), *(word.decode() for word in words)}


def with_netlists(design: Design, names_used: Collection[str] = ()) -> Design:
    """VHDL knows no case, so a top entity's ports are spelt as in `names_used`, and any other's as in its instance."""
    if not (files := list(dict.fromkeys(filter(is_vhdl, design.sources)))):
        return design
    others, entities = [file for file in design.sources if not is_vhdl(file)], entities_in(files)
    users = [it for it in others if it.suffix in (".v", ".sv") and not it.name.startswith("convdv_")]
    verilog = "\n".join(without_comments(read_source(it)).decode("latin-1") for it in users)
    modules = set(re.findall(r"\bmodule\s+(\w+)", verilog))
    if design.top.lower() in entities and design.top not in modules:
        netlist = _netlist(files, design.top, entities[design.top.lower()], design.parameters, names_used, {})
        return design._replace(sources=(netlist, *others), parameters={})

    netlists, passed_on = [], set[str]()
    names = "|".join(entities)
    instances = (
        re.findall(rf"\b({names})\b\s*(?:#\s*({_BRACKETS}))?\s*\w+\s*({_BRACKETS})", verilog, re.I) if names else []
    )
    for name in dict.fromkeys(it[0] for it in instances if it[0] not in modules):
        own, generics = [it for it in instances if it[0] == name], entities[name.lower()]
        overrides = [_overrides(name, it[1], verilog, design.parameters) for it in own]
        if any(it != overrides[0] for it in overrides):
            raise SetupError(f"the instances of {name} have different generics; instantiate them in a VHDL entity")
        direct = {
            key: it for key, it in design.parameters.items() if key.lower() in generics and not _declared(key, verilog)
        }
        passed_on |= direct.keys()
        ports = re.findall(r"\.\s*\\?(\w+)", " ".join(it[2] for it in own))
        netlists.append(_netlist(files, name, generics, direct | overrides[0], ports, overrides[0]))
    if not netlists and design.top not in modules:
        raise SetupError(f"the sources have no entity or module '{design.top}'{suggest(design.top, entities)}")
    parameters = {key: it for key, it in design.parameters.items() if key not in passed_on}
    return design._replace(sources=(*netlists, *others), parameters=parameters)


def _vhdl_text(files: Sequence[Path]) -> str:
    text = "\n".join(read_source(file).decode("latin-1") for file in files)  # VHDL's own character set
    return re.sub(r"""('.'|"[^"\n]*")|--.*|/\*(?s:.*?)\*/""", r"\1", text)


def _generics(clause: str) -> Iterator[tuple[str, Generic]]:
    for names, kind, default in re.findall(r"([\w\s,]+):(?!=)\s*(?:in\s+)?(\w+)[^;:]*(?::=([^;]*))?", clause[1:-1]):
        for name in (it.split()[-1] for it in names.split(",") if it.strip()):
            yield name.lower(), Generic(name, kind.lower(), default.strip() or None)


def _declared(name: str, verilog: str) -> list[str]:
    """The default of each Verilog parameter of this name."""
    return re.findall(rf"\b(?:parameter|localparam)\b[^;]*?\b{re.escape(name)}\s*=\s*([^,;)]+)", verilog)


def _overrides(entity: str, text: str, verilog: str, parameters: Mapping[str, object]) -> dict[str, object]:
    """The values in an instance's `#(...)`. They are needed before Verilator runs, so they must be plain."""
    values: dict[str, object] = {}
    for name, brackets in re.findall(rf"\.\s*(\w+)\s*({_BRACKETS})", text):
        given = brackets[1:-1].strip()
        value = parameters.get(given, next(iter(_declared(given, verilog)), given).strip())
        if isinstance(value, str) and not (given in parameters or value.startswith('"')) and _whole(value) is None:
            raise SetupError(f"the generic {name} of {entity}: give a number, a string or a parameter, not {given}")
        values[name] = value
    if text.strip("() \n") and not values:
        raise SetupError(f"give the generics of {entity} by name, as in #(.Width(8))")
    return values


def _whole(value: object) -> int | None:
    if not isinstance(value, str):
        return int(value) if isinstance(value, int) or hasattr(value, "__index__") else None
    found = _NUMBER.fullmatch(value)
    try:
        return int(found[1] + found[3], _BASES[(found[2] or "d").lower()]) if found else None
    except ValueError:
        return None


def _for_ghdl(value: object, generic: Generic) -> str:
    number = _whole(value)
    if number is None or generic.type == "string":
        return str(value).strip('"')
    if generic.type == "boolean":
        return "true" if number else "false"
    if generic.type in ("std_logic", "std_ulogic", "bit"):
        return f"'{number}'"
    if generic.type.endswith(("vector", "signed")) and isinstance(value, str):
        bits = re.match(r"(\d+)'", value)
        return f"{number % 2 ** int(bits[1]):0{bits[1]}b}" if bits else value
    return str(number)


def _netlist(
    files: Sequence[Path],
    name: str,
    generics: Mapping[str, Generic],
    values: Mapping[str, object],
    names_used: Collection[str],
    overridden: Mapping[str, object],
) -> Path:
    """A module called `name`, with a parameter for each generic that an instance overrides."""
    for key in values:
        if key.lower() not in generics:
            known = suggest(key, [it.name for it in generics.values()]) if generics else ""
            raise SetupError(f"the entity {name} has no generic '{key}'{known}")
    named = re.findall(r"\blibrary\s+([\w\s,]+);", _vhdl_text(files).lower())
    libraries = {it.strip() for names in named for it in names.split(",")} - {"ieee", "std", "work"}
    given = {key.lower(): _for_ghdl(value, generics[key.lower()]) for key, value in values.items()}
    text = synthesised(files, name.lower(), given, libraries.pop() if len(libraries) == 1 else "work")

    *inner, _ = re.findall(r"^module (\w+)", text, re.M) or [""]
    if inner:  # another entity's netlist may have modules of the same names
        text = re.sub(rf"^(module |  )({'|'.join(inner)})\b(?= \S+ +\(|$)", rf"\1{name}__\2", text, flags=re.M)
    start = text.rindex("\nmodule ") + 1 if "\nmodule " in text else 0
    body = text[start:].partition("\n")[2]
    ports = re.findall(r"(\w+) ?[,)]", body.partition(";")[0])
    spelt = {it.lower(): it for it in sorted(names_used)}
    renamed = {port: spelt[port.lower()] for port in ports if port not in names_used and port.lower() in spelt}
    # An old name is escaped if it is a keyword, and the new one might be.
    body = re.sub(r"(?<![\w.'$\\])\\?(\w+)", lambda it: _respelt(it, renamed), body)
    header = ", ".join(f"parameter {key} = {_for_verilog(value)}" for key, value in overridden.items())
    guards = "".join(
        f'  if ({key} != {_for_verilog(value)}) $error("the generic {key} of {name} must come from the top module");\n'
        for key, value in overridden.items()
    )
    body = body.replace("\nendmodule", f"\n{guards}endmodule")
    return generated_file(
        f"{name}.vhdl.v", f"{text[:start]}module {name}{f' #({header})' * bool(header)}\n{body}".encode("latin-1")
    )


def _respelt(word: re.Match[str], renamed: Mapping[str, str]) -> str:
    is_keyword = word[0] in ("input", "output", "wire", "reg")
    return f"\\{renamed[word[1]]} " if word[1] in renamed and not is_keyword else word[0]


def _for_verilog(value: object) -> str:
    if isinstance(value, str):
        return value if value.startswith('"') or _whole(value) is not None else f'"{value}"'
    return str(int(value) if isinstance(value, bool) else value)
