"""Reads the layers of an ONNX or TFLite model, as `convdv model` would give them to the device."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.files.names import printable
from convdv.flows.model.arrays import model_with_inputs
from convdv.flows.model.placement import placed_layers
from convdv.flows.profile.problem import Problem, Refused
from convdv_golden import JobError, Model, is_model_file, read_model

_OPEN_BATCH = 1  # for a model that leaves its batch open


class ModelInputs(NamedTuple):
    """Holds what the user has given to settle a model's dynamic sizes."""

    file: Path | None = None
    shapes: Sequence[tuple[str, tuple[int, ...]]] = ()  # each with the name of an input or a size, or ""

    def check(self, files: Sequence[Path]) -> None:
        """Raise SetupError if these contradict each other, or none of the files has a use for them."""
        if (self.file or self.shapes) and not any(map(is_model_file, files)):
            raise SetupError(f"{'--input' if self.file else '--shape'}: is for a model, and --from names none")
        if self.file and self.shapes:
            raise SetupError("--shape: cannot go with --input, which has the shapes")
        by_name = dict(self.shapes)
        if len(by_name) < len(self.shapes) or ("" in by_name and len(by_name) > 1):
            raise SetupError("--shape: each of several needs a name of its own, as in --shape mask=1x16")

    def read(self, path: Path) -> Model:
        """Read a model for these inputs. Nothing of it is to be run."""
        if self.file:
            model, _ = model_with_inputs(path, self.file, needs_runtime=False)
            return model
        by_name = dict(self.shapes)
        return read_model(path, by_name.get("") or by_name or _OPEN_BATCH, needs_runtime=False)


def read_problems(
    path: Path, inputs: ModelInputs, device: Device, say: Callable[[str], None]
) -> Iterator[Problem | Refused]:
    """Yield a problem for each layer that the device can run. `say` gets a line for each other layer."""
    try:
        layers = placed_layers(inputs.read(path), device)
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
