"""What a device must give: the golden model's results, or those of the adapter's own `reference`."""

import traceback
from collections.abc import Mapping

import numpy as np

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError
from convdv_golden import Job

from .arithmetic import Figures
from .base import Device, figures_of_references, floats_of


def has_own_reference(device: Device) -> bool:
    """Return whether the adapter overrides `reference`."""
    return getattr(device.reference, "__func__", None) is not Device.reference


def reference_name(device: Device) -> str:
    """Return what messages call the judge of the device's results."""
    return "the adapter's reference" if has_own_reference(device) else "the golden model"


def summary_facts(device: Device) -> dict[str, str]:
    """Return what results.json must say if the golden model was not the judge, since a pass then means less."""
    facts = {}
    if floats := floats_of(device):
        facts["floats"] = str(floats)
    if has_own_reference(device):
        facts["reference"] = reference_name(device)
    return facts


def fault_in_adapter(error: Exception, where: str) -> SetupError:
    """Return the message for an exception that was just caught from a call of one of the adapter's functions."""
    # The first frame is the caller's, and the second the adapter's. A call with wrong arguments has no second.
    frame = traceback.extract_tb(error.__traceback__)[:2][-1]
    return SetupError(f"{frame.filename}:{frame.lineno}: {where}: {type(error).__name__}: {error}")


def expected_results(device: Device, job: Job, inputs: Arrays) -> Arrays:
    """Return what the device must give, keyed like `job.results`. Raises SetupError if its reference is at fault."""
    if not has_own_reference(device):
        return Device.reference(device, job, inputs)
    where = f"{type(device).__name__}.reference"
    try:
        results = device.reference(job, {name: values.copy() for name, values in inputs.items()})
    except MemoryError:
        raise
    except Exception as error:
        raise fault_in_adapter(error, where) from None
    if fault := form_fault(job, results):
        raise SetupError(f"{where} {fault}")
    expected = {}
    for key, spec in job.results.items():
        values = np.asarray(results[key])
        limits = spec.dtype.number_format
        if not spec.dtype.is_float and (int(values.min()) < limits.low or int(values.max()) > limits.high):
            raise SetupError(f"{where} gave values for '{key}' that {spec.dtype} cannot hold")
        expected[key] = values.astype(spec.dtype.holder)
    return expected


def expected_and_measured(device: Device, job: Job, inputs: Arrays) -> tuple[Arrays, Figures]:
    """Return the expected results and, for integer sums of products, how far its arithmetic went.

    An adapter's own reference may sum other values than the job's, such as weights from a ROM. So its figures are
    those of its call of `super().reference`, and it has none without one.
    """
    with figures_of_references(device) as figures:
        expected = expected_results(device, job, inputs)
    return expected, figures[0] if len(figures) == 1 else {}


def form_fault(job: Job, results: object) -> str | None:
    """Return what is wrong with the keys, shapes or types of some results, or None.

    The text reads on from the name of whoever gave them, as in "must return a dict with the key 'out'".
    """
    for key, spec in job.results.items():
        if not isinstance(results, Mapping) or key not in results:
            return f"must return a dict with the key '{key}'"
        values = np.asarray(results[key])
        numpy_kinds = "f" if spec.dtype.is_float else "iu"
        if values.shape != spec.shape or values.dtype.kind not in numpy_kinds:
            found = f"{values.dtype} {list(values.shape)}"
            wanted = f"{spec.dtype.holder} {list(spec.shape)}"
            return f"gave {found} for '{key}', and not {wanted}"
    return None
