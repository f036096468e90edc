"""Checking a user's arrays, and bringing their values into a tensor's type."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .blocks import blockwise
from .errors import JobError, located
from .formats import Array, DType, as_input
from .job import Job
from .layouts import TensorSpec
from .options import check_own_input


def checked_inputs(job: Job, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The job's inputs in their holder types. Arrays that are in those types already are taken as they are."""
    checked = {}
    for name, spec in job.inputs.items():
        with located(f"array '{name}'"):
            if name not in inputs:
                raise JobError(f"is missing; the job reads {', '.join(job.inputs)}")
            checked[name] = _checked(inputs[name], spec)
            if name in job.operation.constrained:
                job.operation.check_input(job, name, checked[name])
            check_own_input(job, name, checked[name])
    return checked


def checked_results(job: Job, results: Mapping[str, Array]) -> dict[str, Array]:
    """The job's results in their holder types."""
    specs = job.results
    if not isinstance(results, Mapping) or results.keys() != specs.keys():
        raise JobError(f"must be a dict of {', '.join(specs)}")
    return {name: _checked(results[name], spec) for name, spec in specs.items()}


def _checked(values: Array, spec: TensorSpec) -> Array:
    values, dtype = np.asarray(values), spec.dtype
    check_form(values.shape, values.dtype, spec)
    fills_holder = dtype.is_float or dtype.number_format.bits == 8 * dtype.size
    return values if values.dtype == dtype.holder and fills_holder else fitted(values, dtype)[0]


def check_form(shape: tuple[int, ...], dtype: np.dtype[Any], spec: TensorSpec) -> None:
    """Refuse an array of the wrong shape, or one that holds no plain numbers."""
    if not issubclass(dtype.type, np.integer | np.floating) or dtype.kind == "m":
        hint = "; if it comes from ml_dtypes, save as float32" if dtype.kind in "Vf" else ""
        raise JobError(f"holds {dtype}, not NumPy integers or floats{hint}")
    if shape != spec.shape:
        axes = ", ".join(spec.axes)
        raise JobError(f"has shape {list(shape)}, but the job needs {list(spec.shape)}, in the order [{axes}]")


@np.errstate(all="ignore")
def fitted(values: Array, dtype: DType) -> tuple[Array, Array]:
    """Values in `dtype`, and which of them had to be rounded. Integer types must fit exactly."""
    if not dtype.is_float:
        held = values.astype(dtype.holder, order="C", copy=False)
        wrong, form = held != values, dtype.number_format
        if form.bits < 8 * form.size:
            wrong |= (held < form.low) | (held > form.high)
        if wrong.any():
            a = "an" if dtype[0] in "aeio" else "a"
            raise JobError(f"{first_of(values, wrong)} is not {a} {dtype}: a whole number, {form.low} to {form.high}")
        return held, wrong
    if dtype is DType.FLOAT32 and values.dtype.kind == "f":
        held = values.astype(np.float32, order="C", copy=False)
    else:
        held = blockwise(lambda block: _rounded(_as_floats(block), dtype), values)
    return held, blockwise(lambda block, kept: (kept != _as_floats(block)) & ~np.isnan(block), values, held)


def _as_floats(values: Array) -> Array:
    """Integers go to a float type that holds every one of their width."""
    if values.dtype.kind == "f":
        return values
    return values.astype({1: np.float32, 2: np.float32, 4: np.float64}.get(values.itemsize, np.longdouble))


def _rounded(values: Array, dtype: DType) -> Array:
    if dtype is DType.FLOAT32:
        return values.astype(np.float32, order="C", copy=False)
    return as_input(_rounded_to_odd(values), dtype)


def first_of(values: Array, chosen: Array) -> str:
    """The first chosen element and its index, for a message."""
    index = [int(i) for i in np.unravel_index(chosen.argmax(), values.shape)]
    return f"{str(values[*index]).removesuffix('.0')} at {index}"


def _rounded_to_odd(values: Array) -> Array:
    """float32 with a sticky last bit, so that rounding it to a narrower type is like rounding once."""
    narrow = values.astype(np.float32, order="C")
    if values.itemsize > narrow.itemsize:
        move = (narrow != values) & (narrow.view(np.uint32) & 1 == 0)
        toward = np.where(values > narrow, np.float32(np.inf), np.float32(-np.inf))
        np.nextafter(narrow, toward, out=narrow, where=move)
    return narrow
