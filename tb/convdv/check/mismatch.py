"""Compares a job's results with what they should be, and puts a difference into words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays, Case
from convdv.core.errors import waiver_hint
from convdv.core.results import BY_THE_HOST, Failure
from convdv.device.base import Device, floats_of
from convdv.device.checks import is_checked
from convdv_golden import (
    DType,
    Job,
    TensorSpec,
    encode,
    error_bound,
    error_norms,
    exact_sums,
    float_bound,
    mismatches,
    outside_bound,
    ulp_distance,
)

from .patterns import patterns_by_place, patterns_by_value

Locate = Callable[[str, tuple[int, ...]], tuple[int, int]]
"""Gives an element of a result its address, and the cycle at which it was written, which is negative if never."""

_NOTHING: Mapping[str, Any] = {}
_WIDEST_BOUND = 0.25  # as a share of an output; a wider one would pass a sum that has lost much of itself


def tolerance(device: Device, case: Case) -> NDArray[np.float64] | None:
    """Return how far each output of a device that adds floats in another order may be from the golden model."""
    job = case.job
    if not (device.accumulator and job.dtype.is_float and job.operation.adds_floats(job)):
        return None
    accumulator = DType(device.accumulator)
    if floats := floats_of(device):
        bound = float_bound(job, case.inputs, floats, accumulator)
        inputs = {name: floats.read(case.inputs[name], spec.dtype) for name, spec in job.inputs.items()}
    else:
        bound = error_bound(job, case.inputs, accumulator)
        inputs = dict(case.inputs)
    return np.where(exact_sums(job, inputs, accumulator), 0, bound)


def expect_tolerance(case: Case) -> NDArray[np.float64] | None:
    """Return how far each output may be from a job file's `expect`, or None if it must be equal."""
    if not _is_held_to_a_bound(case.job) or "out" not in case.expect:
        return None
    return np.where(exact_sums(case.job, case.inputs), 0, error_bound(case.job, case.inputs))


def _is_held_to_a_bound(job: Job) -> bool:
    return job.get("compare", "exact") == "bound"


def unchecked_outputs(
    device: Device, case: Case, expected: NDArray[Any], bound: NDArray[np.float64] | None
) -> dict[str, int]:
    """Return metrics that count the outputs which the device's tolerance checks, and those it is too wide for."""
    is_held_exactly = "out" in case.expect and not _is_held_to_a_bound(case.job)
    if bound is None or is_held_exactly or not is_checked(device, "wide_bounds"):
        return {}
    if (second_bound := expect_tolerance(case)) is not None:
        bound = np.minimum(bound, second_bound)
    return count_checked(expected, bound)


def count_checked(expected: NDArray[Any], bound: NDArray[np.float64], widest: float = _WIDEST_BOUND) -> dict[str, int]:
    """Count the outputs whose bound is within the share `widest` of their value, and the others.

    A zero is measured against the largest output. It never counts as checked, since a dead device gives it too.
    """
    sizes = np.abs(expected, dtype=np.float64)
    is_zero = sizes == 0
    sizes[is_zero] = sizes.max(initial=0, where=np.isfinite(sizes))
    is_loose = np.isinf(bound) | (bound > widest * sizes)
    return {"checked": int(np.count_nonzero(~is_loose & ~is_zero)), "unchecked": int(np.count_nonzero(is_loose))}


def mostly_unchecked(metrics: Mapping[str, float]) -> Failure | None:
    """Return a failure for a job of which the device's tolerance leaves most outputs unchecked."""
    unchecked = metrics.get("unchecked", 0)
    checked = metrics.get("checked", 0)
    if unchecked <= checked:
        return None
    summary = f"{unchecked:,} outputs are unchecked and {checked:,} checked: the accumulator's bound hides a wrong sum"
    advice = "use shorter sums or small whole numbers, or declare the device's own order with Floats(sum_type=...)"
    return Failure("check", summary, (("hint", f"{advice}; {waiver_hint('wide_bounds')}"),))


def unchecked_expect(device: Device, case: Case) -> Failure | None:
    """Return a failure for a job file whose `compare = "bound"` would pass most of its `expect` as zeros."""
    if (bound := expect_tolerance(case)) is None or not is_checked(device, "wide_bounds"):
        return None
    counts = count_checked(case.expect["out"], bound, widest=1)
    if counts["unchecked"] <= counts["checked"]:
        return None
    summary = f'{counts["unchecked"]:,} values of expect are unchecked: compare = "bound" allows more than their size'
    return Failure("check", summary, (("hint", f"use shorter sums or other data; {waiver_hint('wide_bounds')}"),))


