"""Decides which layers a device runs, and as which jobs."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from convdv.core.cases import Arrays
from convdv.device.base import Device, refusal_of
from convdv.files.names import file_names
from convdv_golden import Job, JobError, Layer, Layout, Model, job_keys, make_job

_LAYOUT_KEYS = ("layout", "out_layout", "filter_layout")
_Keys = dict[str, Any]


class Placed(NamedTuple):
    layer: Layer
    file_name: str
    job: Job | None  # None on the host
    why_host: str = ""


def placed_layers(model: Model, device: Device | None) -> list[Placed]:
    """Without a device, no limits apply."""
    names = file_names([layer.name for layer in model.layers], "layer")
    return [_placed(layer, name, device) for layer, name in zip(model.layers, names, strict=True)]


def _placed(layer: Layer, file_name: str, device: Device | None) -> Placed:
    if layer.job is None:
        return Placed(layer, file_name, None, layer.why_host)
    if device is None:
        return Placed(layer, file_name, layer.job)
    causes = []
    for keys, constants in _equivalents(layer.job, layer.constants):
        found = _in_some_layout(layer.job, keys, constants, device)
        if isinstance(found, Job):
            return Placed(replace(layer, constants=constants), file_name, found)
        causes.append(found)
    cause = min(causes, key=lambda text: text.startswith(("mask", "clamp", "relu", "per_channel")))
    return Placed(layer, file_name, None, f"outside the device's limits: {cause}")


def _equivalents(job: Job, constants: Arrays) -> list[tuple[_Keys, Arrays]]:
    """Ways to say the same layer, the model's own first. A device may have only one of them."""
    own = job_keys(job)
    ways = [(own, constants)]
    if own.get("mask") is False:
        ways.append((own | {"mask": True}, constants))
    if (
        "clamp" in own
        and "relu" in job.operation.keys
        and job.clamp == (job.out_zero, job.out_dtype.number_format.high)
    ):
        ways.append((_without(own, "clamp") | {"relu": True}, constants))
    if job.is_conv and job.requant and not job.per_channel:
        types = {"scale": np.float32} if job.requant == "float" else {"multiplier": np.int32, "shift": np.int32}
        vectors = {name: np.full(job.result.shape[1], getattr(job, name), dtype) for name, dtype in types.items()}
        ways += [(_without(keys, *types) | {"per_channel": True}, {**arrays, **vectors}) for keys, arrays in ways]
    return ways


def _without(keys: _Keys, *names: str) -> _Keys:
    return {name: value for name, value in keys.items() if name not in names}


def _in_some_layout(own: Job, keys: _Keys, constants: Arrays, device: Device) -> Job | str:
    """A job that the device takes, or else why it takes none."""
    names = [name for name in _LAYOUT_KEYS if name in own.operation.keys]
    usual = [tuple(getattr(own, name) for name in names), *((layout,) * len(names) for layout in Layout)]
    causes: dict[str, None] = {}
    for layouts in dict.fromkeys([*usual, *product(Layout, repeat=len(names))]):
        if layouts not in usual and not any("layout" in cause for cause in causes):
            break
        try:
            job = make_job(**keys | dict(zip(names, layouts, strict=True)))
        except JobError as error:
            causes[str(error)] = None
            continue
        if not (cause := _own_tensors(job) or refusal_of(device, job, constants)):
            return job
        causes[cause] = None
    # Another layout would have met the other causes, so those are the ones to tell.
    return min(causes, key=lambda text: "layout" in text)


def _own_tensors(job: Job) -> str | None:
    if job.own and job.own.inputs:
        return f"it needs the array '{job.own.inputs[0].name}', which a model does not have"
    if (job.result.shape, job.result.dtype) != (job.plain.result.shape, job.plain.result.dtype):
        return "its result has another shape or type than the layer's"
    return None
