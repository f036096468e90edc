"""What a device must give: the golden model's results, or those of the adapter's own `reference`."""

import traceback
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError
from convdv_golden import Job, measure

from .base import Device, computations_of, floats_of


def has_own_reference(device: Device) -> bool:
    """Return whether the adapter overrides `reference`."""
    return getattr(device.reference, "__func__", None) is not Device.reference


def reference_name(device: Device) -> str:
    return "the adapter's reference" if has_own_reference(device) else "the golden model"


def summary_facts(device: Device) -> dict[str, str]:
    """For results.json: a pass means something else when the golden model was not the judge."""
    facts = {"floats": str(floats)} if (floats := floats_of(device)) else {}
    return facts | ({"reference": reference_name(device)} if has_own_reference(device) else {})


def expected_results(device: Device, job: Job, inputs: Arrays) -> Arrays:
    """By the keys of `job.results`."""
    if not has_own_reference(device):
        return Device.reference(device, job, inputs)
    where = f"{type(device).__name__}.reference"
    try:
        results = device.reference(job, {name: values.copy() for name, values in inputs.items()})
    except MemoryError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        raise SetupError(f"{frame.filename}:{frame.lineno}: {where}: {type(error).__name__}: {error}") from None
    if fault := form_fault(job, results):
        raise SetupError(f"{where} {fault}")
    held = {key: np.asarray(results[key]).astype(spec.dtype.holder) for key, spec in job.results.items()}
    for key, spec in job.results.items():
        values, form = np.asarray(results[key]), spec.dtype.number_format
        if not spec.dtype.is_float and not int(form.low) <= int(values.min()) <= int(values.max()) <= int(form.high):
            raise SetupError(f"{where} gave values for '{key}' that {spec.dtype} cannot hold")
    return held


def expected_and_measured(device: Device, job: Job, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
    """Return the expected results and, for an integer convolution, how far its arithmetic went.

    An adapter's own reference may sum other values than the job's, such as weights from a ROM. So its figures are
    those of its call of `super().reference`, and it has none without one.
    """
    if not (has_own_reference(device) or floats_of(device)):
        return _measured(job, inputs)
    with computations_of(device) as computed:
        expected = expected_results(device, job, inputs)
    return expected, arithmetic_figures(*computed[0]) if len(computed) == 1 else {}


def arithmetic_figures(job: Job, inputs: Arrays) -> dict[str, int]:
    """Return how far the arithmetic of an integer convolution goes, by the golden model."""
    return _measured(job, inputs)[1] if job.is_conv and not job.dtype.is_float else {}


def _measured(job: Job, inputs: Arrays) -> tuple[Arrays, dict[str, int]]:
    results, figures = measure(job, inputs)
    if "sum_bits" in figures:
        figures |= {
            "acc_bits": job.acc_bits,
            "outputs": results["out"].size,
            "saturated": _saturated(job, results["out"]),
        }
    return results, figures


def _saturated(job: Job, out: NDArray[Any]) -> int:
    """The outputs at either end of a range that results saturate to."""
    dtype = job.out_dtype
    if dtype.is_float or job.overflow == "wrap" or not (job.requant or dtype.is_operand):
        return 0
    low, high = job.clamp or (dtype.number_format.low, dtype.number_format.high)
    return int(np.count_nonzero((out == low) | (out == high)))


def form_fault(job: Job, results: object) -> str | None:
    """The end of a sentence about whoever gave these results, if they lack the form of the job's."""
    for key, spec in job.results.items():
        if not isinstance(results, Mapping) or key not in results:
            return f"must return a dict with the key '{key}'"
        values = np.asarray(results[key])
        if values.shape != spec.shape or values.dtype.kind not in ("f" if spec.dtype.is_float else "iu"):
            found, wanted = f"{values.dtype} {list(values.shape)}", f"{spec.dtype.holder} {list(spec.shape)}"
            return f"gave {found} for '{key}', and not {wanted}"
    return None
