"""cutlass_profiler's arguments, which are both the command's flags and a CSV file's columns."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from convdv_golden import DType, JobError, Layout, located

from .problem import ACTIVATION, FILTER, OUTPUT, ROLES, Draft, Family, JobKeys, Place, Settings
from .values import read_choice, read_integer, read_layout, read_real, read_switch, read_type, read_word
from .window import Window, window_keys

ArgumentValues = Mapping[str, Any]
"""The value of each argument that was given. Its type is what the argument's reader returns."""

OPERATIONS: dict[str, Family] = {
    "conv2d": "conv",
    "conv3d": "conv",
    "pool": "pool",
    "transpose": "transpose",
    "gemm": "gemm",
}
ACCUMULATORS = ("s32", "f32")  # both are taken, but the operands' type decides which one a job has

POOLS: dict[str, JobKeys] = {
    "max": {"pool": "max"},
    "avg": {"pool": "avg", "count_pad": False},
    "avg_in": {"pool": "avg", "count_pad": True},
}
"""The kinds of pooling, as MIOpen names them."""


class AxisArguments(NamedTuple):
    """Holds the names of the arguments that describe one axis."""

    size: str
    filter: str
    out: str
    pad: str
    pad_end: str
    stride: str
    dilation: str


DEPTH = AxisArguments("d", "t", "z", "pad_d", "pad_d_end", "stride_d", "dilation_d")
HEIGHT = AxisArguments("h", "r", "p", "pad_h", "pad_h_end", "stride_h", "dilation_h")
WIDTH = AxisArguments("w", "s", "q", "pad_w", "pad_w_end", "stride_w", "dilation_w")
AXES = (DEPTH, HEIGHT, WIDTH)

GEMM_ONLY = ("m", "batch_count")
GEMM_SWITCHES = ("shared_w", "x_transposed", "w_transposed")

SHAPE = ("n", "c", "k", "g", *(name for names in zip(*AXES, strict=True) for name in names), *GEMM_ONLY)
"""The arguments of a problem's shape. Each is a whole number."""

TRANSPOSE_SHAPE = ("n", "c", "h", "w")
GEMM_SHAPE = ("m", "n", "k", "batch_count")
CONV_ONLY = ("k", "g")

SPELLINGS = {name: name.replace("_", "::") for axis in AXES for name in (axis.pad, axis.stride, axis.dilation)}
"""cutlass_profiler's other spelling of a flag."""
SPELLINGS |= {"g": "groups", "batch_count": "batch-count"}

_SIZES_2D = {"n": 1, "c": 64, "k": 64, "g": 1, "h": 16, "w": 16}
_SIZES_3D = {"n": 1, "c": 32, "k": 32, "g": 1, "d": 8, "h": 14, "w": 14}
_GEMM_SIZES = {"m": 1024, "n": 1024, "k": 1024, "batch_count": 1}


class _Tensor(NamedTuple):
    dtype: DType | None
    layout: Layout | None


def _read_tensor(text: str) -> _Tensor:
    """Read `type[:layout]`, where `*` leaves either open."""
    type_text, _, layout_text = text.partition(":")
    with located("type"):
        dtype = None if type_text in ("", "*") else read_type(type_text)
    with located("layout"):
        layout = None if layout_text in ("", "*") else read_layout(layout_text)
    return _Tensor(dtype, layout)


class _Matrix(NamedTuple):
    dtype: DType | None
    is_by_column: bool | None


def _read_matrix(text: str) -> _Matrix:
    """Read `type[:order]`, where `*` leaves either open."""
    type_text, _, order = text.partition(":")
    dtype = _read_tensor(type_text).dtype
    if order in ("", "*"):
        return _Matrix(dtype, None)
    with located("layout"):
        return _Matrix(dtype, read_choice(order, {"row": False, "column": True}, aliases={"t": False, "n": True}))


SETTINGS: dict[str, Callable[[str], object]] = {
    "conv_kind": partial(read_word, words=("fprop", "dgrad", "wgrad")),
    **dict.fromkeys(ROLES, _read_tensor),
    "conv_mode": partial(read_word, words=("cross", "conv")),
    "alpha": read_real,
    "beta": read_real,
    "split_k_mode": partial(read_word, words=("serial", "parallel"), aliases={"none": "serial"}),
    "split_k_slices": read_integer,
    "bias": read_switch,
    "relu": read_switch,
    "pool": partial(read_word, words=tuple(POOLS)),
    "vector": partial(read_word, words=("c", "n")),
    **dict.fromkeys(GEMM_SWITCHES, read_switch),
}
"""The arguments that are no part of the shape, each with the function that reads it."""

MATRICES = {"A": ACTIVATION, "B": FILTER, "C": OUTPUT, "D": OUTPUT}
"""cutlass_profiler's names for the tensors of a GEMM. Only a table of GEMMs has such columns, since C is not c."""

FLAG_SETTINGS = SETTINGS | dict.fromkeys(MATRICES, _read_matrix)

