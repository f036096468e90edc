"""Reads single values as users type them. Each reader returns the value in its usual form, or raises JobError."""

import math
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard, TypeVar

import numpy as np

from .errors import JobError, did_you_mean, shown

Name = TypeVar("Name", bound=str)

INT32_MIN = -(2**31)
INT32_MAX = 2**31 - 1
_FLOAT32_OVERFLOW = 2**128 - 2**103  # from here up, a number rounds to float32's infinity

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
    "x_zero": ("x_zero_point", "input_zero_point", "zero_point"),
    "w_zero": ("w_zero_point", "weight_zero_point"),
    "out_zero": ("y_zero", "y_zero_point", "output_zero_point"),
    "out_scale": ("y_scale", "output_scale"),
    "a_zero": ("a_zero_point",),
    "b_zero": ("b_zero_point",),
    "uint8": ("u8",),
    "avg": ("average", "mean"),
    "float16": ("half", "f16"),
    "float32": ("float", "f32"),
    "int8": ("s8", "i8"),
    "e4m3": ("float8_e4m3fn",),
    "e5m2": ("bf8", "float8_e5m2"),
    "nhwc": ("channels_last",),
    "conv_fprop": ("conv", "conv2d", "conv3d"),
    "matmul": ("gemm", "bmm", "linear", "dense"),
    "x_transposed": ("transa", "trans_a", "transpose_a", "adj_x"),
    "w_transposed": ("transb", "trans_b", "transpose_b", "adj_y"),
}
_TRANSPOSED = re.compile(r"deconv.*|conv.*transpose.*|transpose.*conv.*")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Propose the key or value that was probably meant, by its spelling or by what other tools call it.

    Args:
        word: What the user typed.
        choices: The names that would have been right.

    Returns:
        The end of a message, or "" if nothing fits.
    """
    choices = list(choices)
    if "conv_dgrad" in choices and _TRANSPOSED.fullmatch(word.lower()):
        return "; a transposed convolution is a conv_dgrad whose c and size are those of its output"
    known = [choice for choice in choices if word.lower() in _OTHER_NAMES.get(choice, ())]
    return did_you_mean(known[0] if known else word, choices)


def usual_spelling(value: object) -> str:
    """Return a name in lower case and with its alias resolved, or "" for a value that is no text."""
    if not isinstance(value, str):
        return ""
    return _ALIASES.get(value.lower(), value.lower())


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Return whether a value is a list, a tuple or a vector of NumPy."""
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def read_name(choices: Iterable[Name], value: object) -> Name:
    """Read one of `choices`, in any case."""
    listed = tuple(choices)
    name = usual_spelling(value)
    for choice in listed:
        if choice == name:
            return choice
    names = list(map(str, listed))
    raise JobError(f"must be one of {', '.join(names)}, not {shown(value)}{suggestion(name, names)}")


def read_number(value: object) -> int | float:
    """Read a finite number. A boolean is none."""
    if type(value) is int:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        hint = "; leave out the quotes" if isinstance(value, str) and value[-1:].isdigit() else ""
        raise JobError(f"must be a number, not {shown(value)}{hint}")
    if isinstance(value, numbers.Integral):
        return int(value)
    if not math.isfinite(value):
        raise JobError(f"must be finite, not {value}")
    return float(value)


def read_integer(low: int, high: int, value: object) -> int:
    """Read a whole number from `low` to `high`. 1.0 serves as 1."""
    if type(value) is int and low <= value <= high:  # by far the commonest, and read in inner loops
        return value
    number = read_number(value)
    if number != int(number):
        raise JobError(f"must be a whole number, not {number}")
    if not low <= number <= high:
        raise JobError(f"must be from {low:,} to {high:,}, not {shown(number)}")
    return int(number)


def read_float32(value: object) -> float:
    """Read a number, and round it to float32, where it must be finite."""
    number = read_number(value)
    if number in (0, 1):  # the usual scales, which need no rounding
        return float(number)
    if abs(number) >= _FLOAT32_OVERFLOW:
        raise JobError(f"must be finite in float32, and {shown(number)} is not")
    with np.errstate(all="ignore"):
        return float(np.float32(number))


def read_flag(value: object) -> bool:
    """Read true or false. A number is neither."""
    if not isinstance(value, bool | np.bool_):
        raise JobError(f"must be true or false, not {shown(value)}")
    return bool(value)


def read_text(value: object) -> str:
    """Read any text."""
    if not isinstance(value, str):
        raise JobError(f"must be text, not {shown(value)}")
    return value
