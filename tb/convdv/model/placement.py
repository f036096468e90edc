"""Decides which layers a device runs, and as which jobs."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from convdv_golden import Job, JobError, Layer, Layout, Model, job_keys, make_job

from ..core.device import Device, refusal_of
from ..io.names import file_names

_LAYOUT_KEYS = ("layout", "out_layout", "filter_layout")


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
        return Placed(layer, file_name, None, "it only changes the shape" if layer.is_view else layer.why_host)
    if device is None:
        return Placed(layer, file_name, layer.job)
    causes = []
    for keys in _variants(layer.job):
        try:
            job = make_job(**keys)
        except JobError as error:
            causes.append(str(error))
            continue
        if not (cause := _own_tensors(job) or refusal_of(device, job, layer.constants)):
            return Placed(layer, file_name, job)
        causes.append(cause)
    # Another layout would have met the other causes, so those are the ones to tell.
    cause = min(causes, key=lambda text: text.startswith((*_LAYOUT_KEYS, "mask")))
    return Placed(layer, file_name, None, f"outside the device's limits: {cause}")


def _variants(job: Job) -> Iterator[dict[str, Any]]:
    """The keys of the jobs that give the same values, the model's own first."""
    keys, names = job_keys(job.plain), [name for name in _LAYOUT_KEYS if name in job.operation.keys]
    own = tuple(getattr(job, name) for name in names)
    uniform = [(layout,) * len(names) for layout in Layout]
    with_mask = [{"mask": True}] if keys.get("mask") is False else []  # for a device that always writes one
    for more, layouts in product([{}, *with_mask], dict.fromkeys([own, *uniform, *product(Layout, repeat=len(names))])):
        yield keys | more | dict(zip(names, layouts, strict=True))


def _own_tensors(job: Job) -> str | None:
    if job.own and job.own.inputs:
        return f"it needs the array '{job.own.inputs[0].name}', which a model does not have"
    if (job.result.shape, job.result.dtype) != (job.plain.result.shape, job.plain.result.dtype):
        return "its result has another shape or type than the layer's"
    return None
