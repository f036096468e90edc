"""From the bytes of a file to a checked graph, and from a graph to bytes that LiteRT can load."""

import math
import struct
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError

from .graph import NUMPY_TYPES, Graph, Operator, Tensor, listed, names_of

_IDENTIFIER = b"TFL3"
_MOST_CHANNELS = 1 << 24  # so that a damaged shape allocates little
_KINDS = names_of(schema.BuiltinOperator)
_KNOWN_CUSTOM = ("TFLite_Detection_PostProcess", "AudioSpectrogram", "Mfcc")  # LiteRT comes with these


def read_graph(content: bytes) -> Graph:
    model = _unpacked(content)
    main = model.subgraphs[0]
    tensors = [_tensor(model, index, name) for index, name in enumerate(_unique_names(main))]
    for subgraph in model.subgraphs:
        for operator in subgraph.operators or ():
            _kind(model, operator)
    inputs, outputs = (tuple(_pick(tensors, main_ends)) for main_ends in (main.inputs, main.outputs))
    graph = Graph(inputs, outputs, tuple(_operator(model, tensors, one) for one in main.operators or ()), model)
    # Some converters store a value for a tensor that is given or computed.
    graph = graph.with_tensors(replace(tensor, data=None) for tensor in (*graph.inputs, *graph.written))
    made = {tensor.index for tensor in (*graph.inputs, *graph.written)}
    graph = graph.with_tensors(replace(one, data=b"") for one in tensors if 0 in one.shape and one.index not in made)
    _check_flow(graph)
    return graph


def packed(graph: Graph) -> tuple[bytes, dict[int, int]]:
    """A model of the graph's operators and nothing else, and the place in it of each tensor's index."""
    source = graph.stored
    buffers = [schema.BufferT()]
    tensors: list[Any] = []
    places: dict[int, int] = {}

    def buffered(stored: Any, data: Any) -> Any:
        stored = copy(stored)
        stored.buffer = 0
        if data is not None and len(data):
            stored.buffer = len(buffers)
            buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
        return stored

    def placed(tensor: Tensor | None) -> int:
        if tensor is None:
            return -1
        if tensor.index not in places:
            places[tensor.index] = len(tensors)
            tensors.append(buffered(tensor.stored, tensor.data))
            tensors[-1].shape, tensors[-1].name = list(tensor.shape), tensor.name
        return places[tensor.index]

    main = schema.SubGraphT(tensors, list(map(placed, graph.inputs)), list(map(placed, graph.outputs)), [])
    for operator in graph.operators:
        main.operators.append(stored := copy(operator.stored))
        stored.inputs, stored.outputs = list(map(placed, operator.inputs)), list(map(placed, operator.outputs))
        stored.intermediates = list(map(placed, operator.intermediates))
    called = [copy(subgraph) for subgraph in source.subgraphs[1:]]
    for subgraph in called:
        subgraph.tensors = [buffered(one, _buffer(source, one)) for one in subgraph.tensors or ()]
    model = schema.ModelT(source.version, source.operatorCodes, [main, *called], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), _IDENTIFIER)
    return bytes(builder.Output()), places


def _damaged(cause: str) -> JobError:
    return JobError(f"the file is damaged: {cause}")


def _unpacked(content: bytes) -> Any:
    if content[4:8] != _IDENTIFIER:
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


def _unique_names(subgraph: Any) -> list[str]:
    """Of the tensors that share a name, an input, an output or else the first activation keeps it."""
    names = [_text(tensor.name) for tensor in subgraph.tensors or ()]
    written = [index for operator in subgraph.operators or () for index in listed(operator.outputs)]
    order = dict.fromkeys([*listed(subgraph.inputs), *listed(subgraph.outputs), *written, *range(len(names))])
    given, taken = set(names), {""}
    for index in filter(range(len(names)).__contains__, order):
        if names[index] in taken:
            names[index] = f"{names[index] or 'tensor'}_{index}"
            while names[index] in given or names[index] in taken:
                names[index] += "_"
        taken.add(names[index])
    return names


def _pick(items: Sequence[Any] | None, indices: Any, what: str = "tensor") -> list[Any]:
    for index in listed(indices):
        if not 0 <= index < len(items or ()):
            raise _damaged(f"it refers to {what} {index}, and has {len(items or ())}")
    return [items[index] for index in listed(indices)] if items else []


def _buffer(model: Any, stored: Any) -> Any:
    return _pick(model.buffers, [stored.buffer], "buffer")[0].data if stored.buffer else None


def _tensor(model: Any, index: int, name: str) -> Tensor:
    stored = model.subgraphs[0].tensors[index]
    if getattr(stored, "externalBuffer", 0):
        raise JobError(f"tensor '{name}' has its data in an external file, which is not read")
    data = _buffer(model, stored)
    data = data.tobytes() if data is not None and len(data) else None
    tensor = Tensor(index, name, tuple(listed(stored.shape)), stored, data)
    needed = math.prod(tensor.shape) * tensor.dtype.itemsize if tensor.type_name in NUMPY_TYPES else 0
    if data and not stored.sparsity and (min(tensor.shape, default=0) < 0 or len(data) < needed):
        raise _damaged(f"tensor '{name}' of shape {list(tensor.shape)} has {len(data):,} bytes")
    if stored.quantization and len(tensor.shape) == 1:
        stored.quantization.quantizedDimension = 0  # old converters gave a bias that of its filter
    return tensor


def _kind(model: Any, operator: Any) -> str:
    code = _pick(model.operatorCodes, [operator.opcodeIndex], "operator code")[0]
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    if number not in _KINDS:
        raise JobError(f"operator code {number} is unknown to this version of LiteRT")
    if _KINDS[number] != "CUSTOM":
        return _KINDS[number]
    if (name := _text(code.customCode)) not in _KNOWN_CUSTOM:
        raise JobError(f"it has the custom operator '{name}', which has no reference kernel")
    return name


def _operator(model: Any, tensors: list[Tensor], stored: Any) -> Operator:
    kind = _kind(model, stored)
    inputs = tuple(None if index == -1 else _pick(tensors, [index])[0] for index in listed(stored.inputs))
    if not (outputs := tuple(_pick(tensors, stored.outputs))):
        raise JobError(f"its operator {kind} has no result; a model that keeps state in variables cannot be run")
    if kind == "CONV_2D" and len(inputs) > 1 and not any(inputs[2:]) and inputs[0] and inputs[1]:
        inputs = (*inputs[:2], _zero_bias(len(tensors) + outputs[0].index, inputs[0], inputs[1]))
    return Operator(outputs[0].name, kind, inputs, outputs, tuple(_pick(tensors, stored.intermediates)), stored)


def _zero_bias(index: int, x: Tensor, w: Tensor) -> Tensor:
    """TFLite Micro takes a CONV_2D without a bias, and LiteRT does not."""
    stored = schema.TensorT(type=schema.TensorType.INT32 if x.scales else schema.TensorType.FLOAT32)
    if x.scales:
        scales = [x.scales[0] * scale for scale in w.scales]
        stored.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[0] * len(scales))
    channels = min(max(math.prod(w.shape[:1]), 0), _MOST_CHANNELS)
    return Tensor(index, "no bias", (channels,), stored, bytes(4 * channels))


def _check_flow(graph: Graph) -> None:
    known: set[int] = set()

    def write(tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            if tensor.type_name not in NUMPY_TYPES:
                raise JobError(f"tensor '{tensor.name}' is of {tensor.type_name}, which no activation may be")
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
