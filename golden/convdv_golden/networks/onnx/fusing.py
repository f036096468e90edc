"""Gives the QLinear operator that a QDQ group means.

onnxruntime fuses such groups only where its version, the CPU and its options allow, and computes the others in float.
Here the operator may have types for which onnxruntime has no kernel; `kernels.py` then spells it out.
"""

from typing import NamedTuple

import numpy as np
from onnx import NodeProto, helper

from convdv_golden.errors import JobError
from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Array
from convdv_golden.values import INT32_MAX, INT32_MIN

from .codes import centred_weights, sum_bits, weights_axis
from .graph import Graph
from .nodes import BYTE_TYPES, CODE_TYPES, CONTRIB, INTEGER_WEIGHTS, attributes, input_at

TRANSPOSED = "QLinearConvTranspose"  # no real operator: it has the inputs of QLinearConv
# No real operators either: they have the inputs of ConvInteger, and the attributes of the float operator.
SUMS = {"Conv": "ConvSums", "ConvTranspose": "ConvTransposeSums", "Gemm": "ProductSums", "MatMul": "ProductSums"}
_BIAS_SCALE_TOLERANCE = 1e-3


class Quantised(NamedTuple):
    """Holds the name of a tensor of codes, with its quantisation."""

    name: str
    scale: Array  # a scalar, or one for each channel
    zero: Array

    def parameters(self, graph: Graph) -> list[str]:
        """Add the scale and the zero point to the graph, and return their names."""
        return [graph.constant(self.scale), graph.constant(self.zero)]

    def inputs(self, graph: Graph) -> list[str]:
        """Return the three inputs by which a QLinear operator takes this tensor."""
        return [self.name, *self.parameters(graph)]


def fused(graph: Graph, node: NodeProto, quantiser: NodeProto) -> NodeProto:
    """Return the QLinear node for an operator and the quantiser of its result, or raise JobError if there is none."""
    x = _operand(graph, node.input[0])
    y = _quantised(graph, quantiser, quantiser.output[0], channel_axis=None)
    if node.op_type not in SUMS and not x.zero.dtype == y.zero.dtype in BYTE_TYPES:
        raise JobError(f"onnxruntime has no integer kernel from {x.zero.dtype} to {y.zero.dtype}")
    return FUSIBLE[node.op_type](graph, node, x, y)


def integer_sums(graph: Graph, node: NodeProto) -> tuple[NodeProto, Array]:
    """Return the node that adds up the products of an operator's codes, and their scale, or raise JobError."""
    given = attributes(node)
    alpha = np.float32(given.pop("alpha", 1))
    given.pop("beta", None)
    x = _operand(graph, node.input[0])
    w = _weights(graph, node)
    result = node.output[0]
    sums = graph.fresh_name(f"{result}_sums")
    inputs = [x.name, w.name, graph.constant(x.zero), graph.constant(w.zero.flat[0])]
    core = helper.make_node(SUMS[node.op_type], inputs, [sums], **given)
    holder = np.int32 if sum_bits(graph, core, INTEGER_WEIGHTS) <= 32 else np.int64
    graph.tensors[sums] = ModelTensor(graph.shape(result), np.dtype(holder))
    return core, alpha * x.scale * w.scale


def with_one_zero_point(graph: Graph, node: NodeProto) -> NodeProto | None:
    """Return the sums that a ConvInteger means, if it has a zero point for each filter."""
    x, w, x_zero, w_zero = (input_at(node, place) for place in range(4))
    if not graph.has_value(w_zero) or graph.value(w_zero).size == 1:
        return None
    w, zero = centred_weights(graph, w, graph.value(w_zero), axis=0)
    inputs = [x, w, x_zero or graph.constant(np.zeros((), graph.dtype(x))), graph.constant(zero)]
    return helper.make_node(SUMS["Conv"], inputs, node.output, **attributes(node))


def _weights(graph: Graph, node: NodeProto) -> Quantised:
    """Return an operator's second operand with one zero point, and one scale or one for each channel of the result."""
    axis = weights_axis(node)
    if node.op_type == "MatMul" and len(graph.shape(node.input[1])) != 2:
        return _operand(graph, node.input[1])
    w = _operand(graph, node.input[1], axis)
    if node.op_type == "ConvTranspose":
        graph.value(w.name)  # refuses weights that are not constant, since they will be rearranged
        w = w._replace(scale=np.tile(w.scale, attributes(node).get("group", 1)) if w.scale.ndim else w.scale)
    name, zero = centred_weights(graph, w.name, w.zero, axis)
    # Of onnxruntime's kernels, only that of the products wants the zero point as often as the scale.
    return w._replace(name=name, zero=zero if "Conv" in node.op_type else np.full(w.scale.shape, zero))


