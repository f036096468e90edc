"""Reading and making the nodes of a graph."""

from collections.abc import Iterable, Iterator
from typing import Any

from onnx import GraphProto, NodeProto, helper

CONTRIB = "com.microsoft"
QUANTISE, DEQUANTISE = "QuantizeLinear", "DequantizeLinear"
ACTIVATIONS = ("Relu", "Clip")


def operator_of(node: NodeProto) -> str:
    """With the domain in front, unless it is ONNX's or onnxruntime's."""
    return node.op_type if node.domain in ("", "ai.onnx", CONTRIB) else f"{node.domain}.{node.op_type}"


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def input_at(node: NodeProto, place: int) -> str:
    """Empty for an optional input that is left out."""
    return node.input[place] if place < len(node.input) else ""


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        yield from (attribute.g,) if attribute.HasField("g") else attribute.graphs


def reads(node: NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    names = list(node.input)
    for body in subgraphs(node):
        own = {value.name for value in body.input} | {tensor.name for tensor in body.initializer}
        own.update(name for inner in body.node for name in inner.output)
        used = [*(name for inner in body.node for name in reads(inner)), *(value.name for value in body.output)]
        names += [name for name in used if name not in own]
    return [name for name in dict.fromkeys(names) if name]


def writes(node: NodeProto) -> list[str]:
    return [name for name in node.output if name]


def rewired(node: NodeProto, inputs: Iterable[str], outputs: Iterable[str]) -> NodeProto:
    copy = helper.make_node(node.op_type, list(inputs), list(outputs), domain=node.domain)
    copy.attribute.extend(node.attribute)
    return copy
