"""From the bytes of a file to a checked graph, and from a graph to bytes that LiteRT can load."""

import math
import struct
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeVar

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError

from .graph import KINDS, NUMPY_TYPES, PACKED_BITS, Graph, Operator, Tensor, listed, number_of

T = TypeVar("T")

_IDENTIFIER = b"TFL3"
_IDENTIFIER_PLACE = slice(4, 8)
_LEFT_OUT = -1  # the index of an optional input that is not there
_MOST_CHANNELS = 1 << 24  # so that a damaged shape allocates little


def read_graph(content: bytes) -> Graph:
    """Return the main subgraph of a file, or raise JobError."""
    model = _unpacked(content)
    main = model.subgraphs[0]
    tensors = [_tensor(model, index, name) for index, name in enumerate(_unique_names(main))]
    for subgraph in model.subgraphs:
        for operator in subgraph.operators or ():
            _kind(model, operator)  # which refuses one that LiteRT lacks
    graph = Graph(
        inputs=_tensors_at(tensors, main.inputs),
        outputs=_tensors_at(tensors, main.outputs),
        operators=tuple(_operator(model, tensors, stored) for stored in main.operators or ()),
        stored=model,
    )
    # Some converters store a value for a tensor that is given or computed.
    activations = (*graph.inputs, *graph.written)
    graph = graph.with_tensors(replace(tensor, data=None) for tensor in activations)
    # An empty constant has no data in the file.
    made = {tensor.index for tensor in activations}
    empty = [tensor for tensor in tensors if 0 in tensor.shape and tensor.index not in made]
    graph = graph.with_tensors(replace(tensor, data=b"") for tensor in empty)
    _check_flow(graph)
    return graph


class _Packer:
    """Collects the tensors and buffers of a new model."""

    def __init__(self) -> None:
        self.buffers = [schema.BufferT()]  # the first stands for no data
        self.tensors: list[schema.TensorT] = []
        self.places: dict[int, int] = {}

    def with_buffer(self, stored: schema.TensorT, data: bytes | None) -> schema.TensorT:
        """Return a copy of a stored tensor that has its data in the new model."""
        stored = copy(stored)
        stored.buffer = 0
        if data:
            stored.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
        return stored

    def place(self, tensors: Iterable[Tensor | None]) -> list[int]:
        """Add each tensor that the main subgraph lacks, and return the place of each."""
        return [_LEFT_OUT if tensor is None else self._place(tensor) for tensor in tensors]

    def _place(self, tensor: Tensor) -> int:
        if tensor.index not in self.places:
            stored = self.with_buffer(tensor.stored, tensor.data)
            stored.shape = list(tensor.shape)
            stored.name = tensor.name
            self.places[tensor.index] = len(self.tensors)
            self.tensors.append(stored)
        return self.places[tensor.index]


def packed(graph: Graph) -> tuple[bytes, dict[int, int]]:
    """Return a model of the graph's operators and nothing else, and the place in it of each tensor's index."""
    source = graph.stored
    packer = _Packer()
    main = schema.SubGraphT(packer.tensors, packer.place(graph.inputs), packer.place(graph.outputs), operators=[])
    for operator in graph.operators:
        stored = copy(operator.stored)
        stored.inputs = packer.place(operator.inputs)
        stored.outputs = packer.place(operator.outputs)
        stored.intermediates = packer.place(operator.intermediates)
        main.operators.append(stored)
    called = [copy(subgraph) for subgraph in source.subgraphs[1:]]
    for subgraph in called:
        subgraph.tensors = [packer.with_buffer(tensor, _data(source, tensor)) for tensor in subgraph.tensors or ()]
    model = schema.ModelT(source.version, source.operatorCodes, [main, *called], buffers=packer.buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), _IDENTIFIER)
    return bytes(builder.Output()), packer.places


def _damaged(cause: str) -> JobError:
    return JobError(f"the file is damaged: {cause}")


def _unpacked(content: bytes) -> schema.ModelT:
    """Return the model in a file's bytes, or raise JobError if they hold none."""
    if content[_IDENTIFIER_PLACE] != _IDENTIFIER:
        raise JobError(f"is not a TFLite model: its header lacks the mark {_IDENTIFIER.decode()}")
    try:
        model = schema.ModelT.InitFromPackedBuf(content)
    except (struct.error, ValueError, TypeError, IndexError, OverflowError):
        raise _damaged("it is cut short, or a table points outside it") from None
    if not model.subgraphs:
        raise _damaged("it holds no graph")
    for buffer in model.buffers or ():
        if buffer.offset > 1:  # the data follows the flatbuffer
            if buffer.offset + buffer.size > len(content):
                raise _damaged("it is cut short, and some weights lie past its end")
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
    return model


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")


