"""Reads trained models. A format's library is imported only when a file of that format is read."""

import os
import stat
from importlib import import_module
from pathlib import Path

from convdv_golden.errors import JobError, located
from convdv_golden.networks.model import Model

from .shapes import Sample, Shapes, ones

MAX_MODEL_BYTES = 1 << 30
_LONGEST_NAME = 65_000  # bytes, about what a zip file takes
_NAME_IN_MESSAGE = 60  # characters
_READERS = {".onnx": "onnx", ".tflite": "tflite"}


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Return whether the name of `path` is that of an ONNX or TFLite model."""
    return Path(path).suffix.lower() in _READERS


def read_model(
    path: str | os.PathLike[str], shapes: Shapes = None, sample: Sample = ones, *, needs_runtime: bool = True
) -> Model:
    """Read an ONNX or TFLite model, or raise a JobError that names the file and the cause.

    Args:
        path: The model's file.
        shapes: The shapes of its inputs: by name, or one bare shape for a model with one input. The name of a
            dynamic size, with a shape of one number, settles that size in all inputs. Without `shapes` the model must
            fix or store every size, or all but the batch if `shapes` is that one number.
        sample: Gives inputs for a trial run. Shapes that depend on the inputs' values are those of that run.
        needs_runtime: Whether the model is to be run. If not, and its runtime is missing or refuses it, the shapes
            come from the file alone, and a layer whose shape only a run could tell is stopped. A batch that `shapes`
            leaves open is then 1.

    Returns:
        The model's layers, and its own runtime.
    """
    file = Path(path)
    with located(file):
        _check_file(file)
        try:
            reader = import_module(f".{_READERS[file.suffix.lower()]}", __package__)
        except ImportError as error:
            raise JobError(f"reading it needs the `models` extra: pip install 'convdv[models]' ({error})") from None
    try:
        model: Model = reader.read(file, shapes, sample, needs_runtime)
        _check_names(model)
    except OSError as error:
        raise JobError(f"{file}: cannot be read: {error.strerror or error}") from None
    except JobError as error:
        raise JobError(f"{file}: {str(error).removeprefix(f'{file}: ')}") from None
    return model


def _check_names(model: Model) -> None:
    for name in model.tensors:
        if "\0" in name or len(name.encode()) > _LONGEST_NAME:
            raise JobError(
                f"an .npz cannot hold the tensor {name[:_NAME_IN_MESSAGE]!r}: its name has a NUL, or is too long"
            )


def _check_file(file: Path) -> None:
    if not is_model_file(file):
        raise JobError(f"a model's name must end in {' or '.join(_READERS)}")
    try:
        status = file.stat()
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise JobError("is not a file")
    if status.st_size > MAX_MODEL_BYTES:
        raise JobError(f"has {status.st_size:,} bytes, and a model may have {MAX_MODEL_BYTES:,} (1 GiB)")
