"""The files of a model's tensors, which go by the model's own names."""

import zipfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError, note
from convdv.files.names import printable
from convdv.files.output_folder import replacing
from convdv_golden import Model, ModelTensor, did_you_mean, read_model

_Forms = Mapping[str, ModelTensor]


def model_with_inputs(file: Path, input_file: Path | None, seed: int = 1) -> tuple[Model, Arrays | None]:
    """The inputs settle the model's dynamic sizes, so the two are read together. Without a file, those of `seed` do."""
    if input_file is None:
        model = read_model(file, sample=partial(_drawn, file, seed))
        for name in model.open_inputs:
            shape = list(model.tensors[name].shape)
            note(f"{file}: the input '{printable(name)}' has a dynamic size, and gets its stored shape, {shape}")
        return model, None
    given = _loaded(input_file)
    shapes = {name: values.shape for name, values in given.items()} if isinstance(given, dict) else given.shape
    model = read_model(file, shapes, partial(_as_inputs, input_file, given))
    return model, _as_inputs(input_file, given, _inputs_of(model))


def read_expected(path: Path, model: Model) -> Arrays:
    """Any of the tensors that the layers write. A bare array is the model's one output."""
    given, written = _loaded(path), [name for layer in model.layers for name in layer.writes]
    if not isinstance(given, dict):
        if len(model.outputs) != 1:
            raise SetupError(f"{path}: the model has {len(model.outputs)} outputs, so give them by name in an .npz")
        given = {model.outputs[0]: given}
    if not given:
        raise SetupError(f"{path}: holds no array, so nothing would be compared with it")
    for name in given:
        if name not in written:
            raise SetupError(f"{path}: no layer of the model writes '{name}'{did_you_mean(name, written)}")
    return _checked(path, given, model.tensors)


def random_inputs(model: Model, seed: int) -> Arrays:
    return _drawn(model.path, seed, _inputs_of(model))


def save_arrays(path: Path, arrays: Arrays) -> None:
    """`np.savez` takes names as keywords, and so cannot save one such as "file"."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                plain = values.astype(str) if values.dtype.hasobject else values
                npy.write_array(member, np.asarray(plain, order="C"), allow_pickle=False)


def _inputs_of(model: Model) -> _Forms:
    return {name: model.tensors[name] for name in model.inputs}


def _as_inputs(path: Path, given: NDArray[np.generic] | Arrays, inputs: _Forms) -> Arrays:
    arrays = dict.fromkeys(inputs, given) if isinstance(given, np.ndarray) else given
    for name, tensor in inputs.items():
        if name not in arrays:
            raise SetupError(f"{path}: lacks the input '{name}', which is {_form(tensor)}")
    return _checked(path, arrays, inputs)


def _drawn(file: Path, seed: int, inputs: _Forms) -> Arrays:
    rng = np.random.default_rng(seed)
    return {name: _random(file, name, tensor, rng) for name, tensor in inputs.items()}


def _random(file: Path, name: str, tensor: ModelTensor, rng: np.random.Generator) -> NDArray[np.generic]:
    shape, dtype = tensor
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(shape, np.float32), dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True), dtype)
    if dtype.kind in "iub":  # wider integers are indices or counts, and not quantised values
        return np.asarray(rng.integers(0, 2, shape), dtype)
    raise SetupError(f"{file}: cannot draw random values of {dtype} for '{name}'; give an input")


def _loaded(path: Path) -> NDArray[np.generic] | dict[str, NDArray[np.generic]]:
    if path.exists() and not path.is_file():
        raise SetupError(f"{path}: is not a file")
    try:
        with path.open("rb") as stream:
            is_bare = stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
            stream.seek(0)
            if is_bare:
                return npy.read_array(stream, allow_pickle=False)
            with zipfile.ZipFile(stream) as archive:
                names = archive.namelist()
                arrays = {it.removesuffix(".npy"): npy.read_array(archive.open(it), allow_pickle=False) for it in names}
    except OSError as error:
        raise SetupError(f"{path}: cannot be read: {error.strerror or error}") from None
    except Exception as error:  # zipfile and NumPy raise a dozen unrelated types on damaged bytes
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise SetupError(f"{path}: is not a readable .npy or .npz file: {cause}") from None
    if len(arrays) < len(names):
        raise SetupError(f"{path}: holds two arrays of one name")
    return arrays


def _checked(path: Path, arrays: Arrays, tensors: _Forms) -> Arrays:
    """No type is converted: an image of bytes in place of floats would run, and mean nothing."""
    for name, values in arrays.items():
        if (found := ModelTensor(values.shape, values.dtype.newbyteorder("="))) != tensors[name]:
            raise SetupError(f"{path}: '{name}' must be {_form(tensors[name])}, and is {_form(found)}")
    return {name: np.asarray(values, tensors[name].dtype, order="C") for name, values in arrays.items()}


def _form(tensor: ModelTensor) -> str:
    return f"{tensor.dtype} {list(tensor.shape)}"
