"""Carries quantisation across the operators that only pick or move values, as onnxruntime does before it fuses.

Training with fake quantisation rounds a tensor on one side of a MaxPool alone. Rounding on the other side as well
changes no value, and completes the QDQ group of the operator there.
"""

from onnx import NodeProto

from .fusing import FUSIBLE
from .graph import Graph
from .nodes import ACTIVATIONS, CODE_TYPES, QUANTISE, operator_of, writes

_MOVES = ("MaxPool", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice")


def spread_quantisation(graph: Graph) -> None:
    """Add the missing QuantizeLinear and DequantizeLinear nodes to the graph."""
    # Forward, from a DequantizeLinear to the layers that read it
    for node in list(graph.nodes):
        source = graph.dequantiser(node.input[0]) if _moves(graph, node) else None
        if source and _suits_a_kernel(graph, source) and _leads_to_a_layer(graph, node.output[0]):
            graph.round_result(node, like=source)
    # Backward, from a QuantizeLinear to the layer that writes it. The nearest move has that quantiser already.
    for node in list(graph.nodes):
        if operator_of(node) == QUANTISE and _suits_a_kernel(graph, node):
            for source in _back_to_a_layer(graph, node)[1:]:
                graph.round_result(source, like=node)


def _moves(graph: Graph, node: NodeProto) -> bool:
    return operator_of(node) in _MOVES and len(writes(node)) == 1 and node.output[0] not in graph.constants


def _suits_a_kernel(graph: Graph, node: NodeProto) -> bool:
    """Return whether a node has one constant scale, and codes that an integer kernel takes."""
    return graph.same_quantisation(node, node) and graph.quantisation(node).zero.dtype in CODE_TYPES


def _leads_to_a_layer(graph: Graph, name: str) -> bool:
    return any(
        operator_of(reader) in FUSIBLE or (_moves(graph, reader) and _leads_to_a_layer(graph, reader.output[0]))
        for reader in graph.consumers[name]
    )


def _back_to_a_layer(graph: Graph, quantiser: NodeProto) -> list[NodeProto]:
    """Return the moves in front of a quantiser, last first, and then the end of a quantised layer; or nothing."""
    chain = []
    node = _only_source(graph, quantiser)
    while node and _moves(graph, node):
        chain.append(node)
        node = _only_source(graph, node)
    main = _only_source(graph, node) if node and operator_of(node) in ACTIVATIONS else node
    is_layer = main and operator_of(main) in FUSIBLE and all(map(graph.dequantiser, main.input[:2]))
    return [*chain, node] if node and is_layer else []


def _only_source(graph: Graph, node: NodeProto) -> NodeProto | None:
    return graph.producer.get(node.input[0]) if graph.only_reader(node.input[0]) else None
