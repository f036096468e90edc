"""The layers of an ONNX or TFLite model, as `convdv model` would give them to the device."""

from collections.abc import Iterator
from pathlib import Path

from convdv.device.base import Device
from convdv.files.names import printable
from convdv.flows.model.placement import placed_layers
from convdv.flows.profile.problem import Problem, Refused
from convdv_golden import JobError, read_model


def read_layers(path: Path, device: Device) -> Iterator[Problem | Refused]:
    """A batch that the model leaves open is 1."""
    try:
        layers = placed_layers(read_model(path, 1), device)
    except JobError as error:
        yield Refused(path.name, str(path), str(error).removeprefix(f"{path}: "))
        return
    for layer, _, job, reason in layers:
        if job:
            yield Problem(layer.name, f"{path}: {layer.name}", job)
        else:
            print(printable(f"SKIP {layer.name} ({layer.operator}): {reason}"))
    if not any(it.job for it in layers):
        yield Refused(path.name, str(path), "no layer of the model can run on the device")
