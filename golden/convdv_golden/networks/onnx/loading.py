"""Opens the file and its external data, and settles the model's inputs."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message
from onnx import GraphProto, ModelProto, TensorProto, TypeProto, external_data_helper, helper

from convdv_golden.errors import JobError, located
from convdv_golden.networks.model import ModelTensor
from convdv_golden.networks.reading import MAX_MODEL_BYTES
from convdv_golden.networks.shapes import Declared, Shapes, input_shapes

from .nodes import NUMPY_TYPES, operator_of, reads

_RANDOM = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial")


class _Extent(NamedTuple):
    file: Path
    offset: int
    length: int


def load(path: Path) -> ModelProto:
    """Return the model with all its data, or raise JobError."""
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise JobError("is damaged, or is not an ONNX model") from None
    if not (model.graph.output and model.opset_import):
        raise JobError("is damaged, or is not an ONNX model: it has no outputs or no operator set")
    _load_external_data(model, path)
    _tidy(model.graph)
    return model


def _load_external_data(model: ModelProto, path: Path) -> None:
    stored_outside = filter(external_data_helper.uses_external_data, _tensors(model))
    external = [(tensor, _extent(tensor, path)) for tensor in stored_outside]
    if (total := path.stat().st_size + sum(extent.length for _, extent in external)) > MAX_MODEL_BYTES:
        raise JobError(f"has {total:,} bytes with its external data, and a model may have {MAX_MODEL_BYTES:,}")
    for tensor, (file, offset, length) in external:
        with file.open("rb") as stream:
            stream.seek(offset)
            tensor.raw_data = stream.read(length)
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]


def _tidy(graph: GraphProto) -> None:
    """Drop indices and masks that nothing reads, and let a random operator draw alike in the layer and in the whole."""
    used = {name for node in graph.node for name in reads(node)} | {value.name for value in graph.output}
    for place, node in enumerate(graph.node):
        if operator_of(node) in ("MaxPool", "Dropout") and used.isdisjoint(node.output[1:]):
            del node.output[1:]
        if operator_of(node) in _RANDOM and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(helper.make_attribute("seed", float(place)))


def _tensors(message: Message) -> Iterator[TensorProto]:
    """Yield the tensors of initializers, attributes, subgraphs and functions, and refuse any name that is no text."""
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if isinstance(value, Iterable) else (value,):
                yield from _tensors(part)
        elif field.type == field.TYPE_STRING:
            texts = (value,) if isinstance(value, str | bytes) else value
            if any(isinstance(text, bytes) for text in texts):  # which is how protobuf gives bad text
                raise JobError("is damaged: it holds a name that is not UTF-8")


def _extent(tensor: TensorProto, model: Path) -> _Extent:
    """Return where a tensor's external data lies, or raise JobError."""
    # A model that is a link, as in a download cache, may have its data linked into the folder that it points to.
    folders = model.parent.resolve(), model.resolve().parent
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = str(entries.get("location", ""))
    with located(f"the external data of '{tensor.name}'"):
        file = None if "\0" in location else (model.parent / location).resolve()
        if not (file and any(file.is_relative_to(folder) for folder in folders)):
            raise JobError(f"{location!r} lies outside the model's folder")
        if not file.is_file():
            raise JobError(f"{location!r} is missing from the model's folder")
        size = file.stat().st_size
        try:
            offset = int(entries.get("offset", 0))
            length = int(entries.get("length", size - offset))
        except ValueError:
            raise JobError("its offset or length is not a number") from None
        if not 0 <= offset <= offset + length <= size:
            raise JobError(f"{location!r} has {size:,} bytes, too few for {length:,} at offset {offset:,}")
    return _Extent(file, offset, length)


def declared_inputs(model: ModelProto, shapes: Shapes, open_batch: int | None) -> dict[str, ModelTensor]:
    """Return the shape and type of each input. One that has an initializer counts as a constant."""
    constants = {tensor.name for tensor in model.graph.initializer}
    values = {value.name: value for value in model.graph.input if value.name not in constants}
    for name, value in values.items():
        if value.type.tensor_type.elem_type not in NUMPY_TYPES:
            raise JobError(f"input '{name}' is not a tensor of numbers that NumPy can hold")
    inputs = {}
    declared = {name: sizes_of(value.type) for name, value in values.items()}
    for name, shape in input_shapes(declared, shapes, open_batch).items():
        dtype = np.dtype(helper.tensor_dtype_to_np_dtype(values[name].type.tensor_type.elem_type))
        if (size := math.prod(shape) * dtype.itemsize) > MAX_MODEL_BYTES:
            raise JobError(f"input '{name}' has {size:,} bytes, and may have {MAX_MODEL_BYTES:,}")
        inputs[name] = ModelTensor(shape, dtype)
    return inputs


def sizes_of(value_type: TypeProto) -> Declared:
    """Return the sizes that a tensor's type states."""
    kind = value_type.tensor_type
    if not kind.HasField("shape"):
        return None
    return [dim.dim_value if dim.dim_value > 0 else dim.dim_param or None for dim in kind.shape.dim]
