"""Decides which layers a device runs, and as which jobs."""

from dataclasses import replace
from typing import NamedTuple

from convdv.device.base import Device
from convdv.files.names import file_names
from convdv_golden import Job, Layer, Model, WeightedJob, edit_job

from .forms import KEYS_OF_EQUIVALENTS, equivalent_forms, in_any_layout
from .lowering.plan import Lowering
from .lowering.search import lowering_of


class PlacedLayer(NamedTuple):
    """Holds a layer, and where it runs."""

    layer: Layer
    file_name: str  # for its job files and its failure folder
    job: Job | None  # None on the host; with a lowering, the first of its jobs
    why_host: str = ""
    lowering: Lowering | None = None  # if the device does not take it whole

    @property
    def job_count(self) -> int:
        """How many jobs the device runs for it."""
        return self.lowering.job_count if self.lowering else int(bool(self.job))


def placed_layers(model: Model, device: Device | None) -> list[PlacedLayer]:
    """Return the model's layers, each with a job if the device takes one for it. Without a device no limits apply."""
    names = file_names([layer.name for layer in model.layers], "layer")
    return [_place(layer, name, device) for layer, name in zip(model.layers, names, strict=True)]


def as_one_job(layer: Layer, job: Job, device: Device) -> tuple[Layer, Job] | str:
    """Return a layer with the constants that a form of `job` needs, and that form; or why the device takes none."""
    causes = []
    for form in equivalent_forms(job, layer.constants):
        job_or_cause = in_any_layout(job, form, device)
        if isinstance(job_or_cause, Job):
            return replace(layer, constants=form.constants), job_or_cause
        causes.append(job_or_cause)
    # A cause that another form gets round is not what keeps the layer off the device.
    return next((cause for cause in causes if not cause.startswith(KEYS_OF_EQUIVALENTS)), causes[0])


def _place(layer: Layer, file_name: str, device: Device | None) -> PlacedLayer:
    if layer.job is None or layer.is_stopped:
        return PlacedLayer(layer, file_name, None, layer.why_host)
    if device is None:
        return PlacedLayer(layer, file_name, layer.job)
    tries = [as_one_job(layer, job, device) for job in _possible_jobs(layer, layer.job)]
    cause = next((found for found in tries if isinstance(found, str)), None)
    if not (cause or isinstance(tries[0], str)):
        with_constants, job = tries[0]
        return PlacedLayer(with_constants, file_name, job)
    if lowering := lowering_of(layer, device):
        return PlacedLayer(layer, file_name, lowering.tiling.job, lowering=lowering)
    return PlacedLayer(layer, file_name, None, f"outside the device's limits: {cause}")


def _possible_jobs(layer: Layer, job: Job) -> list[Job]:
    """Return a layer's job, and the ends of what it may turn out to be if the model computes its zero point."""
    if not (layer.settled_job and isinstance(job, WeightedJob)) or job.dtype.is_float:
        return [job]
    number_format = job.dtype.int_format
    return [job, edit_job(job, x_zero=number_format.low), edit_job(job, x_zero=number_format.high)]
