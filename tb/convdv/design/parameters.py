"""Writes a parameter's value as Verilator's `-G` reads it."""

import os
import re
from numbers import Integral

import numpy as np

from convdv.core.errors import SetupError

_LITERAL = re.compile(
    r"""".*"|[-+]?(\d[\d_]*(\.\d*)?|\.\d+)([eE][-+]?\d+)?|0[xX][\da-fA-F]+(\.?[\da-fA-F]*[pP][-+]?\d+)?"""
    r"""|-?\d*'[sS]?[bBoOdDhH]?[\da-fA-FxXzZ?_]+"""
)


def literal(name: str, value: object) -> int | str:
    """Text that is a Verilog number, or is in quotes already, stays as it is."""
    if isinstance(value, Integral | np.bool_):
        return _integer(int(value))
    if not isinstance(value, str | os.PathLike) or (isinstance(value, str) and _LITERAL.fullmatch(value)):
        return str(value)
    if '"' in (text := os.fspath(value)):
        raise SetupError(f"the parameter {name}: Verilator takes no quotation mark inside a string, as in {text}")
    return f'"{text}"'


def _integer(value: int) -> int | str:
    """Verilator cuts a plain number to 32 signed bits."""
    if -(2**31) <= value < 2**31:
        return value
    if 0 < value < 2**32:
        return f"32'd{value}"
    bits = max(64, value.bit_length() + 1)
    return f"{bits}'sh{value % 2**bits:x}"
