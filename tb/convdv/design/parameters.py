"""Writes a configuration's values for the tools. A key that starts with a backtick names a macro."""

import os
import re
from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np

from convdv.core.errors import SetupError

from .flag_rules import BENCH_MACRO_PREFIX, SIMULATORS_MACROS
from .flags import without_macros

_MACRO_MARK = "`"
_STRING = r'".*"'
_DECIMAL = r"[-+]?(\d[\d_]*(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_HEXADECIMAL = r"0[xX][\da-fA-F]+(\.?[\da-fA-F]*[pP][-+]?\d+)?"  # as in C, which Verilator's -G reads too
_BASED = r"-?\d*'[sS]?[bBoOdDhH]?[\da-fA-FxXzZ?_]+"
_NUMBER = re.compile(f"{_DECIMAL}|{_HEXADECIMAL}|{_BASED}")
_WHOLE_NUMBER = re.compile(r"(?P<sign>-?)(?:\d*'s?(?P<base>[bodh]))?(?P<digits>[\da-f_]+)", re.IGNORECASE)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}


def parameters_in(config: Mapping[str, object]) -> dict[str, object]:
    """Return a configuration without its macros."""
    return {key: value for key, value in config.items() if not key.startswith(_MACRO_MARK)}


def with_macros(flags: Sequence[str], config: Mapping[str, object]) -> list[str]:
    """Return the flags with a configuration's macros, which go over any of the same name.

    True defines a macro as 1, and False and None leave it undefined. Any other value is the macro's text.
    """
    macros = {key[1:]: value for key, value in config.items() if key.startswith(_MACRO_MARK)}
    for key in config:
        if key.startswith(("+define+", "-D")):
            raise SetupError(
                f'configs: {key!r} is no parameter; write a macro with a backtick, as in {{"`FAST": True}}'
            )
    flags = list(without_macros(flags, macros))
    for name, value in macros.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise SetupError(f"configs: {name!r} cannot be the name of a macro")
        if name.startswith(BENCH_MACRO_PREFIX) or name in SIMULATORS_MACROS:
            raise SetupError(f"configs: the macro {name} is the bench's")
        if isinstance(value, bool | np.bool_):
            value = 1 if value else None
        if value is not None:
            flags.append(f"-D{name}={value}")
    return flags


def literal(name: str, value: object) -> int | str:
    """Return a parameter's value as Verilator's `-G` reads it. Text that is a number, or is in quotes, stays so."""
    if isinstance(value, Integral | np.bool_):
        return _integer(int(value))
    if not isinstance(value, str | os.PathLike):
        return str(value)
    text = os.fspath(value)
    if isinstance(value, str) and (is_number(text) or re.fullmatch(_STRING, text)):
        return text
    if '"' in text:
        raise SetupError(f"the parameter {name}: Verilator takes no quotation mark inside a string, as in {text}")
    return f'"{text}"'


def expression(name: str, value: object) -> str:
    """Return a parameter's value as Verilog, which unlike `-G` has no 0x."""
    text = str(literal(name, value))
    if not re.fullmatch(_HEXADECIMAL, text):
        return text
    return repr(float.fromhex(text)) if "p" in text.lower() else str(_integer(int(text, 16)))


def is_number(text: str) -> bool:
    """Return whether text is a number as a parameter's value."""
    return bool(_NUMBER.fullmatch(text))


def whole_number(text: str) -> int | None:
    """Return the value of a Verilog number such as 12 or 8'hff, whatever its size, or None for other text."""
    found = _WHOLE_NUMBER.fullmatch(text)
    if not found:
        return None
    try:
        return int(found["sign"] + found["digits"].replace("_", ""), _BASES[(found["base"] or "d").lower()])
    except ValueError:  # a digit is too large for the base
        return None


def _integer(value: int) -> int | str:
    """Return a number with a size if it needs one, since Verilator cuts a plain one to 32 signed bits."""
    if -(2**31) <= value < 2**31:
        return value
    if 0 < value < 2**32:
        return f"32'd{value}"
    bits = max(64, value.bit_length() + 1)
    return f"{bits}'sh{value % 2**bits:x}"
