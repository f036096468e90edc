"""Tells from VHDL's syntax which of a top entity's inputs are clocks, and which are resets."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from convdv.design.description import Design
from convdv.design.file_kinds import is_vhdl, read_source
from convdv.design.vhdl_syntax import entities_in, nodes_of, syntax_tree, text_of

from .pin_uses import PinUses

if TYPE_CHECKING:
    from tree_sitter import Node

_EDGE = re.compile(r"(?:rising|falling)_edge\s*\(\s*(\w+)|(\w+)\s*'\s*event")
_LEVEL = re.compile(r"if[\s(]+(\w+)\s*=\s*'([01])'")
_CONSTANT = re.compile(r"""[\s(]*(others\s*=>[\s(]*)*('.'|x?"\w*"|\d+|false|true)[\s)]*""")
_ASSOCIATION = re.compile(r"\s*(\w+)\s*=>\s*(\w+)\s*")
_MOST_DEPTH = 32  # an entity may instantiate itself


def vhdl_pin_uses(design: Design) -> PinUses:
    """Follow the inputs through named port maps, to the processes that they clock or reset."""
    architectures = {}
    for file in filter(is_vhdl, design.sources):
        for architecture in nodes_of(syntax_tree(read_source(file).lower()), "architecture_definition"):
            architectures[text_of(next(nodes_of(architecture, "name")))] = architecture
    uses = PinUses()
    ports = [port.name.lower() for port in entities_in(design.sources)[design.top.lower()].ports]

    def read(entity: str, sources: Mapping[str, str], depth: int) -> None:
        if entity not in architectures or not sources or depth > _MOST_DEPTH:
            return
        for process in nodes_of(architectures[entity], "process_statement"):
            _read_process(process, sources, uses)
        for instance in nodes_of(architectures[entity], "component_instantiation_statement"):
            pairs = (_ASSOCIATION.fullmatch(text_of(pair)) for pair in nodes_of(instance, "association_element"))
            passed_on = {pair[1]: sources[pair[2]] for pair in pairs if pair and pair[2] in sources}
            name = text_of(next(nodes_of(instance, "name"))).partition("(")[0].rpartition(".")[2].strip()
            read(name, passed_on, depth + 1)

    read(design.top.lower(), dict(zip(ports, ports, strict=True)), 0)
    return uses


def _read_process(process: "Node", sources: Mapping[str, str], uses: PinUses) -> None:
    clocks = {"".join(names) for names in _EDGE.findall(text_of(process))}
    uses.clocks.update(sources[name] for name in clocks & sources.keys())
    waiting = list(nodes_of(process, "if_statement")) if clocks else []
    for branch in waiting:  # it grows by the branches inside
        waiting += nodes_of(branch, "if_statement")
        level = _LEVEL.match(text_of(branch))
        if level and level[1] in sources.keys() - clocks and _sets_mostly_literals(branch):
            uses.reset_levels[sources[level[1]], level[2] == "0"] += 1


def _sets_mostly_literals(branch: "Node") -> bool:
    """Judge an `if` without its other branches. Not all need be literals, since a state's name looks like a signal."""
    parts = nodes_of(branch, "waveform", "elsif_statement", "else_statement")
    are_literals = [bool(_CONSTANT.fullmatch(text_of(part))) for part in parts if part.type == "waveform"]
    return any(are_literals) and 2 * sum(are_literals) >= len(are_literals)
