"""Writes a register map as a C header."""

import re

from convdv.core.errors import SetupError

from .description import Description


def header_text(description: Description) -> str:
    """Return a header with a macro for each register's address, and two for each field."""
    lines = [f"/* convdv writes this from {description.files[0].name}. */", "#pragma once"]
    defined: set[str] = set()
    for register in description.registers.values():
        name = _macro_name(f"{description.name}_{register.path}")
        macros = {name: f"{register.address:#x}u"}
        for field in register.fields:
            macros[f"{name}_{_macro_name(field.name)}_SHIFT"] = str(field.shift)
            macros[f"{name}_{_macro_name(field.name)}_MASK"] = f"{field.mask:#x}u"
        if twice := sorted(defined & macros.keys()):
            raise SetupError(f"{description.files[0]}: two registers or fields would be {twice[0]} in C")
        defined |= macros.keys()
        lines += ["", *(f"#define {macro} {value}" for macro, value in macros.items())]
    return "\n".join(lines) + "\n"


def _macro_name(path: str) -> str:
    return "_".join(re.findall(r"\w+", path)).upper()
