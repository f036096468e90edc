"""The keys of a job: how a value is read, and what it is when left out."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .errors import JobError, did_you_mean
from .formats import DType
from .schema import read_flag, read_integer, read_number, shown

MAX_EXTENT = 65_535
MAX_WINDOW = 255
SAME = "same"  # a value of `pad`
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
}
_TRANSPOSED = re.compile(r"deconv.*|conv.*transpose.*|transpose.*conv.*")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message that proposes the key or value that was probably meant."""
    choices = list(choices)
    if "conv_dgrad" in choices and _TRANSPOSED.fullmatch(word.lower()):
        return "; a transposed convolution is a conv_dgrad whose c and size are those of its output"
    known = [choice for choice in choices if word.lower() in _OTHER_NAMES.get(choice, ())]
    return did_you_mean(known[0] if known else word, choices)


def _read_name(choices: Iterable[str], value: Any) -> str:
    by_name = {str(choice): choice for choice in choices}
    name = _ALIASES.get(value.lower(), value.lower()) if isinstance(value, str) else ""
    if name not in by_name:
        raise JobError(f"must be one of {', '.join(by_name)}, not {shown(value)}{suggestion(name, by_name)}")
    return by_name[name]


def _read_type(widest: int, value: Any) -> DType:
    """A known type, or any integer of up to `widest` bits."""
    name = _ALIASES.get(value.lower(), value.lower()) if isinstance(value, str) else ""
    with suppress(ValueError):
        if (dtype := DType(name)).is_float or dtype.number_format.bits <= widest:
            return dtype
    known = [dtype for dtype in DType.known() if dtype.is_float or dtype.number_format.bits <= widest]
    raise JobError(
        f"must be one of {', '.join(known)}, not {shown(value)}{suggestion(name, [*known, 'uint8'])}"
        f" (int2 to int{widest} and uint1 to uint{widest} serve too)"
    )


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _read_size(value: Any) -> tuple[int, ...]:
    if not is_list(value) or len(value) not in (2, 3):
        raise JobError(f"must be [H, W] or [D, H, W], and [1, W] for 1-D, not {shown(value)}")
    return tuple(read_integer(1, MAX_EXTENT, entry) for entry in value)


def _read_per_axis(low: int, value: Any) -> int | tuple[int, ...]:
    if is_list(value):
        return tuple(read_integer(low, MAX_WINDOW, entry) for entry in value)
    return read_integer(low, MAX_WINDOW, value)


@dataclass(frozen=True)
class Key:
    """One key of an operation."""

    read: Callable[[Any], Any]  # checks a value and gives it in its usual, hashable form, or raises JobError
    default: Any = None  # a value, or a function of the keys before it; None if it must be given
    usual: Sequence[Any] = ()  # what random jobs choose from
    per_axis: bool = False

    @classmethod
    def integer(cls, low: int, high: int, default: Any = None) -> "Key":
        usual = {low, low + 1, (low + high) // 2, high - 1, high}
        return cls(partial(read_integer, low, high), default, sorted(it for it in usual if low <= it <= high))

    @classmethod
    def number(cls, default: Any = None) -> "Key":
        return cls(read_number, default, (1, -1, 0, 0.5, 2, 0.3))

    @classmethod
    def flag(cls, default: bool | None = None) -> "Key":
        return cls(read_flag, default, (False, True))

    @classmethod
    def choice(cls, names: Iterable[str] | Callable[[], Iterable[str]], default: Any = None) -> "Key":
        """`names` is a function where more can be registered."""
        if isinstance(names, Iterable):
            usual = tuple(names)
            return cls(partial(_read_name, usual), default, usual)
        return cls(lambda value: _read_name(names(), value), default)

    @classmethod
    def choice_or_none(cls, names: Iterable[str]) -> "Key":
        """The default is None, which a file spells "none"."""
        usual = tuple(names)

        def read(value: Any) -> str | None:
            name = "none" if value is None else _read_name((*usual, "none"), value)
            return None if name == "none" else name

        return cls(read, lambda _: None, usual)

    @classmethod
    def for_each_axis(cls, low: int, default: Any = None) -> "Key":
        """One whole number, or one for each spatial axis."""
        return cls(partial(_read_per_axis, low), default, range(max(low, 0), max(low, 0) + 3), per_axis=True)

    def default_among(self, keys: Mapping[str, Any]) -> Any:
        return self.default(keys) if callable(self.default) else self.default


SIZE = Key(_read_size)
DTYPE = Key.choice(lambda: [dtype for dtype in DType.known() if dtype.is_operand])
OPERAND_DTYPE = Key(partial(_read_type, 16))
RESULT_DTYPE = Key(partial(_read_type, 64))
SEED = Key.integer(0, MAX_SEED, default=0)
