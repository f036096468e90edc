"""The data of random jobs, in styles that go by name, and the scales that suit that data."""

from collections.abc import Sequence

import numpy as np

from convdv.check.mismatch import count_checked, tolerance
from convdv.core.cases import Arrays, Case
from convdv.device.base import Device, limit_of
from convdv_golden import DATA_STYLES, DType, Job, JobError, compute, did_you_mean, random_inputs

from .draws import Inputs
from .free_keys import FreeKeys
from .operation import FULL_SCALE as FULL_SCALE
from .operation import support_of

EDGES = "edges"  # results on a saturation, on a rounding tie, and one unit beside either
EXACT = "exact"  # whole numbers whose float sums are exact in any order
STYLES = (*DATA_STYLES, FULL_SCALE, EDGES, EXACT)
BLEND_KEYS = ("alpha", "beta")  # the only keys that exact data changes


def with_data(
    job: Job, rng: np.random.Generator, style: str, device: Device, fixed: Sequence[str] = ()
) -> tuple[Job, Arrays]:
    """Return the job with scales that suit its data, and its inputs. The keys in `fixed` stay as they are."""
    if style not in STYLES:
        raise JobError(f"style: must be one of {', '.join(STYLES)}, not {style!r}{did_you_mean(style, STYLES)}")
    support = support_of(job.op)
    free = FreeKeys(device, limit_of(device, job) or {}, fixed)
    if style == EXACT and support.has_exact_data(job):
        return support.exact_data(job, DType(device.accumulator or DType.FLOAT32), free, rng)
    if style == EDGES:
        return _with_edge_data(job, free, rng)
    return support.data(job, "normal" if style == EXACT else style, free, rng)


def _with_edge_data(job: Job, free: FreeKeys, rng: np.random.Generator) -> tuple[Job, Inputs]:
    with np.errstate(all="ignore"):
        job, inputs = support_of(job.op).edge_data(job, free, rng)
        if inputs.keys() != job.inputs.keys():  # only the device or the operation knows what the others may hold
            inputs = random_inputs(job, rng) | inputs
    return job, {name: inputs[name] for name in job.inputs}


def reorders(device: Device, job: Job) -> bool:
    """Return whether the device adds this job's floats in an order of its own, and exact data would hide that."""
    return bool(device.accumulator) and support_of(job.op).has_exact_data(job)


def is_checkable(device: Device, job: Job, inputs: Arrays) -> bool:
    """Return whether the device's tolerance leaves at most a third of the job's outputs unchecked."""
    bound = tolerance(device, Case("", job, inputs)) if reorders(device, job) else None
    if bound is None:
        return True
    counts = count_checked(compute(job, inputs)["out"], bound)
    return 2 * counts["unchecked"] <= counts["checked"]


def checkable(
    job: Job, inputs: Arrays, rng: np.random.Generator, device: Device, fixed: Sequence[str] = ()
) -> tuple[Job, Arrays]:
    """Return the job and its inputs, or exact data if the device's tolerance would leave much of it unchecked."""
    if is_checkable(device, job, inputs):
        return job, inputs
    return with_data(job, rng, EXACT, device, fixed)


def inputs_for(job: Job, rng: np.random.Generator, device: Device) -> Inputs:
    """Return normal inputs for a job that is settled, with each channel's scale within the device's limits."""
    if job.get("per_channel", False):
        _, inputs = with_data(job, rng, "normal", device)
    else:
        _, inputs = checkable(job, random_inputs(job, rng), rng, device, fixed=BLEND_KEYS)
    return dict(inputs)
