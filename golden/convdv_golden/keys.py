"""The keys of a job: which operations take each one, and how its value is read."""

import math
import numbers
import re
import reprlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from .errors import JobError, did_you_mean
from .formats import DType
from .job import CONV_OPS, POOL_OPS, Compare, Direction, Mode, Op, Pool, SplitKMode, Vector
from .layouts import Layout

MAX_EXTENT = 65_535
MAX_WINDOW = 255
MAX_SPLIT_K = 64
MAX_SEED = 2**63 - 1  # the largest integer of TOML

_ALIASES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "ncdhw": "nchw", "ndhwc": "nhwc"}

# What other tools call our keys and values, where the spelling is too far off for a fuzzy match.
_OTHER_NAMES = {
    "filter": ("kernel_size", "kernel", "kernel_shape", "ksize", "window", "pool_size", "r", "t"),
    "pad": ("padding", "pads", "pad_h", "pad_w", "pad_d"),
    "n": ("batch", "batch_size", "mb"),
    "c": ("channels", "in_channels", "ic"),
    "k": ("out_channels", "filters", "oc"),
    "size": ("shape", "input_size", "h", "w", "height", "width", "depth"),
    "groups": ("g",),
    "op": ("operation", "conv_kind"),
    "count_pad": ("count_include_pad",),
    "split_k": ("split_k_slices",),
    "tensors": ("npz", "data", "inputs"),
    "avg": ("average", "mean"),
    "float16": ("half", "f16"),
    "float32": ("float", "f32"),
    "int8": ("s8", "i8"),
    "e4m3": ("float8_e4m3fn",),
    "e5m2": ("bf8", "float8_e5m2"),
    "nhwc": ("channels_last",),
    "conv_fprop": ("conv", "conv2d", "conv3d"),
}
_TRANSPOSED = re.compile(r"deconv.*|conv.*transpose.*|transpose.*conv.*")


def shown(value: object) -> str:
    """A value as a message quotes it, cut short if it is long."""
    if isinstance(value, bool):
        return str(value).lower()
    try:
        return reprlib.repr(str(value) if isinstance(value, str) else value)
    except ValueError:  # Python refuses to print integers of thousands of digits
        return "a huge number"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message that proposes the key or value that was probably meant."""
    choices = list(choices)
    if Op.CONV_DGRAD in choices and _TRANSPOSED.fullmatch(word.lower()):
        return "; a transposed convolution is a conv_dgrad whose c and size are those of its output"
    known = [choice for choice in choices if word.lower() in _OTHER_NAMES.get(choice, ())]
    return did_you_mean(known[0] if known else word, choices)


def read_number(value: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        hint = "; leave out the quotes" if isinstance(value, str) and value[-1:].isdigit() else ""
        raise JobError(f"must be a number, not {shown(value)}{hint}")
    if isinstance(value, numbers.Integral):
        return int(value)
    if not math.isfinite(value):
        raise JobError(f"must be finite, not {value}")
    return float(value)


def read_integer(low: int, high: int, value: Any) -> int:
    number = read_number(value)
    if number != int(number):
        raise JobError(f"must be a whole number, not {number}")
    if not low <= number <= high:
        raise JobError(f"must be from {low:,} to {high:,}, not {shown(number)}")
    return int(number)


def _read_flag(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise JobError(f"must be true or false, not {shown(value)}")
    return bool(value)


def _read_name(choices: Iterable[str], value: Any) -> str:
    by_name = {str(choice): choice for choice in choices}
    name = _ALIASES.get(value.lower(), value.lower()) if isinstance(value, str) else ""
    if name not in by_name:
        raise JobError(f"must be one of {', '.join(by_name)}, not {shown(value)}{suggestion(name, by_name)}")
    return by_name[name]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _read_size(value: Any) -> tuple[int, ...]:
    if not _is_list(value) or len(value) not in (2, 3):
        raise JobError(f"must be [H, W] or [D, H, W], and [1, W] for 1-D, not {shown(value)}")
    return tuple(read_integer(1, MAX_EXTENT, entry) for entry in value)


def _read_per_axis(low: int, value: Any) -> int | tuple[int, ...]:
    if _is_list(value):
        return tuple(read_integer(low, MAX_WINDOW, entry) for entry in value)
    return read_integer(low, MAX_WINDOW, value)


class Key(NamedTuple):
    """The operations that take a key, and the function that checks and normalises its value."""

    ops: tuple[Op, ...]
    read: Callable[[Any], Any]
    per_axis: bool = False


def _named(ops: tuple[Op, ...], choices: Iterable[str]) -> Key:
    return Key(ops, partial(_read_name, tuple(choices)))


def _count(ops: tuple[Op, ...], high: int = MAX_EXTENT) -> Key:
    return Key(ops, partial(read_integer, 1, high))


def _per_axis(ops: tuple[Op, ...], low: int) -> Key:
    return Key(ops, partial(_read_per_axis, low), per_axis=True)


_ALL = tuple(Op)
_WINDOWED = (*CONV_OPS, *POOL_OPS)
_SCALED = (*CONV_OPS, Op.TRANSPOSE)
_OPERAND_TYPES = [dtype for dtype in DType if dtype is not DType.INT32]

KEYS = {
    "op": _named(_ALL, Op),
    "n": _count(_ALL),
    "c": _count(_ALL),
    "k": _count(CONV_OPS),
    "size": Key(_ALL, _read_size),
    "filter": _per_axis(_WINDOWED, 1),
    "stride": _per_axis(_WINDOWED, 1),
    "dilation": _per_axis(_WINDOWED, 1),
    "pad": _per_axis(_WINDOWED, 0),
    "pad_end": _per_axis(_WINDOWED, -MAX_WINDOW),
    "groups": _count(CONV_OPS),
    "mode": _named(CONV_OPS, get_args(Mode)),
    "dtype": _named(_ALL, _OPERAND_TYPES),
    "out_dtype": _named(CONV_OPS, DType),
    "dy_dtype": _named((Op.CONV_DGRAD, Op.CONV_WGRAD), _OPERAND_TYPES),
    "layout": _named(_WINDOWED, Layout),
    "filter_layout": _named(CONV_OPS, Layout),
    "out_layout": _named(_WINDOWED, Layout),
    "alpha": Key(_SCALED, read_number),
    "beta": Key(_SCALED, read_number),
    "bias": Key(CONV_OPS, _read_flag),
    "relu": Key(CONV_OPS, _read_flag),
    "split_k": _count(CONV_OPS, MAX_SPLIT_K),
    "split_k_mode": _named(CONV_OPS, get_args(SplitKMode)),
    "pool": _named(POOL_OPS, get_args(Pool)),
    "count_pad": Key(POOL_OPS, _read_flag),
    "halo_in": _per_axis(POOL_OPS, 0),
    "halo_out": _per_axis(POOL_OPS, 0),
    "vector": _named((Op.TRANSPOSE,), get_args(Vector)),
    "direction": _named((Op.TRANSPOSE,), get_args(Direction)),
    "seed": Key(_ALL, partial(read_integer, 0, MAX_SEED)),
    "compare": _named(_WINDOWED, get_args(Compare)),
}
