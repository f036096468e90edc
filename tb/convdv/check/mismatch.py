"""Compares a job's results with what they should be, and puts a difference into words."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv_golden import (
    DType,
    Job,
    TensorSpec,
    encode,
    error_bound,
    error_norms,
    float_bound,
    mismatches,
    outside_bound,
    ulp_distance,
)

from ..core.cases import Arrays, Case
from ..core.device import Device, floats_of
from ..core.results import Failure
from .patterns import describe

Locate = Callable[[str, tuple[int, ...]], tuple[int, int]]
_NOTHING: Mapping[str, Any] = {}


def tolerance(device: Device, case: Case) -> NDArray[np.float64] | None:
    """For each output, how far a device that adds floats in another order may be from the golden model."""
    sums_floats = case.job.dtype.is_float and case.job.operation.adds_floats(case.job)
    if device.accumulator and sums_floats and (floats := floats_of(device)):
        return float_bound(case.job, case.inputs, floats, DType(device.accumulator))
    return error_bound(case.job, case.inputs, DType(device.accumulator)) if device.accumulator and sums_floats else None


def unchecked_outputs(case: Case, expected: NDArray[Any], bound: NDArray[np.float64] | None) -> dict[str, int]:
    """Metrics that say how many outputs a tolerance can tell from zero, and how many it is too wide for."""
    if bound is None or ("out" in case.expect and case.job.compare == "exact"):
        return {}
    loose = np.isinf(bound) | ((bound >= np.abs(expected)) & (expected != 0))
    return {"checked": int(np.count_nonzero(~loose & (expected != 0))), "unchecked": int(np.count_nonzero(loose))}


def expect_tolerance(case: Case) -> NDArray[np.float64] | None:
    """The same for a job file's `expect`."""
    return error_bound(case.job, case.inputs) if case.job.compare == "bound" and "out" in case.expect else None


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
