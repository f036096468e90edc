"""Reads a top module's ports and parameters, and how it uses its inputs, in any language."""

from collections.abc import Sequence
from typing import NamedTuple

from convdv.core.modules import Module
from convdv.design.description import Design
from convdv.design.elaboration import read_parameters, read_top
from convdv.design.plain_ports import with_plain_ports
from convdv.design.port_members import CompoundPort
from convdv.design.vhdl.proxies import is_vhdl_top, with_proxies
from convdv.design.vhdl_syntax import entities_in
from convdv.ports.naming import words
from convdv.simulators.choice import check_readable

from .pin_uses import PinUses, verilog_pin_uses
from .vhdl_pin_uses import vhdl_pin_uses

_HANDSHAKE_WORDS = {"valid", "vld", "ready", "rdy", "req", "gnt", "stb", "ack", "psel", "pready"}


class Top(NamedTuple):
    """Describes the top module, with any buses among its structs and arrays taken apart."""

    module: Module
    uses: PinUses
    arrays: list[str]  # the unpacked arrays, which `module` has as vectors


def read_module(design: Design) -> Top:
    """Return the top module, or raise SetupError for a design that could not be built."""
    verilog = with_proxies(design)
    arrays = []

    def may_be_of_a_bus(port: CompoundPort, _: Sequence[CompoundPort]) -> bool:
        fields = [member.path[-1] for member in port.members if member.path]
        if not fields:
            arrays.append(port.name)
        return not fields or any(word.endswith(tuple(_HANDSHAKE_WORDS)) for field in fields for word in words(field))

    plain = with_plain_ports(verilog, may_be_of_a_bus)
    check_readable(plain)
    if is_vhdl_top(design.top, design.sources):
        given = {name.lower(): value for name, value in design.parameters.items()}
        generics = entities_in(design.sources)[design.top.lower()].generics
        values = {generic.name: str(given.get(key, generic.default)) for key, generic in generics.items()}
        uses = vhdl_pin_uses(design)
    else:
        values = {name: parameter.value for name, parameter in read_parameters(verilog).items()}
        uses = verilog_pin_uses(plain)
    parameters = {name: " ".join(value.split()) for name, value in values.items()}
    return Top(Module(design.top, read_top(plain).ports, parameters), uses, arrays)
