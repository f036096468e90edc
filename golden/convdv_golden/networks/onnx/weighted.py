"""Convolutions and matrix products, as jobs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Binding
from convdv_golden.networks.products import Matrices, matmul
from convdv_golden.networks.sizes import Keys, dense
from convdv_golden.numbers.formats import Array
from convdv_golden.numbers.requant import largest_magnitude

from .codes import centred_weights, code_type, sum_bits, weights_axis
from .drafts import X_SCALE, Draft, image, scalar, with_input
from .graph import Graph
from .nodes import (
    INTEGER_WEIGHTS,
    QGEMM_RESULT,
    QLINEAR_RESULT,
    QLINEAR_WEIGHTS,
    X_ZERO,
    WeightPlaces,
    attributes,
    input_at,
)
from .windows import forward_axes, transposed_axes, window_keys

_FLOAT_BIAS = 2  # its place among the inputs
_CHANNEL_KEYS = {"conv_fprop": "k", "conv_dgrad": "c", "matmul": "n"}  # those that count the result's channels


def float_weighted(graph: Graph, node: NodeProto) -> Draft:
    """Return the draft of a float convolution or matrix product."""
    given = attributes(node)
    if given.get("transBatchA") or given.get("transBatchB"):
        raise JobError("its batch is transposed")
    bias = input_at(node, _FLOAT_BIAS)
    beta = given.get("beta", 1)
    keys = {"alpha": given.get("alpha", 1), "out_dtype": graph.dtype(node.output[0]).name}
    if bias and node.op_type == "Gemm" and not _is_constant_row(graph, bias):
        draft = _of_matrices(graph, node, node.input[1]).adding(keys | {"beta": beta})
        prior = Binding(bias, broadcast_to=graph.shape(node.output[0]))
        return draft._replace(operands={**draft.operands, "prior": prior}) if beta else draft
    draft = _weighted(graph, node, node.input[1]).adding(keys)
    return _with_bias(draft, graph.value(bias).astype(np.float32) * np.float32(beta)) if bias else draft


def packed_product(graph: Graph, node: NodeProto) -> Draft:
    """Return the draft of a MatMulNBits: a float product, whose weights are stored in blocks of narrow codes."""
    given = attributes(node)
    x, packed, scales, zeros, reordering, bias = (input_at(node, place) for place in range(6))
    if given.get("accuracy_level", 0) > 1:
        raise JobError("its accuracy_level lets onnxruntime round its input")
    if reordering:
        raise JobError("its blocks are reordered")
    channels = given["N"]
    bits = given.get("bits", 4)
    scale = graph.value(scales).astype(np.float32).reshape(channels, -1, 1)
    codes = _unpacked(graph.value(packed).reshape(channels, -1), bits).reshape(*scale.shape[:2], -1)
    zero = graph.value(zeros).reshape(channels, -1) if zeros else np.full(scale.shape[:2], 1 << (bits - 1))
    if zero.dtype == np.uint8:
        zero = _unpacked(zero, bits)[:, : scale.shape[1]]
    w = ((codes - zero[..., None].astype(np.float32)) * scale).reshape(channels, -1)[:, : given["K"]]
    if graph.dtype(x) != np.float32:
        raise JobError(f"onnxruntime keeps more digits of its weights than {graph.dtype(x)} has")
    draft = _dense(graph, x, w)
    return _with_bias(draft, graph.value(bias)) if bias else draft


def _unpacked(rows: Array, bits: int) -> Array:
    """Return the codes in each row of bytes, which have the first in their low bits."""
    codes = (rows[..., None] >> np.arange(0, 8, bits, dtype=np.uint8)) & ((1 << bits) - 1)
    return np.asarray(codes.reshape(len(rows), -1))


def integer_weighted(graph: Graph, node: NodeProto) -> Draft:
    """Return the draft of a convolution or matrix product that gives its integer sums."""
    draft = _of_integers(graph, node, INTEGER_WEIGHTS)
    if graph.dtype(node.output[0]) == np.int32:
        return draft
    # Only a requantised job has a wider result, so this one is scaled by 1.
    return draft.adding({"acc_bits": sum_bits(graph, node, INTEGER_WEIGHTS), "requant": "floor", "out_dtype": "int64"})


@np.errstate(all="ignore")
def quantised_weighted(graph: Graph, node: NodeProto) -> Draft:
    """Return the draft of a convolution or matrix product that requantises its sums."""
    result = QGEMM_RESULT if node.op_type == "QGemm" else QLINEAR_RESULT
    if not input_at(node, result.scale):
        raise JobError("it scales an integer sum to a float result")
    draft = _of_integers(graph, node, QLINEAR_WEIGHTS)
    largest_bias = 0
    if bias := input_at(node, result.bias):
        draft = _with_bias(draft, graph.value(bias))
        largest_bias = largest_magnitude(graph.value(bias))
    x_scale = np.float32(attributes(node).get("alpha", 1)) * scalar(graph, node, X_SCALE)
    w_scales = graph.value(node.input[QLINEAR_WEIGHTS.values + 1]).ravel()
    scale = x_scale * w_scales / scalar(graph, node, result.scale)
    if scale.dtype != np.float32 or not np.isfinite(scale).all():
        raise JobError("its scale is not a finite float32")
    keys: Keys = {"requant": "float", "acc_bits": sum_bits(graph, node, QLINEAR_WEIGHTS, largest_bias)}
    keys |= {"out_zero": scalar(graph, node, result.zero), "out_dtype": graph.dtype(node.output[0]).name}
    if scale.size == 1:
        return draft.adding(keys | {"scale": scale.item()})
    if scale.size != _channels(draft):
        raise JobError("its scales differ between the matrices of its batch")
    return draft.adding(keys | {"per_channel": True}, scale=scale)


def _of_integers(graph: Graph, node: NodeProto, places: WeightPlaces) -> Draft:
    """Return the draft of an integer operator's sums, with the types and the zero points of its operands."""
    w = node.input[places.values]
    w_zero = input_at(node, places.zero)
    if graph.has_value(w_zero):
        w, common_zero = centred_weights(graph, w, graph.value(w_zero), weights_axis(node))
        w_zero = graph.constant(common_zero)
    keys: Keys = {}
    computed = {}
    operands = (("dtype", "x_zero", node.input[0], input_at(node, X_ZERO)), ("w_dtype", "w_zero", w, w_zero))
    for type_key, zero_key, name, zero_name in operands:
        if not zero_name or graph.has_value(zero_name):
            zeros = np.unique(graph.value(zero_name)).tolist() if zero_name else [0]
            keys |= {zero_key: zeros[0], type_key: code_type(graph, name, zeros[0])}
            count = len(zeros)
        else:
            computed[zero_key] = zero_name
            keys |= {zero_key: np.iinfo(graph.dtype(name)).max // 2, type_key: graph.dtype(name).name}
            count = math.prod(graph.shape(zero_name))
        if count != 1:
            raise JobError(f"'{zero_name}' differs between rows or columns, and a job has one zero point for a tensor")
    return _weighted(graph, node, w).adding(keys)._replace(computed=computed)


def _weighted(graph: Graph, node: NodeProto, w: str) -> Draft:
    """Return the draft of an operator's sizes and operands. `w` is the name of its weights."""
    given = attributes(node)
    if "Conv" in node.op_type:
        return _convolution(graph, node, given, w)
    shape = graph.shape(w)
    if not graph.has_value(w) or given.get("transA") or math.prod(shape[:-2]) != 1:
        return _of_matrices(graph, node, w)
    matrix = graph.value(w).reshape(-1, shape[-1] if len(shape) > 1 else 1)
    return _dense(graph, node.input[0], matrix if given.get("transB") and len(shape) > 1 else matrix.T)


def _convolution(graph: Graph, node: NodeProto, given: Mapping[str, Any], w: str) -> Draft:
    keys, size = image(graph, node, node.input[0])
    result_keys, out_size = image(graph, node, node.output[0])
    keys["groups"] = given.get("group", 1)
    taps = graph.shape(w)[2:]
    if "Transpose" in node.op_type:
        keys |= window_keys(transposed_axes(given, size, taps, out_size))
        keys |= {"op": "conv_dgrad", "c": result_keys["c"], "k": keys["c"]}
    else:
        keys |= window_keys(forward_axes(given, size, taps))
        keys |= {"op": "conv_fprop", "k": result_keys["c"]}
    draft = with_input(keys, "dy" if keys["op"] == "conv_dgrad" else "x", node.input[0])
    return draft._replace(operands={**draft.operands, "w": Binding(w)})


def _dense(graph: Graph, x: str, w: Array) -> Draft:
    """Return the draft of the product of x and the constant weights [K, C]."""
    keys, w = dense(math.prod(graph.shape(x)[:-1]), w)
    return with_input(keys, "x", x, w=w)


def _of_matrices(graph: Graph, node: NodeProto, w: str) -> Draft:
    def matrices(name: str, flag: str) -> Matrices:
        shape = graph.shape(name)
        return Matrices(name, shape, bool(attributes(node).get(flag)) and len(shape) > 1)

    return Draft(*matmul(matrices(node.input[0], "transA"), matrices(w, "transB")))


def _is_constant_row(graph: Graph, name: str) -> bool:
    return graph.has_value(name) and math.prod(graph.shape(name)[:-1]) == 1


def _channels(draft: Draft) -> int:
    return int(draft.keys[_CHANNEL_KEYS[draft.keys["op"]]])


def _with_bias(draft: Draft, bias: Array) -> Draft:
    if math.prod(bias.shape[:-1]) != 1:
        raise JobError("its bias is not one number for each channel")
    return draft.adding({"bias": True}, bias=np.broadcast_to(bias.ravel(), _channels(draft)))
