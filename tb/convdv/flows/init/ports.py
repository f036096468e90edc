"""Reads a top module's ports and parameters, in any language."""

from convdv.core.modules import Module
from convdv.design.description import Design
from convdv.design.elaboration import read_top
from convdv.design.vhdl import entities_in, with_netlists
from convdv.simulators.choice import check_readable


def read_module(design: Design) -> Module:
    """Return the top module, or raise SetupError for a design that could not be built."""
    verilog = with_netlists(design)
    check_readable(verilog)
    module = read_top(verilog).module
    # The netlist of an entity has no parameters, so its generics are read from the VHDL.
    given = {name.lower(): value for name, value in design.parameters.items()}
    generics = entities_in(design.sources).get(design.top.lower(), {})
    values = {generic.name: " ".join(str(given.get(key, generic.default)).split()) for key, generic in generics.items()}
    return module._replace(parameters=values | module.parameters)
