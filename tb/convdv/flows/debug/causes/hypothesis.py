"""Holds what the search for a cause works with: samples of the device's results, and hypotheses about them."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.check.mismatch import wrong_elements
from convdv.core.cases import Arrays
from convdv.device.base import Device
from convdv.device.reference import expected_results
from convdv_golden import DType, Job, TensorSpec, decode, edit_job, encode

Array = NDArray[Any]
Kind = Literal[
    "moved",
    "filter_order",
    "sign",
    "rounding",
    "scale",
    "overflow",
    "terms",
    "padding",
    "offset",
    "bit",
    "stale",
    "power_up",
    "stall",
]
BIT_FAULTS: Mapping[str, Callable[[Array, Any], Array]] = {
    "stuck at 0": lambda bits, mask: bits & ~mask,
    "stuck at 1": lambda bits, mask: bits | mask,
    "inverted": lambda bits, mask: bits ^ mask,
}


class Cause(NamedTuple):
    """Says how the device's results differ from the right ones."""

    kind: Kind
    text: str
    bits: int | None = None  # the width at which something overflows


class Sample(NamedTuple):
    """Holds one result of one job, as it should be and as the device gave it."""

    device: Device
    job: Job
    inputs: Arrays
    key: str  # the result's, in `job.results`
    expected: Array
    actual: Array
    bound: NDArray[np.float64] | None  # how far the device may be off, if it adds floats in an order of its own

    @property
    def spec(self) -> TensorSpec:
        return self.job.results[self.key]

    def differs_from(self, values: Array) -> NDArray[np.bool_]:
        """Return where the device's result is not `values`."""
        return wrong_elements(values, self.actual, self.bound)

    def reference(self, arrays: Mapping[str, Array] | None = None, /, **keys: Any) -> Array:
        """Return the reference's result with some input arrays and job keys changed. It may raise anything."""
        job = edit_job(self.job, **keys) if keys else self.job
        inputs = {**self.inputs, **(arrays or {})}
        return expected_results(self.device, job, {name: inputs[name] for name in job.inputs})[self.key]


class Hypothesis(NamedTuple):
    """Holds a possible cause, and what a device with that fault would give.

    `predict` may mask the elements of which it knows nothing. It raises for a job that the fault does not apply to.
    """

    kind: Kind
    text: str
    predict: Callable[[Sample], Array]
    bits: int | None = None  # as in a `Cause`


def wrapped(values: Array, bits: int, signed: bool = True) -> Array:
    """Return what is left of integers in a register of so many bits."""
    spare = np.uint64(64 - bits)
    at_the_top = values.astype(np.int64).view(np.uint64) << spare
    if signed:
        return at_the_top.view(np.int64) >> np.int64(spare)
    return (at_the_top >> spare).view(np.int64)


def as_result(values: Array, spec: TensorSpec) -> Array:
    """Return values as the result's type holds them. Integers keep their low bits."""
    if not spec.dtype.is_float:
        values = wrapped(values, spec.dtype.number_format.bits, spec.dtype.number_format.signed)
    return values.astype(spec.dtype.holder)


def with_faulty_bit(values: Array, dtype: DType, bit: int, fault: str) -> Array:
    """Return values of a type with one of `BIT_FAULTS` in a bit."""
    bits = encode(values, dtype)
    return decode(BIT_FAULTS[fault](bits, bits.dtype.type(1 << bit)), dtype)
