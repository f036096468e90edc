"""Finds what a VHDL type is made of, and writes the values of generics."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, SupportsIndex

from convdv.core.errors import SetupError
from convdv.design.parameters import whole_number
from convdv.design.vhdl_syntax import Array, Declaration, Definition, Discrete, Entity, Record, Subtype, VhdlFile


class Bit(NamedTuple):
    """Stands for `std_ulogic` or `bit`."""


_BITS = "std_logic std_ulogic bit x01 x01z ux01 ux01z"
_VECTORS = """
    std_logic_vector std_ulogic_vector bit_vector signed unsigned u_signed u_unsigned unresolved_signed
    unresolved_unsigned sfixed ufixed u_sfixed u_ufixed unresolved_sfixed unresolved_ufixed float float32 float64
"""
_STANDARD_TYPES: dict[str, Definition | Bit] = {
    **dict.fromkeys(_BITS.split(), Bit()),
    **dict.fromkeys(_VECTORS.split(), Array(1, Subtype("std_ulogic", "std_ulogic"))),
    **dict.fromkeys(("integer", "natural", "positive", "boolean", "character"), Discrete()),
    "integer_vector": Array(1, Subtype("integer", "integer")),
    "boolean_vector": Array(1, Subtype("boolean", "boolean")),
    "string": Array(1, Subtype("character", "character")),
}
_BARE_LITERAL = re.compile(r"[\w.#+-]+( \w+)?")  # a number, an enumeration's value, or a time


class Types:
    """Knows the types that an entity's generics and ports can have."""

    def __init__(self, entity: Entity, files: Sequence[VhdlFile]) -> None:
        packages = {name: types for file in files for name, types in file.packages.items()}
        used = set(re.findall(r"\w+", entity.context.lower()))
        self._definitions = dict(_STANDARD_TYPES)
        # Packages may give one name to different types. Those that the entity uses come last, and so win.
        for name in sorted(packages, key=lambda name: name in used):
            self._definitions |= packages[name]

    def base_name(self, subtype: Subtype) -> str:
        """Return the name of the type that a subtype comes down to."""
        name = subtype.mark
        passed = set()
        while isinstance(parent := self._definitions.get(name), Subtype) and name not in passed:
            passed.add(name)
            name = parent.mark
        return name

    def definition(self, subtype: Subtype) -> Array | Record | Discrete | Bit | None:
        """Return what a subtype is made of, or None if that is not bits."""
        found = self._definitions.get(self.base_name(subtype))
        return None if isinstance(found, Subtype) else found

    def literal(self, value: object, generic: Declaration) -> str:
        """Return a configuration's value as a VHDL literal of the generic's type, or raise SetupError."""
        base = self.base_name(generic.subtype)
        text = str(value)
        if base == "string":
            return '"' + text.removeprefix('"').removesuffix('"').replace('"', '""') + '"'
        number = int(value) if isinstance(value, SupportsIndex) else whole_number(text)
        definition = self.definition(generic.subtype)
        if isinstance(definition, Array):
            return _bit_string(text.strip('"'), number, generic)
        if isinstance(definition, Bit) and (bit := text.strip("'") if number is None else str(number)) in ("0", "1"):
            return f"'{bit}'"
        if number is not None:
            return {"boolean": "true" if number else "false", "real": f"{number}.0"}.get(base, str(number))
        if isinstance(value, float):
            return f"{value:.17e}"
        if not _BARE_LITERAL.fullmatch(text.strip('"')):
            raise SetupError(f"the generic {generic.name} is a {generic.subtype.text}, and cannot be {value!r}")
        return text.strip('"')


def _bit_string(text: str, number: int | None, generic: Declaration) -> str:
    if (size := re.match(r"(\d+)'", text)) and number is not None:
        bits = int(size[1])
        return f'"{number % 2**bits:0{bits}b}"'
    if re.fullmatch(r"[01]+", text):
        return f'"{text}"'
    raise SetupError(f"""the generic {generic.name} is a vector; give its bits, as in "0101" or "4'h5", not {text}""")


def generic_values(entity: Entity, types: Types, given: Mapping[str, object]) -> dict[str, str]:
    """Return the VHDL of each generic's value, by its name in lower case. `given` has such keys too."""
    values = {}
    missing = []
    for key, generic in entity.generics.items():
        if key in given:
            values[key] = types.literal(given[key], generic)
        elif generic.default:
            values[key] = generic.default
        else:
            missing.append(generic.name)
    if missing:
        raise SetupError(
            f"{entity.name} has no default for {', '.join(missing)}. Give each generic a value in the adapter's"
            f" `configs`, or to `convdv init` as -G {missing[0]}=VALUE"
        )
    return values
