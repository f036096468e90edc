"""Checks a user's array, and brings its values into a tensor's type."""

from typing import NamedTuple

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.formats import Array, DType, as_input

from .layouts import TensorSpec

_FLOAT_FOR_INTEGER_BYTES = {1: np.float32, 2: np.float32, 4: np.float64, 8: np.longdouble}


class Fitted(NamedTuple):
    """Holds values in a tensor's type, and which of them had to be rounded."""

    values: Array
    inexact: Array


def checked(values: Array, spec: TensorSpec) -> Array:
    """Return an array in the tensor's holder type, or raise JobError. One that is in that type already is trusted."""
    values = np.asarray(values)
    check_shape_and_type(values.shape, values.dtype, spec)
    dtype = spec.dtype
    fills_holder = dtype.is_float or dtype.number_format.bits == 8 * dtype.size
    if values.dtype == dtype.holder and fills_holder:
        return values
    return fitted(values, dtype).values


def check_shape_and_type(shape: tuple[int, ...], dtype: np.dtype[np.generic], spec: TensorSpec) -> None:
    """Refuse an array of the wrong shape, or one that holds no ordinary numbers."""
    is_time = dtype.kind == "m"  # NumPy counts timedelta64 among the integers
    if is_time or not issubclass(dtype.type, np.integer | np.floating):
        hint = "; if it comes from ml_dtypes, save as float32" if dtype.kind in "Vf" else ""
        raise JobError(f"holds {dtype}, not NumPy integers or floats{hint}")
    if shape != spec.shape:
        axes = ", ".join(spec.axes)
        raise JobError(f"has shape {list(shape)}, but the job needs {list(spec.shape)}, in the order [{axes}]")


@np.errstate(all="ignore")
def fitted(values: Array, dtype: DType) -> Fitted:
    """Bring values into a type. Floats are rounded once, and integer types must fit exactly."""
    if not dtype.is_float:
        return _as_integers(values, dtype)
    if dtype is DType.FLOAT32 and values.dtype.kind == "f":
        held = values.astype(np.float32, order="C", copy=False)
    else:
        held = blockwise(lambda block: _rounded(_as_floats(block), dtype), values)
    inexact = blockwise(lambda given, kept: (kept != _as_floats(given)) & ~np.isnan(given), values, held)
    return Fitted(held, inexact)


def first_of(values: Array, chosen: Array) -> str:
    """Describe the first chosen element and its index, for a message."""
    index = [int(place) for place in np.unravel_index(chosen.argmax(), values.shape)]
    return f"{str(values[*index]).removesuffix('.0')} at {index}"


def _as_integers(values: Array, dtype: DType) -> Fitted:
    int_format = dtype.int_format
    held = values.astype(dtype.holder, order="C", copy=False)
    wrong = held != values
    if int_format.bits < 8 * int_format.size:
        wrong |= (held < int_format.low) | (held > int_format.high)
    if wrong.any():
        article = "an" if dtype[0] in "aeio" else "a"
        raise JobError(
            f"{first_of(values, wrong)} is not {article} {dtype}: a whole number, {int_format.low} to {int_format.high}"
        )
    return Fitted(held, wrong)


def _as_floats(values: Array) -> Array:
    """Return floats as they are, and integers in a float type that holds every one of their width."""
    if values.dtype.kind == "f":
        return values
    return values.astype(_FLOAT_FOR_INTEGER_BYTES[values.itemsize])


def _rounded(values: Array, dtype: DType) -> Array:
    if dtype is DType.FLOAT32:
        return values.astype(np.float32, order="C", copy=False)
    return as_input(_rounded_to_odd(values), dtype)


def _rounded_to_odd(values: Array) -> Array:
    """Return float32 with a sticky last bit, so that rounding it to a narrower type is like rounding once."""
    narrow = values.astype(np.float32, order="C")
    if values.itemsize > narrow.itemsize:
        moves = (narrow != values) & (narrow.view(np.uint32) & 1 == 0)
        toward = np.where(values > narrow, np.float32(np.inf), np.float32(-np.inf))
        np.nextafter(narrow, toward, out=narrow, where=moves)
    return narrow
