"""Reads and makes the nodes of a graph."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, NodeProto, helper

CONTRIB = "com.microsoft"
QUANTISE = "QuantizeLinear"
DEQUANTISE = "DequantizeLinear"
ACTIVATIONS = ("Relu", "Clip")
CODE_TYPES = (np.int8, np.uint8)  # the types that the integer kernels take


class WeightPlaces(NamedTuple):
    """Says where an integer operator has its weights and their zero point among its inputs."""

    values: int
    zero: int


QLINEAR_WEIGHTS = WeightPlaces(values=3, zero=5)  # after x, its scale and its zero point; their own scale lies between
INTEGER_WEIGHTS = WeightPlaces(values=1, zero=3)  # the inputs of ConvInteger and MatMulInteger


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
