"""Finds the instances of VHDL entities in a design's Verilog, and the generics that they give."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.design.file_kinds import is_the_benchs, is_verilog, read_source
from convdv.design.parameters import whole_number
from convdv.design.tokens import without_comments
from convdv.design.vhdl_syntax import ENCODING

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"  # nested up to four deep


class Use(NamedTuple):
    """Describes how the Verilog instantiates one entity."""

    name: str  # as it is spelt there
    generics: dict[str, object]
    port_names: list[str]


class Verilog:
    """Holds the text of the user's Verilog. It cannot be elaborated before the entities in it have their ports."""

    def __init__(self, files: Sequence[Path]) -> None:
        own = [file for file in files if is_verilog(file.name) and not is_the_benchs(file)]
        self._text = "\n".join(without_comments(read_source(file)).decode(ENCODING) for file in own)
        self.modules = set(re.findall(r"\bmodule\s+(\w+)", self._text))

    def uses(self, entities: Collection[str], configured: Mapping[str, object]) -> list[Use]:
        """Return a use for each of these entities that is instantiated. `configured` has the top's parameters."""
        # As in `mac #(.Width(8)) u_mac (.a(a))`: the entity, its generics and its ports.
        pattern = rf"\b({'|'.join(entities)})\b\s*(?:#\s*({_BRACKETS}))?\s*\w+\s*({_BRACKETS})"
        uses: dict[str, Use] = {}
        for name, generics, ports in re.findall(pattern, self._text, re.IGNORECASE) if entities else ():
            if name in self.modules:
                continue
            values = self._values(name, generics, configured)
            use = uses.setdefault(name, Use(name, values, []))
            if use.generics != values:
                raise SetupError(f"the instances of {name} have different generics; instantiate them in a VHDL entity")
            use.port_names.extend(re.findall(r"\.\s*\\?(\w+)", ports))
        return list(uses.values())

    def default_of(self, name: str) -> str | None:
        """Return the default of the first parameter of this name, or None if there is none."""
        declared = re.search(rf"\b(?:parameter|localparam)\b[^;]*?\b{re.escape(name)}\s*=\s*([^,;)]+)", self._text)
        return declared[1].strip() if declared else None

    def _values(self, entity: str, generics: str, configured: Mapping[str, object]) -> dict[str, object]:
        """Return the values in an instance's `#(...)`, of which none can be an expression."""
        values: dict[str, object] = {}
        for name, brackets in re.findall(rf"\.\s*(\w+)\s*({_BRACKETS})", generics):
            given = brackets[1:-1].strip()
            if given in configured:
                values[name] = configured[given]
                continue
            text = self.default_of(given) or given
            if not text.startswith('"') and whole_number(text) is None:
                raise SetupError(f"the generic {name} of {entity}: give a number, a string or a parameter, not {given}")
            values[name] = text
        if generics.strip("() \n") and not values:
            raise SetupError(f"give the generics of {entity} by name, as in #(.Width(8))")
        return values
