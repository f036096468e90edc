"""The styles of data, by name."""

from collections.abc import Sequence

import numpy as np

from convdv.check.mismatch import count_checked, tolerance
from convdv.core.cases import Arrays, Case
from convdv.device.base import Device, limits_of
from convdv.device.limits import limit_for
from convdv_golden import DATA_STYLES, DType, Job, JobError, compute, did_you_mean, random_inputs

from .edges import edge_data
from .exact import EXACT, adds_floats, exact_inputs, with_exact_scales
from .fitted import FULL_SCALE, fitted_data
from .freedom import Freedom
from .scale_fit import Array

EDGES = "edges"
STYLES = (*DATA_STYLES, FULL_SCALE, EDGES, EXACT)


def with_data(
    job: Job, rng: np.random.Generator, style: str, device: Device, fixed: Sequence[str] = ()
) -> tuple[Job, Arrays]:
    """Return the job with scales that suit its data, and its inputs. The keys in `fixed` stay as they are."""
    if style not in STYLES:
        raise JobError(f"style: must be one of {', '.join(STYLES)}, not {style!r}{did_you_mean(style, STYLES)}")
    freedom = Freedom(device, limit_for(limits_of(device), job) or {}, fixed)
    if style == EXACT and adds_floats(job):
        job = with_exact_scales(job, freedom)
        return job, exact_inputs(job, rng, DType(device.accumulator or DType.FLOAT32))
    if style == EDGES:
        return edge_data(job, rng, freedom)
    return fitted_data(job, rng, "normal" if style == EXACT else style, freedom)


def reorders(device: Device, job: Job) -> bool:
    """Return whether the device adds this job's floats in an order of its own."""
    return bool(device.accumulator) and adds_floats(job)


def is_checkable(device: Device, job: Job, inputs: Arrays) -> bool:
    """Return whether the device's tolerance leaves at most a third of the job's outputs unchecked."""
    if not reorders(device, job) or (bound := tolerance(device, Case("", job, inputs))) is None:
        return True
    counts = count_checked(compute(job, inputs)["out"], bound)
    return 2 * counts["unchecked"] <= counts["checked"]


def checkable(
    job: Job, inputs: Arrays, rng: np.random.Generator, device: Device, fixed: Sequence[str] = ()
) -> tuple[Job, Arrays]:
    """Return the job and its inputs, or exact data if the device's tolerance would leave much of it unchecked."""
    return (job, inputs) if is_checkable(device, job, inputs) else with_data(job, rng, EXACT, device, fixed)


def inputs_for(job: Job, rng: np.random.Generator, device: Device) -> dict[str, Array]:
    """Return normal inputs for a job that is settled, with each channel's scale within the device's limits."""
    if job.per_channel:
        return dict(with_data(job, rng, "normal", device)[1])
    return dict(checkable(job, random_inputs(job, rng), rng, device, fixed=("alpha", "beta"))[1])