def _operand(graph: Graph, name: str, channel_axis: int | None = None) -> Quantised:
    """Return the codes behind a dequantised input. It may have a scale for each index of `channel_axis`."""
    if (dequantiser := graph.dequantiser(name)) is None:
        raise JobError(f"'{name}' is not quantised, though the result is")
    return _quantised(graph, dequantiser, dequantiser.input[0], channel_axis)


def _quantised(graph: Graph, node: NodeProto, name: str, channel_axis: int | None) -> Quantised:
    if graph.dtype(name) not in CODE_TYPES:
        raise JobError(f"'{name}' is no integer of up to 16 bits, so onnxruntime computes in float")
    scale, zero = graph.quantisation(node)
    if scale.dtype != np.float32 or not (np.isfinite(scale) & (scale > 0)).all():
        raise JobError(f"the scale of '{name}' is not a positive float32")
    if scale.size == 1:
        return Quantised(name, scale.reshape(()), zero.reshape(()))
    given = attributes(node)
    rank = len(graph.shape(name))
    if channel_axis is None or given.get("block_size") or given.get("axis", 1) % rank != channel_axis % rank:
        raise JobError(f"'{name}' has several scales, which are not those of the result's channels")
    return Quantised(name, scale, zero)


@np.errstate(all="ignore")
def _bias(graph: Graph, name: str, scale: Array, channels: int, factor: float = 1) -> str:
    """Add the bias in int32 steps of `scale` to the graph, and return its name, or "" if there is no bias."""
    if not name:
        return ""
    values = graph.value(name)
    if values.size not in (1, channels) or (values.ndim and values.shape[-1] != values.size):
        raise JobError("its bias is not one number for each channel")
    steps = np.rint(values.ravel() * np.float32(factor) / scale).astype(np.float64)
    # A bias that is stored in such steps already is taken as it is.
    if (dequantiser := graph.dequantiser(name)) and graph.dtype(dequantiser.input[0]) == np.int32:
        own_scale, zero = graph.quantisation(dequantiser)
        if not zero.any() and np.allclose(own_scale.ravel() * factor, scale, rtol=_BIAS_SCALE_TOLERANCE, atol=0):
            steps = graph.value(dequantiser.input[0]).ravel()
    if not ((steps >= INT32_MIN) & (steps <= INT32_MAX)).all():
        raise JobError("its bias does not fit int32 at the scale of the sum")
    return graph.constant(np.broadcast_to(steps, channels).astype(np.int32))


def _convolution(graph: Graph, node: NodeProto, x: Quantised, y: Quantised) -> NodeProto:
    is_transposed = node.op_type == "ConvTranspose"
    given = attributes(node)
    w = _weights(graph, node)
    bias = _bias(graph, input_at(node, 2), x.scale * w.scale, graph.shape(y.name)[1])
    inputs = [*x.inputs(graph), *w.inputs(graph), *y.parameters(graph), bias]
    return helper.make_node(TRANSPOSED if is_transposed else "QLinearConv", inputs, [y.name], **given)


def _gemm(graph: Graph, node: NodeProto, x: Quantised, y: Quantised) -> NodeProto:
    given = attributes(node)
    w = _weights(graph, node)
    scale = np.float32(given.get("alpha", 1)) * x.scale * w.scale
    bias = _bias(graph, input_at(node, 2), scale, graph.shape(y.name)[1], given.pop("beta", 1))
    inputs = [*x.inputs(graph), *w.inputs(graph), bias, *y.parameters(graph)]
    return helper.make_node("QGemm", inputs, [y.name], domain=CONTRIB, **given)


def _product(graph: Graph, node: NodeProto, x: Quantised, y: Quantised) -> NodeProto:
    w = _weights(graph, node)
    return helper.make_node("QLinearMatMul", [*x.inputs(graph), *w.inputs(graph), *y.parameters(graph)], [y.name])


def _add(graph: Graph, node: NodeProto, a: Quantised, y: Quantised) -> NodeProto:
    b = _operand(graph, node.input[1])
    if a.zero.dtype != b.zero.dtype:
        raise JobError("onnxruntime has no integer kernel that adds int8 and uint8")
    inputs = [*a.inputs(graph), *b.inputs(graph), *y.parameters(graph)]
    return helper.make_node("QLinearAdd", inputs, [y.name], domain=CONTRIB)


def _average(graph: Graph, node: NodeProto, x: Quantised, y: Quantised) -> NodeProto:
    given = attributes(node)
    if any(step != 1 for step in given.pop("dilations", ())):
        raise JobError("onnxruntime has no integer kernel for a dilated average")
    inputs = [*x.inputs(graph), *y.parameters(graph)]
    return helper.make_node(f"QLinear{node.op_type}", inputs, [y.name], domain=CONTRIB, **given)


FUSIBLE = {
    "Conv": _convolution,
    "ConvTranspose": _convolution,
    "Gemm": _gemm,
    "MatMul": _product,
    "Add": _add,
    "AveragePool": _average,
    "GlobalAveragePool": _average,
}
