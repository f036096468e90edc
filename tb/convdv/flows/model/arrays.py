"""Reads, draws and saves a model's tensors, which go by the model's own names."""

import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError, note
from convdv.files.names import printable
from convdv.files.output_folder import replacing
from convdv_golden import Model, ModelTensor, did_you_mean, read_model

_Tensors = Mapping[str, ModelTensor]  # shapes and types, by name
_FileContents = NDArray[np.generic] | dict[str, NDArray[np.generic]]  # the contents of an .npy, or of an .npz

_WIDEST_QUANTISED_BYTES = 2  # wider integers are indices or counts
_LONGEST_CAUSE = 200


def model_with_inputs(
    file: Path, input_file: Path | None, seed: int = 1, needs_runtime: bool = True
) -> tuple[Model, Arrays | None]:
    """Return a model, and the inputs in `input_file` if there is one.

    The inputs settle the model's dynamic sizes, so the two are read together. Without a file, those of `seed` do.
    """
    if input_file is None:
        model = read_model(file, sample=partial(_draw_inputs, file, seed), needs_runtime=needs_runtime)
        for name in model.open_inputs:
            shape = list(model.tensors[name].shape)
            note(f"{file}: the input '{printable(name)}' has a dynamic size, and gets its stored shape, {shape}")
        return model, None
    given = _load(input_file)
    shapes = {name: values.shape for name, values in given.items()} if isinstance(given, dict) else given.shape
    model = read_model(file, shapes, partial(_as_inputs, input_file, given), needs_runtime=needs_runtime)
    return model, _as_inputs(input_file, given, _input_tensors(model))


def read_expected(path: Path, model: Model) -> Arrays:
    """Return a file's values for any of the tensors that the layers write. A bare array is the model's one output."""
    given = _load(path)
    if not isinstance(given, dict):
        if len(model.outputs) != 1:
            raise SetupError(f"{path}: the model has {len(model.outputs)} outputs, so give them by name in an .npz")
        given = {model.outputs[0]: given}
    if not given:
        raise SetupError(f"{path}: holds no array, so nothing would be compared with it")
    written = [name for layer in model.layers for name in layer.writes]
    for name in given:
        if name not in written:
            raise SetupError(f"{path}: no layer of the model writes '{name}'{did_you_mean(name, written)}")
    return _checked(path, given, model.tensors)


def random_inputs(model: Model, seed: int) -> Arrays:
    return _draw_inputs(model.path, seed, _input_tensors(model))


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write an .npz. `np.savez` takes the names as keywords, and so cannot save one such as "file"."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, values in arrays.items():
            storable = values.astype(str) if values.dtype.hasobject else values
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(storable, order="C"), allow_pickle=False)


def _input_tensors(model: Model) -> _Tensors:
    return {name: model.tensors[name] for name in model.inputs}


def _as_inputs(path: Path, given: _FileContents, inputs: _Tensors) -> Arrays:
    arrays = given if isinstance(given, dict) else dict.fromkeys(inputs, given)
    for name, tensor in inputs.items():
        if name not in arrays:
            raise SetupError(f"{path}: lacks the input '{name}', which is {_described(tensor)}")
    return _checked(path, arrays, inputs)


def _draw_inputs(file: Path, seed: int, inputs: _Tensors) -> Arrays:
    """Return random values for a model's inputs."""
    rng = np.random.default_rng(seed)
    arrays = {}
    for name, (shape, dtype) in inputs.items():
        values: NDArray[np.generic]
        if dtype.kind == "f":
            values = rng.standard_normal(shape, np.float32)
        elif dtype.kind in "iu" and dtype.itemsize <= _WIDEST_QUANTISED_BYTES:
            limits = np.iinfo(dtype.name)
            values = rng.integers(limits.min, limits.max, shape, endpoint=True)
        elif dtype.kind in "iub":
            values = rng.integers(0, 2, shape)
        else:
            raise SetupError(f"{file}: cannot draw random values of {dtype} for '{name}'; give an input")
        arrays[name] = np.asarray(values, dtype)
    return arrays


def _load(path: Path) -> _FileContents:
    """Read an .npy or an .npz, or raise SetupError with the cause."""
    if path.exists() and not path.is_file():
        raise SetupError(f"{path}: is not a file")
    try:
        with path.open("rb") as stream:
            is_npy = stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
            stream.seek(0)
            if is_npy:
                return npy.read_array(stream, allow_pickle=False)
            members = _read_npz(stream)
    except OSError as error:
        raise SetupError(f"{path}: cannot be read: {error.strerror or error}") from None
    except Exception as error:  # zipfile and NumPy raise a dozen unrelated types on damaged bytes
        first_line, _, _ = str(error).partition("\n")
        cause = first_line[:_LONGEST_CAUSE] or type(error).__name__
        raise SetupError(f"{path}: is not a readable .npy or .npz file: {cause}") from None
    arrays = dict(members)
    if len(arrays) < len(members):
        raise SetupError(f"{path}: holds two arrays of one name")
    return arrays


def _read_npz(stream: BinaryIO) -> list[tuple[str, NDArray[np.generic]]]:
    with zipfile.ZipFile(stream) as archive:
        return [
            (member.removesuffix(".npy"), npy.read_array(archive.open(member), allow_pickle=False))
            for member in archive.namelist()
        ]


def _checked(path: Path, arrays: Arrays, tensors: _Tensors) -> Arrays:
    """Return the arrays in this machine's byte order, if they have the tensors' shapes and types.

    No type is converted: an image of bytes in place of floats would run, and mean nothing.
    """
    for name, values in arrays.items():
        found = ModelTensor(values.shape, values.dtype.newbyteorder("="))
        if found != tensors[name]:
            raise SetupError(f"{path}: '{name}' must be {_described(tensors[name])}, and is {_described(found)}")
    return {name: np.asarray(values, tensors[name].dtype, order="C") for name, values in arrays.items()}


def _described(tensor: ModelTensor) -> str:
    return f"{tensor.dtype} {list(tensor.shape)}"
