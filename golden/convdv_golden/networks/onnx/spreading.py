"""Carries quantisation across the operators that only pick or move values, as onnxruntime does before it fuses.

Training with fake quantisation rounds a tensor on one side of a MaxPool alone. Rounding on the other side as well
changes no value, and completes the QDQ group of the operator there.
"""

import numpy as np
from onnx import NodeProto

from .fusing import FUSIBLE
from .graph import Graph
from .nodes import ACTIVATIONS, CODE_TYPES, QUANTISE, attributes, operator_of, writes

_MOVES = ("MaxPool", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze", "Slice")


def spread_quantisation(graph: Graph) -> None:
    """Add the missing QuantizeLinear and DequantizeLinear nodes to the graph."""
    for node in graph.nodes:
        if operator_of(node) == "Transpose" and graph.has_value(node.output[0]):
            _transpose_codes(graph, node)
    # Forward, from a DequantizeLinear to the layers that read it
    for node in list(graph.nodes):
        source = graph.dequantiser(node.input[0]) if _moves(graph, node) else None
        if source and _suits_a_job(graph, source) and _leads_to_a_layer(graph, node.output[0]):
            graph.round_result(node, like=source)
    # Backward, from a QuantizeLinear to the layer that writes it. The nearest move has that quantiser already.
    for node in list(graph.nodes):
        if operator_of(node) == QUANTISE and _suits_a_job(graph, node):
            for source in _back_to_a_layer(graph, node)[1:]:
                graph.round_result(source, like=node)


def _transpose_codes(graph: Graph, node: NodeProto) -> None:
    """Move a Transpose of dequantised weights in front of their DequantizeLinear."""
    source = graph.dequantiser(node.input[0])
    if not source or graph.dtype(source.input[0]) not in CODE_TYPES or attributes(source).get("block_size"):
        return
    codes = graph.value(source.input[0])
    order = list(attributes(node).get("perm") or reversed(range(codes.ndim)))
    if order and graph.dtype(node.output[0]) == np.float32:
        moved = graph.constant(codes.transpose(order), graph.code_range(source.input[0]))
        graph.dequantise_instead(
            node, moved, like=source, axis=order.index(attributes(source).get("axis", 1) % codes.ndim)
        )


def _moves(graph: Graph, node: NodeProto) -> bool:
    only_moves = operator_of(node) in _MOVES or _only_repeats(node)
    return only_moves and len(writes(node)) == 1 and node.output[0] not in graph.constants


def _only_repeats(node: NodeProto) -> bool:
    """Return whether a node is a Resize that makes no new values."""
    if operator_of(node) != "Resize":
        return False
    given = attributes(node)
    extrapolates = given.get("coordinate_transformation_mode") == b"tf_crop_and_resize"
    return given.get("mode", b"nearest") == b"nearest" and not extrapolates


def _suits_a_job(graph: Graph, node: NodeProto) -> bool:
    """Return whether a node has one constant scale, and codes that a job takes."""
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
