"""Counts the multiply-adds of an operator that no job expresses."""

import math

from onnx import NodeProto

from .graph import Graph
from .nodes import attributes, inner_nodes, input_at, operator_of

# Each with the place of its filter among the inputs.
_CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "FusedConv": 1, "NhwcConv": 1, "DeformConv": 1, "QLinearConv": 3}
_TRANSPOSED = ("ConvTranspose", "ConvTransposeWithDynamicPads")
_RECURRENT = ("RNN", "GRU", "LSTM", "DynamicQuantizeLSTM")
# An operator with one of these in its name multiplies matrices, even if there is no rule for it here.
_MULTIPLYING = ("Conv", "MatMul", "Gemm", "Attention", "Einsum", "MoE", *_RECURRENT)


def macs_of(graph: Graph, node: NodeProto) -> int | None:
    """Return the node's multiply-adds, or None if it has some that cannot be counted, as in a loop."""
    if inner := list(inner_nodes(graph.model, node)):
        return None if any(map(_multiplies, inner)) else 0
    if not _multiplies(node):
        return 0
    try:
        return _counted(graph, node)
    except (KeyError, IndexError, ValueError):  # a tensor of a type that NumPy lacks, or an unusual form
        return None


def _multiplies(node: NodeProto) -> bool:
    return any(word in node.op_type for word in _MULTIPLYING)


def _counted(graph: Graph, node: NodeProto) -> int | None:
    """Return a node's multiply-adds, or None if its operator has none."""

    def shape(place: int) -> tuple[int, ...]:
        return graph.shape(input_at(node, place))

    operator = operator_of(node)
    if operator in _RECURRENT:  # each step of each sequence meets every weight once
        steps = math.prod(shape(0)[:2])
        weights = math.prod(shape(1)) + math.prod(shape(2))
        return steps * weights
    if operator in _TRANSPOSED:  # each element of the input meets the weights of its channel
        return math.prod(shape(0)) * math.prod(shape(1)[1:])
    if operator == "Einsum":
        return _of_einsum(attributes(node)["equation"].decode(), [graph.shape(name) for name in node.input])
    outputs = math.prod(graph.shape(node.output[0]))
    if operator in _CONVOLUTIONS:
        return outputs * math.prod(shape(_CONVOLUTIONS[operator])[1:])
    if "MatMul" in operator or "Gemm" in operator:
        summed_axis = -2 if attributes(node).get("transA") else -1
        return outputs * shape(0)[summed_axis]
    return None


def _of_einsum(equation: str, shapes: list[tuple[int, ...]]) -> int | None:
    """Return the multiply-adds of an Einsum. A product of two operands takes one for each combination of indices."""
    if len(shapes) != 2:
        return None if len(shapes) > 2 else 0
    sizes: dict[str | int, int] = {}
    operands, _, _ = equation.replace(" ", "").partition("->")
    for term, shape in zip(operands.split(","), shapes, strict=True):
        before, _, after = term.partition("...")
        unnamed = range(len(shape) - len(before) - len(after), 0, -1)  # which broadcast from the right
        indices: list[str | int] = [*before, *unnamed, *after]
        for index, size in zip(indices, shape, strict=True):
            sizes[index] = max(size, sizes.get(index, 1))
    return math.prod(sizes.values())
