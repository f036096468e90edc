"""Finds the device in a design that Verilator has elaborated, with the values that its parameters have there."""

import re
from collections.abc import Iterator, Mapping

from convdv.core.errors import SetupError, suggest
from convdv.design.description import Design, Instance
from convdv.design.hdl_text import without_comments
from convdv.design.snapshot import read_source
from convdv.design.units import is_hdl

from .ports import Node, elaborated, nodes_in, port_of


def read_instance(design: Design) -> Instance:
    tree = elaborated(design._replace(flags=(*design.flags, f"-DCONVDV_TOP={design.top}")))
    nodes = {node["addr"]: node for node in nodes_in(tree) if "addr" in node}
    top = next(it for it in tree["modulesp"] if it["type"] == "MODULE" and it["origName"] == design.top)
    modules = dict(_instances(top, "", nodes))
    path = _chosen(design, modules)
    module = modules[path] if path else top
    name = module["origName"]
    if twins := [it for it, other in modules.items() if path and other["origName"] == name and other is not module]:
        raise SetupError(f"{path} and {twins[0]} are both a {name}, with different parameters; wrap them in a module")
    members = module.get("stmtsp", ())
    if interfaces := [it["name"] for it in members if it.get("varType") == "IFACEREF" and "__" not in it["name"]]:
        raise SetupError(
            f"{name} has the interface port {interfaces[0]}, which a netlist cannot have."
            " Wrap it in a module with plain ports, and name that instance in `rtl_instance`"
        )
    ports = [it for it in members if it["type"] == "VAR" and it.get("direction", "NONE") != "NONE"]
    signed = frozenset(it["name"] for it in ports if nodes[it["dtypep"]].get("signed"))
    values = {it["name"]: _value(it["valuep"][0], nodes[it["dtypep"]], nodes) for it in members if it.get("isGParam")}
    return Instance(path, name, [port_of(it, nodes) for it in ports], signed, values | _types(design, name, path))


def _instances(scope: Node, prefix: str, nodes: Mapping[str, Node]) -> Iterator[tuple[str, Node]]:
    """Each module below a scope by its path, but for the bench's own."""
    for member in (*scope.get("stmtsp", ()), *scope.get("itemsp", ())):
        path = prefix + member.get("name", "").replace("__BRA__", "[").replace("__KET__", "]")
        if member["type"] == "GENBLOCK":
            yield from _instances(member, f"{path}." if member["name"] else prefix, nodes)
        elif member["type"] == "CELL":
            module = nodes[member["modp"]]
            if module["type"] == "MODULE" and not module["origName"].startswith("convdv_"):
                yield path, module
                yield from _instances(module, f"{path}.", nodes)


def _chosen(design: Design, modules: Mapping[str, Node]) -> str:
    if design.instance:
        if design.instance not in modules:
            close = suggest(design.instance, list(modules)) if modules else ""
            raise SetupError(f"rtl_instance: {design.top} has no instance '{design.instance}'{close}")
        return design.instance
    if not design.has_harness:
        return ""
    outer = [path for path in modules if not any(path.startswith(f"{it}.") for it in modules)]
    if len(outer) != 1:
        found = f"the instances {', '.join(outer)}" if outer else "no instance"
        raise SetupError(
            f"{design.top} has {found} beside the harness."
            " Put the device in one instance, and name that in the adapter's `rtl_instance`"
        )
    return outer[0]


def _value(node: Node, kind: Node, nodes: Mapping[str, Node]) -> str:
    if node["type"] == "INITARRAY":
        left, right = map(int, re.findall(r"-?\d+", kind["declRange"]))
        indices = map(int, re.findall(r"\[(\d+)\]", node.get("initList", "")))
        given = dict(zip(indices, (it["valuep"][0] for it in node.get("initsp", ())), strict=True))
        items = [given.get(index) or node["defaultp"][0] for index in range(abs(left - right) + 1)]
        texts = [_value(it, nodes[kind["refDTypep"]], nodes) for it in items]
        return f"'{{{', '.join(texts if left <= right else reversed(texts))}}}"
    if node["type"] != "CONST":
        raise SetupError("a parameter of the device is an unpacked struct, which a netlist cannot take")
    text: str = node["name"]
    if text.startswith('\\"'):
        return f'"{text[2:-2]}"'
    return re.sub(r"'s?", "'s" if kind.get("signed") else "'", text)


def _types(design: Design, module: str, path: str) -> dict[str, None]:
    """Verilator's tree has no type parameters, so they are read from the text."""
    text = b"\n".join(without_comments(read_source(it)) for it in design.sources if is_hdl(it.name)).decode("latin-1")
    header = re.search(rf"\bmodule\s+{re.escape(module)}\b(?:\s*import[^;]*;)*[^;]*", text)
    names = re.findall(r"(?<!localparam )\btype\s+(\w+)", header[0]) if header else []
    overrides = " ".join(re.findall(rf"(?<!module )\b{re.escape(module)}\s*#[^;]*", text)) if path else ""
    if given := [name for name in names if re.search(rf"\.\s*{name}\b", overrides)]:
        raise SetupError(
            f"{path} is given the type {given[0]}, which a netlist cannot take."
            " Wrap it in a module that sets the type, and name that instance in `rtl_instance`"
        )
    return dict.fromkeys(names)
