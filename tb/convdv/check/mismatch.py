"""Compares a job's results with what they should be, and puts a difference into words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays, Case
from convdv.core.errors import waiver_hint
from convdv.core.results import Failure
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

from .patterns import describe

Locate = Callable[[str, tuple[int, ...]], tuple[int, int]]
_NOTHING: Mapping[str, Any] = {}
_WIDEST_BOUND = 0.25  # as a share of an output; a wider one would pass a sum that has lost much of itself


def tolerance(device: Device, case: Case) -> NDArray[np.float64] | None:
    """For each output, how far a device that adds floats in another order may be from the golden model."""
    job = case.job
    if not (device.accumulator and job.dtype.is_float and job.operation.adds_floats(job)):
        return None
    accumulator = DType(device.accumulator)
    if floats := floats_of(device):
        bound = float_bound(job, case.inputs, floats, accumulator)
        inputs = {name: floats.read(case.inputs[name], spec.dtype) for name, spec in job.inputs.items()}
    else:
        bound, inputs = error_bound(job, case.inputs, accumulator), dict(case.inputs)
    return np.where(exact_sums(job, inputs, accumulator), 0, bound)


def expect_tolerance(case: Case) -> NDArray[np.float64] | None:
    """The same for a job file's `expect`."""
    if case.job.compare != "bound" or "out" not in case.expect:
        return None
    return np.where(exact_sums(case.job, case.inputs), 0, error_bound(case.job, case.inputs))


def unchecked_outputs(
    device: Device, case: Case, expected: NDArray[Any], bound: NDArray[np.float64] | None
) -> dict[str, int]:
    """Return metrics that count the outputs which the device's tolerance checks, and those it is too wide for."""
    is_held_exactly = "out" in case.expect and case.job.compare == "exact"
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
    unchecked, checked = metrics.get("unchecked", 0), metrics.get("checked", 0)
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
    return found and replace(
        found, kind="expect", summary=found.summary.replace("differ", "differ from the job's expect")
    )


def compare(
    job: Job,
    expected: Arrays,
    actual: Arrays,
    bound: NDArray[np.float64] | None = None,
    unwritten: Arrays = _NOTHING,
    locate: Locate | None = None,
) -> Failure | None:
    """Bit for bit, unless there is a bound for `out`. An element never written is wrong whatever it holds."""
    for key, wanted in expected.items():
        spec, got = job.results[key], actual[key]
        limited = bound if key == "out" else None
        wrong = wrong_elements(wanted, got, limited)
        missing = unwritten.get(key, np.zeros((), bool))
        wrong |= missing
        if not wrong.any():
            continue
        count = np.count_nonzero(wrong)
        phrases = describe(spec, wrong, wanted, got)
        if np.count_nonzero(missing) == count:
            phrases = ["never written", *(phrase for phrase in phrases if phrase.startswith(("with", "on", "in")))]
        what = "outputs" if key == "out" else f"{key} entries"
        summary = f"{count:,} of {wrong.size:,} {what} differ"
        if phrases:
            summary += f", {'all ' if count > 1 else ''}{', '.join(phrases)}"

        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        values = f"expected {shown_value(wanted[index], spec)}  got {shown_value(got[index], spec)}"
        details, cycle = [("first", f"{element_name(spec, index)}  {values}")], None
        if locate:
            address, written = locate(key, index)
            cycle = written if written >= 0 else None
            when = f"written to {address:#010x} at cycle {written:,}"
            details.append(("", when if written >= 0 else f"nothing was written to {address:#010x}"))
        if limited is not None:
            details.append(("bound", f"{limited[index]:.3g} for this element"))
        if spec.dtype.is_float:
            details.append(("error", _float_errors(spec, wanted, got, index)))
        return Failure("mismatch", summary, tuple(details), cycle, (key, index))
    return None


def wrong_elements(wanted: NDArray[Any], got: NDArray[Any], bound: NDArray[np.float64] | None) -> NDArray[np.bool_]:
    return mismatches(wanted, got) if bound is None else outside_bound(wanted, got, bound)


def element_name(spec: TensorSpec, index: tuple[int, ...]) -> str:
    return f"{spec.name}[{', '.join(f'{axis}={i}' for axis, i in zip(spec.axes, index, strict=True))}]"


def shown_value(value: np.generic, spec: TensorSpec) -> str:
    return f"{value!s} ({int(encode(value, spec.dtype)):#0{2 + 2 * spec.dtype.size}x})"


def _float_errors(spec: TensorSpec, expected: NDArray[Any], actual: NDArray[Any], index: tuple[int, ...]) -> str:
    ulps, norms = ulp_distance(expected, actual, spec.dtype), error_norms(expected, actual)
    named = "  ".join(f"{name} {value:.3g}" for name, value in vars(norms).items())
    return f"{ulps[index]:,.0f} ULP here, {ulps.max():,.0f} at most;  {named}"
