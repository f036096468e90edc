"""cutlass_profiler's arguments, which are both the command's flags and a CSV file's columns."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from convdv_golden import DType, JobError, Layout, located, shown

from .problem import ROLES, Draft, Family, Settings, end_padding

_T = TypeVar("_T")

OPERATIONS: dict[str, Family] = {"conv2d": "conv", "conv3d": "conv", "pool": "pool", "transpose": "transpose"}
TYPE_NAMES = {
    DType.INT8: "s8",
    DType.INT32: "s32",
    DType.E4M3: "fe4m3",
    DType.E5M2: "fe5m2",
    DType.FLOAT16: "f16",
    DType.BFLOAT16: "bf16",
    DType.FLOAT32: "f32",
}
_TYPE_ALIASES = {str(dtype): dtype for dtype in DType} | {"fp16": DType.FLOAT16, "fp32": DType.FLOAT32}
_LAYOUT_ALIASES = {"ncdhw": Layout.NCHW, "ndhwc": Layout.NHWC}
_LAYOUT_ALIASES |= {"c32rsk32": Layout("nc32hw32"), "c64rsk64": Layout("nc64hw64")}  # CUTLASS's names for the filters
POOLS: dict[str, dict[str, Any]] = {  # as MIOpen names them
    "max": {"pool": "max"},
    "avg": {"pool": "avg", "count_pad": False},
    "avg_in": {"pool": "avg", "count_pad": True},
}


class AxisNames(NamedTuple):
    size: str
    filter: str
    out: str
    pad: str
    pad_end: str
    stride: str
    dilation: str


AXES = tuple(
    AxisNames(size, taps, out, f"pad_{size}", f"pad_{size}_end", f"stride_{size}", f"dilation_{size}")
    for size, taps, out in ("dtz", "hrp", "wsq")
)
SHAPE = ("n", "c", "k", "g", *(name for names in zip(*AXES, strict=True) for name in names))
# cutlass_profiler's other spellings of a flag.
SPELLINGS = {"g": "groups"} | {
    name: name.replace("_", "::") for axis in AXES for name in (axis.pad, axis.stride, axis.dilation)
}
ACCUMULATORS = ("s32", "f32")  # the operands' type decides which one a job has
_DEFAULTS = {2: {"h": 16, "w": 16, "c": 64, "k": 64}, 3: {"d": 8, "h": 14, "w": 14, "c": 32, "k": 32}}


def named(choices: Mapping[str, _T], text: str, aliases: Mapping[str, _T] | None = None) -> _T:
    known = {**choices, **(aliases or {})}
    if text.lower() not in known:
        raise JobError(f"must be one of {', '.join(choices)}, not {shown(text)}")
    return known[text.lower()]


def whole(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        raise JobError(f"must be a whole number of at most 18 digits, not {shown(text)}")
    return int(text)


def real(text: str) -> float:
    if not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) or math.isinf(float(text)):
        raise JobError(f"must be a finite number, not {shown(text)}")
    return float(text)


def read_layout(text: str) -> Layout:
    return named({str(layout): layout for layout in Layout}, text, _LAYOUT_ALIASES)


def _tensor(text: str) -> tuple[DType | None, Layout | None]:
    """`type[:layout]`, where `*` leaves either open."""
    dtype, _, layout = text.partition(":")
    types = {name: dtype for dtype, name in TYPE_NAMES.items()}
    with located("type"):
        first = None if dtype in ("", "*") else named(types, dtype, _TYPE_ALIASES)
    with located("layout"):
        return first, None if layout in ("", "*") else read_layout(layout)


def _word(*words: str, **aliases: str) -> Callable[[str], str]:
    return partial(named, {word: word for word in words}, aliases=aliases)


_switch = partial(named, {"0": False, "1": True}, aliases={"false": False, "true": True})

# How each argument that is no part of the shape is read.
SETTINGS: dict[str, Callable[[str], Any]] = {
    "conv_kind": _word("fprop", "dgrad", "wgrad"),
    **dict.fromkeys(ROLES, _tensor),
    "conv_mode": _word("cross", "conv"),
    "alpha": real,
    "beta": real,
    "split_k_mode": _word("serial", "parallel", none="serial"),
    "split_k_slices": whole,
    "bias": _switch,
    "relu": _switch,
    "pool": _word(*POOLS),
    "vector": _word("c", "n"),
}
_JOB_KEYS = {"conv_mode": "mode", "split_k_slices": "split_k"}


def settings_of(values: Mapping[str, Any]) -> Settings:
    tensors = {role: values[role] for role in ROLES if role in values}
    plain = [name for name in SETTINGS if name in values and name not in ("conv_kind", "pool", *ROLES)]
    return Settings(
        kinds=(values["conv_kind"],) if "conv_kind" in values else (),
        types={role: dtype for role, (dtype, _) in tensors.items() if dtype},
        layouts={role: layout for role, (_, layout) in tensors.items() if layout},
        keys={_JOB_KEYS.get(name, name): values[name] for name in plain} | POOLS.get(values.get("pool", ""), {}),
    )


def draft_of(name: str, origin: str, operation: str | None, values: Mapping[str, Any], repeats: int = 1) -> Draft:
    """With cutlass_profiler's defaults. Without an operation, a depth makes the problem 3-D."""
    deep = [key for key in AXES[0] if key in values]
    family = OPERATIONS[operation or "conv2d"]
    if deep and operation in ("conv2d", "transpose"):
        raise JobError(f"{deep[0]}: {operation} has no depth")
    axes = AXES if deep or operation == "conv3d" else AXES[1:]
    sizes = {"n": 1, "g": 1, **_DEFAULTS[len(axes)], **values}
    shape = {"n": sizes["n"], "c": sizes["c"], "size": tuple(sizes[axis.size] for axis in axes)}
    foreign = {"conv": [], "pool": ["k", "g"], "transpose": [key for key in SHAPE if key not in ("n", "c", "h", "w")]}
    if wrong := [key for key in foreign[family] if key in values]:
        raise JobError(f"{wrong[0]}: is not an argument of {family}")
    if family != "transpose":
        windows = [_window(axis, sizes) for axis in axes]
        shape |= {key: tuple(window[key] for window in windows) for key in windows[0]}
    if family == "conv":
        shape |= {"k": sizes["k"], "groups": sizes["g"]}
    return Draft(name, origin, family, shape, settings_of(values), repeats)


def _window(axis: AxisNames, values: Mapping[str, int]) -> dict[str, int]:
    taps, pad = values.get(axis.filter, 3), values.get(axis.pad, 1)
    stride, dilation = values.get(axis.stride, 1), values.get(axis.dilation, 1)
    size, span, pad_end = values[axis.size], (taps - 1) * dilation + 1, values.get(axis.pad_end, pad)
    if axis.out in values and stride > 0:
        out = values[axis.out]
        if out < 1:
            raise JobError(f"{axis.out}: must be at least 1, not {out}")
        if axis.pad_end not in values:
            pad_end = end_padding(size, span, stride, pad, out)
        elif (follows := (size + pad + pad_end - span) // stride + 1) != out:
            raise JobError(f"{axis.out} is {out}, but {axis.pad_end} = {pad_end} gives {follows}")
    return {"filter": taps, "stride": stride, "dilation": dilation, "pad": pad, "pad_end": pad_end}


def type_name(dtype: DType) -> str:
    """Other integers are named as CUTLASS names them, such as u8 and s4."""
    return TYPE_NAMES.get(dtype) or re.sub(r"^(u?)int(?=\d+$)", lambda found: found[1] or "s", dtype)