# The settings that simply become a key of the job.
_JOB_KEYS = {
    "conv_mode": "mode",
    "alpha": "alpha",
    "beta": "beta",
    "split_k_mode": "split_k_mode",
    "split_k_slices": "split_k",
    "bias": "bias",
    "relu": "relu",
    "vector": "vector",
    **{switch: switch for switch in GEMM_SWITCHES},
}


def reader_of(argument: str) -> Callable[[str], object]:
    """Return the function that reads one value of an argument."""
    return FLAG_SETTINGS.get(argument, read_integer)


def axes_of(count: int) -> tuple[AxisArguments, ...]:
    """Return the arguments of a problem with two or three axes."""
    return AXES[-count:]


def default_shape(is_3d: bool) -> dict[str, int]:
    """Return cutlass_profiler's default for each argument of the shape that has one."""
    defaults = dict(_SIZES_3D if is_3d else _SIZES_2D)
    for axis in axes_of(3 if is_3d else 2):
        defaults |= {axis.filter: 3, axis.pad: 1, axis.stride: 1, axis.dilation: 1}
    return defaults


def operation_name(family: Family, axes: int) -> str:
    """Return what `--operation` calls a problem with so many axes."""
    return f"conv{axes}d" if family == "conv" else family


def settings_of(values: ArgumentValues) -> Settings:
    """Return the settings among the arguments."""
    tensors: dict[str, _Tensor] = {role: values[role] for role in ROLES if role in values}
    keys = {key: values[argument] for argument, key in _JOB_KEYS.items() if argument in values}
    if "pool" in values:
        keys |= POOLS[values["pool"]]
    types = {role: tensor.dtype for role, tensor in tensors.items() if tensor.dtype}
    matrices: dict[str, _Matrix] = {role: values[name] for name, role in MATRICES.items() if name in values}
    types |= {role: matrix.dtype for role, matrix in matrices.items() if matrix.dtype}
    by_column = {role: matrix.is_by_column for role, matrix in matrices.items() if matrix.is_by_column is not None}
    for role, key in ((ACTIVATION, "x_transposed"), (FILTER, "w_transposed")):
        if role in by_column:
            keys[key] = by_column[role]
    return Settings(
        directions=(values["conv_kind"],) if "conv_kind" in values else (),
        types=types,
        layouts={role: tensor.layout for role, tensor in tensors.items() if tensor.layout},
        keys=keys,
        stores_columns=by_column.get(OUTPUT),
    )


def draft_of(place: Place, operation: str | None, values: ArgumentValues, repeats: int = 1) -> Draft:
    """Return the problem that the arguments describe. Without an operation, m makes it a GEMM, and a depth 3-D."""
    family = OPERATIONS[operation or ("gemm" if "m" in values else "conv2d")]
    depth_arguments = [name for name in DEPTH if name in values]
    if depth_arguments and operation in ("conv2d", "transpose"):
        raise JobError(f"{depth_arguments[0]}: {operation} has no depth")
    _check_family(family, values)
    if family == "gemm":
        sizes = {**_GEMM_SIZES, **values}
        product = {"m": sizes["m"], "n": sizes["n"], "k": sizes["k"], "batch": sizes["batch_count"]}
        return Draft(place.name, place.origin, family, product, settings_of(values), repeats)

    is_3d = bool(depth_arguments) or operation == "conv3d"
    axes = axes_of(3 if is_3d else 2)
    complete = {**default_shape(is_3d), **values}
    shape = {"n": complete["n"], "c": complete["c"]}
    if family == "transpose":
        shape["size"] = tuple(complete[axis.size] for axis in axes)
    else:
        shape |= window_keys([_window(axis, complete) for axis in axes])
    if family == "conv":
        shape |= {"k": complete["k"], "groups": complete["g"]}
    return Draft(place.name, place.origin, family, shape, settings_of(values), repeats)


def is_size_of(family: Family, name: str) -> bool:
    """Return whether a family of operations has an argument of the shape."""
    if family == "gemm":
        return name in GEMM_SHAPE
    if family == "transpose":
        return name in TRANSPOSE_SHAPE
    return name not in GEMM_ONLY and (family == "conv" or name not in CONV_ONLY)


def _check_family(family: Family, values: ArgumentValues) -> None:
    """Refuse an argument of the shape that this family of operations does not have."""
    for name in SHAPE:
        if name in values and not is_size_of(family, name):
            raise JobError(f"{name}: is not an argument of {family}")


def _window(axis: AxisArguments, values: Mapping[str, int]) -> Window:
    """Return an axis's window. The output's size, if it is given, sets the end padding or must agree with it."""
    window = Window(
        size=values[axis.size],
        filter=values[axis.filter],
        stride=values[axis.stride],
        dilation=values[axis.dilation],
        pad=values[axis.pad],
        pad_end=values.get(axis.pad_end, values[axis.pad]),
    )
    if axis.out not in values or window.stride <= 0:  # `make_job` refuses such a stride
        return window
    out_size = values[axis.out]
    if out_size < 1:
        raise JobError(f"{axis.out}: must be at least 1, not {out_size}")
    if axis.pad_end not in values:
        return window.with_out_size(out_size)
    if window.out_size != out_size:
        raise JobError(f"{axis.out} is {out_size}, but {axis.pad_end} = {window.pad_end} gives {window.out_size}")
    return window
