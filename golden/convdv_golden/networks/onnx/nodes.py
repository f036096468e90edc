"""Reads and makes the nodes of a graph."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from convdv_golden.errors import JobError
from convdv_golden.numbers.formats import Array

CONTRIB = "com.microsoft"
QUANTISE = "QuantizeLinear"
DEQUANTISE = "DequantizeLinear"
ACTIVATIONS = ("Relu", "Clip")
BYTE_TYPES = (np.int8, np.uint8)  # the types that the integer kernels take
CODE_TYPES = (*BYTE_TYPES, np.int16, np.uint16)
FLOAT_TYPES = (np.float32, np.float16)  # those that become jobs
_NUMPY_NAMES = "FLOAT16 FLOAT DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64"
NUMPY_TYPES = frozenset(map(TensorProto.DataType.Value, _NUMPY_NAMES.split()))
X_ZERO = 2  # the place of x's zero point among the inputs of every integer convolution and product


class WeightPlaces(NamedTuple):
    """Says where an integer operator has its weights and their zero point among its inputs."""

    values: int
    zero: int


QLINEAR_WEIGHTS = WeightPlaces(values=3, zero=5)  # after x, its scale and its zero point; their own scale lies between
INTEGER_WEIGHTS = WeightPlaces(values=1, zero=3)  # the inputs of ConvInteger and MatMulInteger


class ResultPlaces(NamedTuple):
    """Says where a QLinear operator has its bias and its result's quantisation among its inputs."""

    bias: int
    scale: int
    zero: int


QGEMM_RESULT = ResultPlaces(bias=6, scale=7, zero=8)
QLINEAR_RESULT = ResultPlaces(bias=8, scale=6, zero=7)


def operator_of(node: NodeProto) -> str:
    """Return the node's operator, with its domain in front unless that is ONNX's or onnxruntime's."""
    return node.op_type if node.domain in ("", "ai.onnx", CONTRIB) else f"{node.domain}.{node.op_type}"


def attributes(node: NodeProto) -> dict[str, Any]:
    """Return the values of the node's attributes, by name."""
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def input_at(node: NodeProto, place: int) -> str:
    """Return the name of an input, or "" for an optional one that is left out."""
    return node.input[place] if place < len(node.input) else ""


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    """Yield the bodies of a loop or a branch."""
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        else:
            yield from attribute.graphs


def inner_nodes(model: ModelProto, node: NodeProto) -> Iterator[NodeProto]:
    """Yield the nodes of its subgraphs, and of the model's function that it calls, at any depth."""
    pending = [node]
    uncalled = {(body.domain, body.name): body for body in model.functions}  # a damaged file's may be recursive
    while pending:
        outer = pending.pop()
        inner = [part for body in subgraphs(outer) for part in body.node]
        if called := uncalled.pop((outer.domain, outer.op_type), None):
            inner += called.node
        pending += inner
        yield from inner


def constant_names(model: ModelProto, nodes: Iterable[NodeProto]) -> set[str]:
    """Return the names of the initializers, and of all that these nodes make of them alone."""
    names = {tensor.name for tensor in model.graph.initializer}
    names.update(sparse.values.name for sparse in model.graph.sparse_initializer)
    for node in nodes:
        if names.issuperset(reads(node)):
            names.update(writes(node))
    return names


def reads(node: NodeProto) -> list[str]:
    """Return the node's inputs, and what its subgraphs take from outside."""
    names = list(node.input)
    for body in subgraphs(node):
        own = {value.name for value in body.input} | {tensor.name for tensor in body.initializer}
        own.update(name for inner in body.node for name in inner.output)
        used = [*(name for inner in body.node for name in reads(inner)), *(value.name for value in body.output)]
        names += [name for name in used if name not in own]
    return [name for name in dict.fromkeys(names) if name]


def writes(node: NodeProto) -> list[str]:
    """Return the node's outputs, without optional ones that are left out."""
    return [name for name in node.output if name]


def rewired(node: NodeProto, inputs: Iterable[str], outputs: Iterable[str]) -> NodeProto:
    """Return a copy of a node with other inputs and outputs."""
    copy = helper.make_node(node.op_type, list(inputs), list(outputs), domain=node.domain)
    copy.attribute.extend(node.attribute)
    return copy


def stored_values(tensor: TensorProto) -> Array:
    """Return an initializer's values, or raise JobError."""
    try:
        return numpy_helper.to_array(tensor)
    except ValueError as error:
        raise JobError(f"is damaged: the data of '{tensor.name}' does not fit its shape ({error})") from None


def free_names(nodes: Sequence[NodeProto]) -> list[str]:
    """Return the names that some nodes read, and none of them writes."""
    made = {name for node in nodes for name in node.output}
    return list(dict.fromkeys(name for node in nodes for name in reads(node) if name not in made))


def in_order(nodes: Sequence[NodeProto]) -> list[NodeProto]:
    """Return the nodes, each after those that it reads from. An order that is right already stays."""
    places = {name: place for place, node in enumerate(nodes) for name in writes(node)}
    before = {place: [places[name] for name in reads(node) if name in places] for place, node in enumerate(nodes)}
    if all(source < place for place, sources in before.items() for source in sources):
        return list(nodes)
    try:
        return [nodes[place] for place in TopologicalSorter(before).static_order()]
    except CycleError:
        raise JobError("is damaged: its nodes form a cycle") from None
