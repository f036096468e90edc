"""A top module's ports and parameters, as Verilator elaborates them."""

import json
import math
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from convdv.core.errors import SetupError
from convdv.core.modules import Module, ModulePort
from convdv.design.description import Design
from convdv.design.parameters import literal
from convdv.design.snapshot import Snapshot, take_snapshot
from convdv.tools.tether import tethered
from convdv.tools.toolchain import verilator

from .diagnostics import advice

Node = Mapping[str, Any]
_ERROR_LINES = 12


def read_module(design: Design) -> Module:
    tree = elaborated(design)
    nodes = {node["addr"]: node for node in nodes_in(tree) if "addr" in node}
    top = next(it for it in tree["modulesp"] if it["type"] == "MODULE" and it["origName"] == design.top)
    variables = [it for it in top.get("stmtsp", ()) if it["type"] == "VAR"]
    ports = [port_of(it, nodes) for it in variables if it.get("direction", "NONE") != "NONE"]
    parameters = {it["name"]: _value(it, nodes) for it in variables if it.get("isGParam")}
    return Module(design.top, ports, parameters)


def reading_arguments(design: Design, snapshot: Snapshot) -> list[str]:
    options = "--timing --timescale 1ns/1ps -Wno-fatal -Wno-lint -Wno-style"
    values = [f"-G{name}={literal(name, value)}" for name, value in design.parameters.items()]
    return [*options.split(), "--top-module", design.top, *values, *snapshot.arguments]


def elaborated(design: Design) -> Node:
    tool, snapshot = verilator(), take_snapshot(design.sources, design.flags)
    command = [str(tool.path), "--json-only", "--json-only-output", "tree.json", *reading_arguments(design, snapshot)]
    with tempfile.TemporaryDirectory(prefix="convdv-") as folder:
        snapshot.write(Path(folder))
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
        with tethered(command, cwd=folder, env=tool.environment, **output) as process:
            said, _ = process.communicate()
        if process.returncode:
            lines = said[max(0, said.find("%Error")) :].splitlines()[:_ERROR_LINES]
            errors = snapshot.with_original_names("\n".join(f"  {line}" for line in lines))
            raise SetupError(f"Verilator could not read the design:\n{errors}{advice(errors)}")
        tree: Node = json.loads(Path(folder, "tree.json").read_text(errors="replace"), strict=False)
    return tree


def nodes_in(tree: Node) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        waiting += (it for value in node.values() if isinstance(value, list) for it in value if isinstance(it, dict))


def port_of(variable: Node, nodes: Mapping[str, Node]) -> ModulePort:
    kind, unpacked = nodes[variable["dtypep"]], ""
    while kind["type"] in ("UNPACKARRAYDTYPE", "REFDTYPE"):
        kind, unpacked = nodes[kind["refDTypep"]], unpacked + kind.get("declRange", "")
    return ModulePort(variable["name"], variable["direction"].lower(), _width(kind, nodes), unpacked)


def _width(kind: Node, nodes: Mapping[str, Node]) -> int:
    if members := [_width(it, nodes) for it in kind.get("membersp", ())]:
        return max(members) if kind["type"] == "UNIONDTYPE" else sum(members)
    ranges = re.findall(r"(-?\d+):(-?\d+)", kind.get("declRange") or kind.get("range") or "")
    inner = nodes.get(kind.get("refDTypep", ""))
    return math.prod(abs(int(left) - int(right)) + 1 for left, right in ranges) * (_width(inner, nodes) if inner else 1)


def _value(parameter: Node, nodes: Mapping[str, Node]) -> str:
    constant = next((it["name"] for it in parameter.get("valuep", ()) if it["type"] == "CONST"), "...")
    if not (found := re.fullmatch(r"(\d+)'s?h([\da-f]+)", constant)):
        return " ".join(constant.replace('\\"', '"').split())
    bits, value = int(found[1]), int(found[2], 16)
    data = value.to_bytes(-(-bits // 8))
    if bits not in (8, 32) and re.fullmatch(rb"[\w./-]{2,}", data):  # Verilog keeps a string as a number
        return f'"{data.decode()}"'
    return str(value - 2**bits if nodes[parameter["dtypep"]].get("signed") and value >> bits - 1 else value)
