"""Decides which layers a device runs, and as which jobs."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.device.base import Device, refusal_of
from convdv.device.job_options import additions_of
from convdv.files.names import file_names
from convdv_golden import AddJob, ConvJob, Job, JobError, Layer, Layout, Model, job_keys, make_job

_LAYOUT_KEYS = ("layout", "out_layout", "filter_layout")
_KEYS_OF_EQUIVALENTS = ("mask", "clamp", "relu", "per_channel")  # those in which a layer's forms differ


class PlacedLayer(NamedTuple):
    """Holds a layer, and where it runs."""

    layer: Layer
    file_name: str  # for its job file and its failure folder
    job: Job | None  # None on the host
    why_host: str = ""


class _Form(NamedTuple):
    """Holds one way to say a layer as a job."""

    keys: Mapping[str, Any]  # the keys of a job file
    constants: Arrays


def placed_layers(model: Model, device: Device | None) -> list[PlacedLayer]:
    """Return the model's layers, each with a job if the device takes one for it. Without a device no limits apply."""
    names = file_names([layer.name for layer in model.layers], "layer")
    return [_place(layer, name, device) for layer, name in zip(model.layers, names, strict=True)]


def _place(layer: Layer, file_name: str, device: Device | None) -> PlacedLayer:
    if layer.job is None:
        return PlacedLayer(layer, file_name, None, layer.why_host)
    if device is None:
        return PlacedLayer(layer, file_name, layer.job)
    causes = []
    for form in _equivalent_forms(layer.job, layer.constants):
        job_or_cause = _in_any_layout(layer.job, form, device)
        if isinstance(job_or_cause, Job):
            return PlacedLayer(replace(layer, constants=form.constants), file_name, job_or_cause)
        causes.append(job_or_cause)
    # A cause that another form gets round is not what keeps the layer off the device.
    cause = next((cause for cause in causes if not cause.startswith(_KEYS_OF_EQUIVALENTS)), causes[0])
    return PlacedLayer(layer, file_name, None, f"outside the device's limits: {cause}")


def _equivalent_forms(job: Job, constants: Arrays) -> list[_Form]:
    """Return the ways to say the same layer, the model's own first. A device may have only one of them."""
    keys = job_keys(job)
    forms = [_Form(keys, constants)]
    if keys.get("mask") is False:
        forms.append(_Form(keys | {"mask": True}, constants))
    if "clamp" in keys and _clamps_as_relu(job):
        forms.append(_Form(_without(keys, "clamp") | {"relu": True}, constants))
    if isinstance(job, ConvJob) and job.requant and not job.per_channel:
        scales = _scales_per_channel(job)
        forms += [
            _Form(_without(form.keys, *scales) | {"per_channel": True}, {**form.constants, **scales}) for form in forms
        ]
    return forms


def _clamps_as_relu(job: Job) -> bool:
    if not isinstance(job, ConvJob | AddJob) or "relu" not in job.operation.keys:
        return False
    return job.clamp == (job.out_zero, job.result.dtype.number_format.high)


def _scales_per_channel(job: ConvJob) -> Arrays:
    """Return a job's one scale as arrays that repeat it for each channel."""
    channels = job.result.shape[1]
    if job.requant == "float":
        return {"scale": np.full(channels, job.scale, np.float32)}
    return {"multiplier": np.full(channels, job.multiplier, np.int32), "shift": np.full(channels, job.shift, np.int32)}


def _without(keys: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in keys.items() if name not in names}


def _in_any_layout(original: Job, form: _Form, device: Device) -> Job | str:
    """Return the form as a job that the device takes, or else why it takes none."""
    layout_keys = [key for key in _LAYOUT_KEYS if key in original.operation.keys]
    own_layouts = tuple(getattr(original, key) for key in layout_keys)
    uniform_layouts = [(layout,) * len(layout_keys) for layout in Layout]
    likely = [own_layouts, *uniform_layouts]

    causes: list[str] = []
    for layouts in dict.fromkeys([*likely, *product(Layout, repeat=len(layout_keys))]):
        if layouts not in likely and not any("layout" in cause for cause in causes):
            break  # the many mixtures can only help a device that cares about layouts
        try:
            job = make_job(additions_of(device), **{**form.keys, **dict(zip(layout_keys, layouts, strict=True))})
        except JobError as error:
            causes.append(str(error))
            continue
        cause = _changed_tensors(job) or refusal_of(device, job, form.constants)
        if not cause:
            return job
        causes.append(cause)
    # Some layout gets past the causes that name a layout, so any other is the one to tell.
    return next((cause for cause in causes if "layout" not in cause), causes[0])


def _changed_tensors(job: Job) -> str | None:
    """Return why a job is not the model's layer, if the device adds an array to it or changes its result."""
    if job.own and job.own.inputs:
        return f"it needs the array '{job.own.inputs[0].name}', which a model does not have"
    if (job.result.shape, job.result.dtype) != (job.plain.result.shape, job.plain.result.dtype):
        return "its result has another shape or type than the layer's"
    return None
