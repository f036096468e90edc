"""A top module's ports and parameters, in any language."""

import re

from convdv.design.description import Design
from convdv.design.description import Module as Module
from convdv.design.description import Port as Port
from convdv.design.hdl_text import without_comments
from convdv.design.snapshot import read_source
from convdv.design.units import is_hdl
from convdv.design.vhdl import entities_in, is_vhdl, with_netlists
from convdv.simulators.choice import DEFAULT_SIMULATOR

_NUMBER = re.compile(r"-?\d[\d_]*|\d+'s?[bodh][\da-f_]+", re.IGNORECASE)


def read_module(design: Design) -> Module:
    module = DEFAULT_SIMULATOR.read_module(with_netlists(design))
    generics = entities_in(list(filter(is_vhdl, design.sources))).get(design.top.lower(), {}).values()
    given = {name.lower(): value for name, value in design.parameters.items()}
    values = {it.name: " ".join(str(given.get(it.name.lower(), it.default)).split()) for it in generics}
    return module._replace(parameters=values | module.parameters)


def plain_defaults(design: Design, module: Module) -> dict[str, str]:
    """Those that are written as one number. Any other may follow from another parameter, so a copy could go stale."""
    text = b"\n".join(without_comments(read_source(it)) for it in design.sources if is_hdl(it.name)).decode("latin-1")
    own = "".join(re.findall(rf"\bmodule\s+{re.escape(module.name)}\b.*?\bendmodule\b", text, re.DOTALL))
    written = {name: re.findall(rf"\b{re.escape(name)}\s*=(?!=)([^,;)]*)", own) for name in module.parameters}
    return {name: it[0].strip() for name, it in written.items() if len(it) == 1 and _NUMBER.fullmatch(it[0].strip())}
