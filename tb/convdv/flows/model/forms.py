"""The ways to say a layer as one job. They differ in keys and layouts, and give the same result."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.device.base import Device, refusal_of
from convdv.device.job_options import additions_of
from convdv_golden import AddJob, Job, JobError, Layout, WeightedJob, job_keys, make_job

KEYS_OF_EQUIVALENTS = ("mask", "clamp", "relu", "per_channel")  # those in which a layer's forms differ
_LAYOUTS: Mapping[str, Sequence[object]] = {
    **dict.fromkeys(("layout", "out_layout", "filter_layout"), tuple(Layout)),
    **dict.fromkeys(("x_transposed", "w_transposed"), (False, True)),
}


class Form(NamedTuple):
    """Holds one way to say a layer as a job."""

    keys: Mapping[str, Any]  # the keys of a job file
    constants: Arrays


def equivalent_forms(job: Job, constants: Arrays) -> list[Form]:
    """Return the ways to say the same layer, the model's own first. A device may have only one of them."""
    keys = job_keys(job)
    forms = [Form(keys, constants)]
    if keys.get("mask") is False:
        forms.append(Form(keys | {"mask": True}, constants))
    if "clamp" in keys and _clamps_as_relu(job):
        forms.append(Form(_without(keys, "clamp") | {"relu": True}, constants))
    if isinstance(job, WeightedJob) and job.requant and not job.per_channel:
        scales = _scales_per_channel(job)
        forms += [
            Form(_without(form.keys, *scales) | {"per_channel": True}, {**form.constants, **scales}) for form in forms
        ]
    return forms


def _clamps_as_relu(job: Job) -> bool:
    if not isinstance(job, WeightedJob | AddJob) or "relu" not in job.operation.keys:
        return False
    return job.clamp == (job.out_zero, job.result.dtype.number_format.high)


def _scales_per_channel(job: WeightedJob) -> Arrays:
    """Return a job's one scale as arrays that repeat it for each channel."""
    channels = job.result.channels
    if job.requant == "float":
        return {"scale": np.full(channels, job.scale, np.float32)}
    return {"multiplier": np.full(channels, job.multiplier, np.int32), "shift": np.full(channels, job.shift, np.int32)}


def _without(keys: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if name not in names}


def in_any_layout(original: Job, form: Form, device: Device) -> Job | str:
    """Return the form as a job that the device takes, or else why it takes none."""
    choices = {key: values for key, values in _LAYOUTS.items() if key in original.operation.keys}
    layout_keys = list(choices)
    own_layouts = tuple(getattr(original, key) for key in layout_keys)
    uniform_layouts = list(zip(*choices.values(), strict=True))
    likely = [own_layouts, *uniform_layouts]

    causes: list[str] = []
    for layouts in dict.fromkeys([*likely, *product(*choices.values())]):
        if layouts not in likely and not any(map(_names_a_layout, causes)):
            break  # the many mixtures can only help a device that cares about layouts
        try:
            job = make_job(additions_of(device), **{**form.keys, **dict(zip(layout_keys, layouts, strict=True))})
        except JobError as error:
            causes.append(str(error))
            continue
        cause = changed_tensors(job) or refusal_of(device, job, form.constants)
        if not cause:
            return job
        causes.append(cause)
    # Some layout gets past the causes that name a layout, so any other is the one to tell.
    return next((cause for cause in causes if not _names_a_layout(cause)), causes[0])


def _names_a_layout(cause: str) -> bool:
    return "layout" in cause or "_transposed" in cause


def changed_tensors(job: Job, given: Collection[str] = ()) -> str | None:
    """Return why a job is not the model's layer, if the device changes its result or adds an array to `given`."""
    if lacking := [spec.name for spec in (job.own.inputs if job.own else ()) if spec.name not in given]:
        return f"it needs the array '{lacking[0]}', which a model does not have"
    if (job.result.shape, job.result.dtype) != (job.plain.result.shape, job.plain.result.dtype):
        return "its result has another shape or type than the layer's"
    return None
