"""Writes the two entities that GHDL runs: one that measures an entity's ports, and one that links them to the bench."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from convdv.core.errors import SetupError
from convdv.design.vhdl_syntax import Array, Declaration, Discrete, Entity, Record, Subtype
from convdv.harness.wrapper import DEVICE_INSTANCE

from .types import Types

MEASURING_TOP = "convdv_widths"
LINKED_TOP = "convdv_top"
_LINK = "work.convdv_link"


class Wire(NamedTuple):
    """Describes a port, or one field of a port that is a record. The bench sees it as a vector."""

    port: Declaration
    path: str  # such as `request.addr`
    subtype: Subtype

    @property
    def is_input(self) -> bool:
        """Whether the bench drives it. An `inout` is usually an output that the entity reads back."""
        return self.port.mode == "in"


class Tops:
    """Writes the VHDL around one entity.

    Args:
        entity: The entity.
        types: The types that it can use.
        generics: The VHDL of each generic's value.
    """

    def __init__(self, entity: Entity, types: Types, generics: Mapping[str, str]) -> None:
        self._entity = entity
        self._types = types
        self._generics = generics
        self._ranges: dict[str, str] = {}  # a name for the text of each discrete subtype
        self.wires = [wire for port in entity.ports for wire in self._wires_of(port, port.name, port.subtype)]

    def measuring(self) -> str:
        """Return an entity that prints a line with the width of each wire."""
        signals = [f"signal {port.name} : {port.subtype.text};" for port in self._entity.ports]
        steps = []
        for wire in self.wires:
            steps += ["convdv_at := 1;", *self._moves("put", wire.path, wire.subtype)]
            steps.append(f"{_LINK}.send(integer'image(convdv_at - 1));")
        variables = ["variable convdv_bits : string(1 to 0);", "variable convdv_at : natural;"]
        return self._top(MEASURING_TOP, signals, _block("process", variables, [*steps, "wait;"]))

    def linked(self, widths: Sequence[int]) -> str:
        """Return an entity that holds the user's, and passes its wires of these widths to and from the bench."""
        declarations = []
        drives = []
        input_bits = 0
        for number, port in enumerate(self._entity.ports):
            if port.mode != "in":
                declarations.append(f"signal {port.name} : {port.subtype.text};")
                continue
            width = sum(width for wire, width in zip(self.wires, widths, strict=True) if wire.port is port)
            decoder = f"convdv_decode_{number}"
            declarations += self._decoder(decoder, port)
            declarations.append(f"signal {port.name} : {decoder}_type := {decoder}((1 to {width} => '0'));")
            part = f"({input_bits + 1} to {input_bits + width})"
            drives += [
                f"if convdv_inputs{part} /= convdv_last_inputs{part} then",
                f"  {port.name} <= {decoder}(convdv_inputs{part});",
                "end if;",
            ]
            input_bits += width

        variables = [
            f"variable convdv_inputs, convdv_last_inputs : string(1 to {input_bits});",
            f"variable convdv_bits : string(1 to {sum(widths) - input_bits});",
            "variable convdv_at : natural;",
        ]
        steps = [f"{_LINK}.receive(convdv_inputs);", *drives, "convdv_last_inputs := convdv_inputs;"]
        steps += [f"{_LINK}.settle;", "convdv_at := 1;"]
        for wire in self.wires:
            if not wire.is_input:
                steps += self._moves("put", wire.path, wire.subtype)
        steps.append(f"{_LINK}.send(convdv_bits);")
        return self._top(LINKED_TOP, declarations, [*self._instance(), *_block("process", variables, steps)])

    def _wires_of(self, port: Declaration, path: str, subtype: Subtype) -> Iterator[Wire]:
        definition = self._types.definition(subtype)
        if isinstance(definition, Record):
            for field in definition.fields:
                yield from self._wires_of(port, f"{path}.{field.name}", field.subtype)
        else:
            yield Wire(port, path, subtype)

    def _decoder(self, name: str, port: Declaration) -> list[str]:
        """Return the declarations of a function that makes a port's value from its bits."""
        header = f"function {name}(convdv_bits : string) return {name}_type is"
        variables = [
            f"variable convdv_value : {name}_type;",
            "variable convdv_at : natural := convdv_bits'left;",
            "variable convdv_position : integer;",
        ]
        steps = [*self._moves("take", "convdv_value", port.subtype), "return convdv_value;"]
        return [f"subtype {name}_type is {port.subtype.text};", *_block(header, variables, steps)]

    def _moves(self, verb: Literal["put", "take"], value: str, subtype: Subtype) -> list[str]:
        """Return the statements that put a value into `convdv_bits`, or take it from there, leftmost part first."""
        definition = self._types.definition(subtype)
        if definition is None:
            raise SetupError(
                f"a port of {self._entity.name} has the type {subtype.text}, which is not made of bits, integers and"
                " enumerations that `sources` declares; put the entity into one with plain ports"
            )
        if isinstance(definition, Record):
            fields = definition.fields
            return [line for field in fields for line in self._moves(verb, f"{value}.{field.name}", field.subtype)]
        if isinstance(definition, Array):
            indices = [f"convdv_i{value.count('(')}_{axis}" for axis in range(definition.dimensions)]
            lines = self._moves(verb, f"{value}({', '.join(indices)})", definition.element)
            for axis, index in reversed(list(enumerate(indices, start=1))):
                lines = [f"for {index} in {value}'range({axis}) loop", *_indented(lines), "end loop;"]
            return lines
        call = f"{_LINK}.{verb}(convdv_bits, convdv_at"
        if not isinstance(definition, Discrete):
            return [f"{call}, {value});"]
        name = self._ranges.setdefault(subtype.text, f"convdv_range_{len(self._ranges)}")
        bounds = f"{name}'pos({name}'low), {name}'pos({name}'high)"
        if verb == "put":
            return [f"{call}, {name}'pos({value}), {bounds});"]
        return [f"{call}, convdv_position, {bounds});", f"{value} := {name}'val(convdv_position);"]

    def _instance(self) -> list[str]:
        lines = [f"{DEVICE_INSTANCE} : entity work.{self._entity.name}"]
        if self._generics:
            lines.append(f"  generic map ({', '.join(f'{name} => {name}' for name in self._generics)})")
        return [*lines, f"  port map ({', '.join(f'{port.name} => {port.name}' for port in self._entity.ports)});"]

    def _top(self, name: str, declarations: Sequence[str], statements: Sequence[str]) -> str:
        """Return an entity without ports, in which the user's generics are constants."""
        generics = self._entity.generics
        constants = [
            f"constant {key} : {generics[key].subtype.text} := {text};" for key, text in self._generics.items()
        ]
        ranges = [f"subtype {range_name} is {text};" for text, range_name in self._ranges.items()]
        body = _block(f"architecture convdv of {name} is", [*constants, *ranges, *declarations], statements)
        return "\n".join([self._entity.context, f"entity {name} is", "end;", "", *body, ""])


def _block(header: str, declarations: Sequence[str], statements: Sequence[str]) -> list[str]:
    end = "end process;" if header == "process" else "end;"
    return [header, *_indented(declarations), "begin", *_indented(statements), end]


def _indented(lines: Sequence[str]) -> list[str]:
    return [textwrap.indent(line, "  ") for line in lines]
