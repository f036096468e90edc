"""Reads the layers of an ONNX or TFLite model, as `convdv model` would give them to the device."""

from collections.abc import Callable, Iterator
from pathlib import Path

from convdv.device.base import Device
from convdv.files.names import printable
from convdv.flows.model.placement import placed_layers
from convdv.flows.profile.problem import Problem, Refused
from convdv_golden import JobError, read_model

_OPEN_BATCH = 1  # for a model that leaves its batch open


def read_problems(path: Path, device: Device, say: Callable[[str], None]) -> Iterator[Problem | Refused]:
    """Yield a problem for each layer that the device can run. `say` gets a line for each other layer."""
    try:
        layers = placed_layers(read_model(path, _OPEN_BATCH), device)
    except JobError as error:
        yield Refused(path.name, str(path), str(error).removeprefix(f"{path}: "))
        return
    for placed in layers:
        layer = placed.layer
        if placed.job:
            yield Problem(layer.name, f"{path}: {layer.name}", placed.job, repeats=placed.job_count)
        else:
            say(printable(f"SKIP {layer.name} ({layer.operator}): {placed.why_host}"))
    if not any(placed.job for placed in layers):
        yield Refused(path.name, str(path), "no layer of the model can run on the device")
