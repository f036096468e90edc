"""The integer operands of convolutions and products: their widths, their zero points, and how large their sums get."""

import math

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.networks.products import accumulator_bits
from convdv_golden.numbers.formats import Array

from .graph import Graph
from .nodes import BYTE_TYPES, WeightPlaces, attributes

_FEWEST_SIGNED_BITS = 2
_BYTE_STEPS = 255


def code_type(graph: Graph, name: str, zero: int) -> str:
    """Return the narrowest type of a tensor's own signedness that holds its codes and its zero point."""
    low, high = graph.code_range(name)
    high = max(high, zero)
    if graph.dtype(name).kind == "u":
        return f"uint{max(high, 1).bit_length()}"
    magnitude = max(high, ~min(low, zero), 0)
    return f"int{max(magnitude.bit_length() + 1, _FEWEST_SIGNED_BITS)}"


def weights_axis(node: NodeProto) -> int:
    """Return the axis of an operator's weights along which the result's channels lie."""
    if "Conv" in node.op_type:
        return 1 if "Transpose" in node.op_type else 0
    return 0 if attributes(node).get("transB") else -1


def centred_weights(graph: Graph, name: str, zeros: Array, axis: int) -> tuple[str, Array]:
    """Return the name of equal weights that have one zero point, and that zero point.

    A job has one zero point, so those for each channel are taken off the weights. That may need a ninth bit.
    """
    if (zeros == zeros.flat[0]).all():
        return name, np.asarray(zeros.flat[0])
    if graph.dtype(name) not in BYTE_TYPES or not graph.has_value(name):
        raise JobError(f"'{name}' has a zero point for each channel, and is no constant of up to 8 bits")
    w = graph.value(name)
    if zeros.ndim == 1:
        zeros = zeros.reshape([-1 if place == axis % w.ndim else 1 for place in range(w.ndim)])
    centred = w.astype(np.int16) - zeros
    low = int(centred.min(initial=0))
    high = int(centred.max(initial=0))
    if (centred == centred.astype(np.int8)).all():
        return graph.constant(centred.astype(np.int8), (low, high)), np.zeros((), np.int8)
    if high - low <= _BYTE_STEPS:
        return graph.constant((centred - low).astype(np.uint8)), np.asarray(-low, np.uint8)
    return graph.constant(centred, (low, high)), np.zeros((), np.int16)


def sum_bits(graph: Graph, node: NodeProto, places: WeightPlaces, largest_bias: int = 0) -> int:
    """Return the width of an integer operator's accumulator: 32 for bytes, as in onnxruntime, and else enough."""
    x = node.input[0]
    w = node.input[places.values]
    if graph.dtype(x) in BYTE_TYPES and graph.dtype(w) in BYTE_TYPES:
        return 32
    if "Conv" in node.op_type:
        terms = math.prod(graph.shape(w)) // graph.shape(w)[weights_axis(node)]
    else:
        terms = graph.shape(x)[-2 if attributes(node).get("transA") else -1]
    return accumulator_bits(
        terms * _reach(graph, x, node.input[2]) * _reach(graph, w, node.input[places.zero]) + largest_bias
    )


def _reach(graph: Graph, name: str, zero: str) -> int:
    """Return the largest distance of a tensor's codes from their zero point."""
    return max(abs(end - int(graph.value(zero).flat[0])) for end in graph.code_range(name))