def _unique_names(subgraph: schema.SubGraphT) -> list[str]:
    """Return a name for each tensor. Of those that share one, an input, an output or the first activation keeps it."""
    names = [_text(tensor.name) for tensor in subgraph.tensors or ()]
    written = [index for operator in subgraph.operators or () for index in listed(operator.outputs)]
    order = dict.fromkeys([*listed(subgraph.inputs), *listed(subgraph.outputs), *written, *range(len(names))])
    given = set(names)
    taken = {""}
    for index in order:
        if not 0 <= index < len(names):  # the file is damaged, which is reported later
            continue
        if names[index] in taken:
            names[index] = f"{names[index] or 'tensor'}_{index}"
            while names[index] in given or names[index] in taken:
                names[index] += "_"
        taken.add(names[index])
    return names


def _item_at(items: Sequence[T] | None, index: int, what: str) -> T:
    """Return an item that the file refers to, or raise JobError. `what` is what a message calls it."""
    items = items or ()
    if not 0 <= index < len(items):
        raise _damaged(f"it refers to {what} {index}, and has {len(items)}")
    return items[index]


def _tensors_at(tensors: Sequence[Tensor], indices: Iterable[int] | None) -> tuple[Tensor, ...]:
    return tuple(_item_at(tensors, index, "tensor") for index in listed(indices))


def _data(model: schema.ModelT, stored: schema.TensorT) -> bytes | None:
    """Return the bytes of a constant, or None if the file has none for this tensor."""
    data = _item_at(model.buffers, stored.buffer, "buffer").data if stored.buffer else None
    return None if data is None or not len(data) else bytes(data)


def _tensor(model: schema.ModelT, index: int, name: str) -> Tensor:
    stored = model.subgraphs[0].tensors[index]
    if getattr(stored, "externalBuffer", 0):
        raise JobError(f"tensor '{name}' has its data in an external file, which is not read")
    data = _data(model, stored)
    tensor = Tensor(index, name, tuple(listed(stored.shape)), stored, data)
    bits = 8 * tensor.dtype.itemsize if tensor.type_name in NUMPY_TYPES else PACKED_BITS.get(tensor.type_name, 0)
    needed = -(-math.prod(tensor.shape) * bits // 8)
    if data and not stored.sparsity and (min(tensor.shape, default=0) < 0 or len(data) < needed):
        raise _damaged(f"tensor '{name}' of shape {list(tensor.shape)} has {len(data):,} bytes")
    if stored.quantization and len(tensor.shape) == 1:
        stored.quantization.quantizedDimension = 0  # old converters gave a bias that of its filter
    return tensor


def _kind(model: schema.ModelT, operator: schema.OperatorT) -> str:
    """Return the name of an operator's kind, or raise JobError if LiteRT does not know its code."""
    code = _item_at(model.operatorCodes, operator.opcodeIndex, "operator code")
    number = number_of(code)
    if number not in KINDS:
        raise JobError(f"operator code {number} is unknown to this version of LiteRT")
    return _text(code.customCode) if KINDS[number] == "CUSTOM" else KINDS[number]


def _operator(model: schema.ModelT, tensors: list[Tensor], stored: schema.OperatorT) -> Operator:
    kind = _kind(model, stored)
    inputs = tuple(
        None if index == _LEFT_OUT else _item_at(tensors, index, "tensor") for index in listed(stored.inputs)
    )
    outputs = _tensors_at(tensors, stored.outputs)
    if not outputs:
        raise JobError(f"its operator {kind} has no result; a model that keeps state in variables cannot be run")
    if kind == "CONV_2D" and len(inputs) > 1 and not any(inputs[2:]) and inputs[0] and inputs[1]:
        unused_index = len(tensors) + outputs[0].index
        inputs = (*inputs[:2], _zero_bias(unused_index, x=inputs[0], w=inputs[1]))
    return Operator(outputs[0].name, kind, inputs, outputs, _tensors_at(tensors, stored.intermediates), stored)


def _zero_bias(index: int, x: Tensor, w: Tensor) -> Tensor:
    """Return a bias of zeros. TFLite Micro takes a CONV_2D without a bias, and LiteRT does not."""
    type_name = "int64" if x.type_name == "int16" else "int32" if x.scales else "float32"
    stored = schema.TensorT(type=getattr(schema.TensorType, type_name.upper()))
    if x.scales:
        scales = [x.scales[0] * scale for scale in w.scales]
        stored.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[0] * len(scales))
    channels = min(max(math.prod(w.shape[:1]), 0), _MOST_CHANNELS)
    return Tensor(index, "no bias", (channels,), stored, np.zeros(channels, type_name).tobytes())


def _check_flow(graph: Graph) -> None:
    """Refuse a graph unless each activation is written once, before it is read."""
    known: set[int] = set()

    def write(tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            if tensor.index in known:
                raise _damaged(f"tensor '{tensor.name}' is written twice")
            known.add(tensor.index)

    write(graph.inputs)
    for operator in graph.operators:
        for tensor in operator.reads:
            if tensor.index not in known:
                raise _damaged(f"tensor '{tensor.name}' has no data, and nothing writes it before it is read")
        write(operator.outputs)
    for tensor in graph.outputs:
        if tensor.index not in known:
            raise JobError(f"no operator writes its output '{tensor.name}'")
    if not graph.outputs:
        raise JobError("the model has no output")