def against_expect(case: Case, actual: Arrays, locate: Locate | None = None) -> Failure | None:
    """Hold results to the `expect` of a job file."""
    found = compare(case.job, case.expect, actual, expect_tolerance(case), locate=locate)
    if not found:
        return None
    return replace(found, kind="expect", summary=found.summary.replace("differ", "differ from the job's expect"))


def compare(
    job: Job,
    expected: Arrays,
    actual: Arrays,
    bound: NDArray[np.float64] | None = None,
    unwritten: Arrays = _NOTHING,
    locate: Locate | None = None,
) -> Failure | None:
    """Return a failure that describes the first result that is wrong, or None.

    Args:
        job: The job whose results these are.
        expected: What they should be.
        actual: What the device gave.
        bound: How far each element of `out` may be off. Without it, all must be equal bit for bit.
        unwritten: For each result, the elements that were never written. They are wrong whatever they hold.
        locate: Finds an element in device memory.
    """
    for key, wanted in expected.items():
        spec = job.results[key]
        got = actual[key]
        own_bound = bound if key == "out" else None
        missing = unwritten.get(key, np.zeros((), bool))
        wrong = wrong_elements(wanted, got, own_bound) | missing
        if not wrong.any():
            continue
        phrases = list(patterns_by_place(spec, wrong))
        if np.count_nonzero(missing) == np.count_nonzero(wrong):
            phrases.insert(0, "never written")
        else:
            phrases += patterns_by_value(spec, wanted[wrong], got[wrong])

        first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        values = f"expected {shown_value(wanted[first], spec)}  got {shown_value(got[first], spec)}"
        details = [("first", f"{element_name(spec, first)}  {values}")]
        cycle = None
        if locate:
            address, written = locate(key, first)
            if written >= 0:
                cycle = written
                details.append(("", f"written to {address:#010x} at cycle {written:,}"))
            elif written == BY_THE_HOST:
                details.append(("", f"written to {address:#010x} by the driver"))
            else:
                details.append(("", f"nothing was written to {address:#010x}"))
        if own_bound is not None:
            details.append(("bound", f"{own_bound[first]:.3g} for this element"))
        if spec.dtype.is_float:
            details.append(("error", _float_errors(spec, wanted, got, first)))
        return Failure("mismatch", _summary(key, wrong, phrases), tuple(details), cycle, (key, first))
    return None


def _summary(key: str, wrong: NDArray[np.bool_], phrases: list[str]) -> str:
    count = np.count_nonzero(wrong)
    what = "outputs" if key == "out" else f"{key} entries"
    summary = f"{count:,} of {wrong.size:,} {what} differ"
    if not phrases:
        return summary
    in_common = ", ".join(phrases)
    return f"{summary}, all {in_common}" if count > 1 else f"{summary}, {in_common}"


def wrong_elements(wanted: NDArray[Any], got: NDArray[Any], bound: NDArray[np.float64] | None) -> NDArray[np.bool_]:
    """Return which elements differ, or with a bound which differ by more than it."""
    return mismatches(wanted, got) if bound is None else outside_bound(wanted, got, bound)


def element_name(spec: TensorSpec, index: tuple[int, ...]) -> str:
    """Return an element as reports name it, such as `y[n=0, k=7, p=2, q=3]`."""
    places = ", ".join(f"{axis}={place}" for axis, place in zip(spec.axes, index, strict=True))
    return f"{spec.name}[{places}]"


def shown_value(value: np.generic, spec: TensorSpec) -> str:
    """Return a value with its bits in hexadecimal."""
    digits = 2 * spec.dtype.size
    return f"{value!s} (0x{int(encode(value, spec.dtype)):0{digits}x})"


def _float_errors(spec: TensorSpec, expected: NDArray[Any], actual: NDArray[Any], index: tuple[int, ...]) -> str:
    ulps = ulp_distance(expected, actual, spec.dtype)
    norms = "  ".join(f"{name} {value:.3g}" for name, value in vars(error_norms(expected, actual)).items())
    return f"{ulps[index]:,.0f} ULP here, {ulps.max():,.0f} at most;  {norms}"
