"""A top module's ports and parameters, in any language."""

from convdv.core.modules import Module
from convdv.design.description import Design
from convdv.design.vhdl import entities_in, is_vhdl, with_netlists
from convdv.simulators.choice import DEFAULT_SIMULATOR


def read_module(design: Design) -> Module:
    module = DEFAULT_SIMULATOR.read_module(with_netlists(design))
    generics = entities_in(list(filter(is_vhdl, design.sources))).get(design.top.lower(), {}).values()
    given = {name.lower(): value for name, value in design.parameters.items()}
    values = {it.name: " ".join(str(given.get(it.name.lower(), it.default)).split()) for it in generics}
    return module._replace(parameters=values | module.parameters)
