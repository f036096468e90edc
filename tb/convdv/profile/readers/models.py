"""The layers of an ONNX or TFLite model, as `convdv model` would give them to the device."""

from collections.abc import Iterator
from pathlib import Path

from convdv_golden import JobError, read_model

from ...core.device import Device
from ...io.names import printable
from ...model.placement import placed_layers
from ..problem import Problem, Refused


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
