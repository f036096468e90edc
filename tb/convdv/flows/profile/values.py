"""Reads single values from the text of a flag or a cell. Each function raises JobError for text that does not fit."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from convdv_golden import DType, JobError, Layout, shown

_Choice = TypeVar("_Choice")

# The types as CUTLASS names them.
_TYPES = {
    "s8": DType.INT8,
    "s32": DType.INT32,
    "fe4m3": DType.E4M3,
    "fe5m2": DType.E5M2,
    "f16": DType.FLOAT16,
    "bf16": DType.BFLOAT16,
    "f32": DType.FLOAT32,
}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}
_TYPE_ALIASES = {str(dtype): dtype for dtype in DType} | {"fp16": DType.FLOAT16, "fp32": DType.FLOAT32}
_LAYOUT_ALIASES = {
    "ncdhw": Layout.NCHW,
    "ndhwc": Layout.NHWC,
    # These two are CUTLASS's names for the layouts of filters.
    "c32rsk32": Layout("nc32hw32"),
    "c64rsk64": Layout("nc64hw64"),
}


def read_choice(text: str, choices: Mapping[str, _Choice], aliases: Mapping[str, _Choice] | None = None) -> _Choice:
    """Return the choice that the text names, in any letter case. An error lists the choices, but not the aliases."""
    known = {**choices, **(aliases or {})}
    if text.lower() not in known:
        raise JobError(f"must be one of {', '.join(choices)}, not {shown(text)}")
    return known[text.lower()]


def read_word(text: str, words: Sequence[str], aliases: Mapping[str, str] | None = None) -> str:
    """Return the one of the words that the text is, in any letter case."""
    return read_choice(text, {word: word for word in words}, aliases)


def read_switch(text: str) -> bool:
    return read_choice(text, {"0": False, "1": True}, aliases={"false": False, "true": True})


def read_integer(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        raise JobError(f"must be a whole number of at most 18 digits, not {shown(text)}")
    return int(text)


def read_real(text: str) -> float:
    is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    if not is_number or math.isinf(float(text)):
        raise JobError(f"must be a finite number, not {shown(text)}")
    return float(text)


def read_layout(text: str) -> Layout:
    return read_choice(text, {str(layout): layout for layout in Layout}, _LAYOUT_ALIASES)


def read_type(text: str) -> DType:
    return read_choice(text, _TYPES, _TYPE_ALIASES)


def type_name(dtype: DType) -> str:
    """Return CUTLASS's name for a type, such as f16, u8 or s4."""
    if dtype in _TYPE_NAMES:
        return _TYPE_NAMES[dtype]
    if integer := re.fullmatch(r"(?P<unsigned>u?)int(?P<bits>\d+)", dtype):
        return (integer["unsigned"] or "s") + integer["bits"]
    return str(dtype)
