"""Convolutions of every kind and matrix products, as jobs."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.model import Binding
from convdv_golden.networks.products import Matrices, matmul
from convdv_golden.networks.sizes import Keys, dense
from convdv_golden.numbers.formats import Array

from .graph import PACKED_BITS, Operator, Tensor
from .lowering import Lowered, Options, constant, float_activation, image, operand, options, window
from .requantising import Sums, requantisation

# The order in which a job takes the axes of each kind of filter. O and I are output and input channels.
_OHWI_AS_OIHW = (0, 3, 1, 2)
_LAST_AXIS_FIRST = (3, 0, 1, 2)  # a depthwise filter is 1HWO, and a transposed convolution's job takes OHWI as IOHW
_CHANNELS_FIRST_3D = (4, 3, 0, 1, 2)  # DHWIO as OIDHW, or for a transposed convolution DHWOI as IODHW
_BIAS_TYPES = {"float32": ("float32",), "int16": ("int32", "int64")}  # by the input's type; others have int32


def conv_2d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.Conv2DOptionsT), _OHWI_AS_OIHW)


def depthwise_conv_2d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.DepthwiseConv2DOptionsT), _LAST_AXIS_FIRST)


def conv_3d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.Conv3DOptionsT), _CHANNELS_FIRST_3D)


def transpose_conv(operator: Operator) -> Lowered:
    return _transposed(operator, options(operator, schema.TransposeConvOptionsT), _LAST_AXIS_FIRST)


def conv_3d_transpose(operator: Operator) -> Lowered:
    return _transposed(operator, options(operator, schema.Conv3DOptionsT), _CHANNELS_FIRST_3D)


def fully_connected(operator: Operator) -> Lowered:
    given = options(operator, schema.FullyConnectedOptionsT)
    if given.weightsFormat != schema.FullyConnectedOptionsWeightsFormat.DEFAULT:
        raise JobError("its weights are shuffled")
    x = operand(operator, 0)
    weights = operand(operator, 1)
    bias = operator.operand(2)
    if weights.is_activation and len(weights.shape) == 2 and 0 not in weights.shape:
        rows = Matrices(x.name, (math.prod(x.shape) // weights.shape[1], weights.shape[1]))
        return _of_matrices(operator, given, rows, Matrices(weights.name, weights.shape, is_transposed=True), bias)
    w = _filter(operator, order=(0, 1))
    keys, w = dense(math.prod(x.shape) // w.shape[1], w)
    return _weighted(operator, given, keys, x, w, bias)


def batch_matmul(operator: Operator) -> Lowered:
    """Lower BATCH_MATMUL. With one constant matrix, it is a fully connected layer."""
    given = options(operator, schema.BatchMatMulOptionsT)
    x = operand(operator, 0)
    weights = operand(operator, 1)
    if min(len(x.shape), len(weights.shape)) < 2:
        raise JobError("an operand is no matrix")
    if weights.is_activation or given.adjX or math.prod(weights.shape[:-2]) != 1:
        first = Matrices(x.name, x.shape, bool(given.adjX))
        return _of_matrices(operator, given, first, Matrices(weights.name, weights.shape, bool(given.adjY)), bias=None)
    w = constant(weights, "second matrix").reshape(weights.shape[-2:])
    keys, w = dense(math.prod(x.shape[:-1]), w if given.adjY else w.T)
    return _weighted(operator, given, keys, x, w, bias=None)


def _of_matrices(operator: Operator, given: Options, x: Matrices, w: Matrices, bias: Tensor | None) -> Lowered:
    keys, bindings = matmul(x, w)
    lowered = _weighted(operator, given, keys, operand(operator, 0), None, bias)
    operands = {**lowered.operands, "w": operand(operator, 1)}
    return lowered._replace(operands=operands, bindings={**lowered.bindings, **bindings})


def _filter(operator: Operator, order: tuple[int, ...]) -> Array:
    """Return the operator's constant filter, with its axes in this order."""
    w = constant(operand(operator, 1), "filter")
    if w.ndim != len(order) or not w.size:
        raise JobError(f"its filter has the shape {list(w.shape)}")
    return np.ascontiguousarray(w.transpose(order))


def _forward(operator: Operator, given: Options, order: tuple[int, ...]) -> Lowered:
    x = operand(operator, 0)
    w = _filter(operator, order)
    keys = {"op": "conv_fprop", **image(x, w.ndim), **window(given, w.ndim), "k": len(w), "filter": w.shape[2:]}
    return _weighted(operator, given, keys | {"groups": keys["c"] // w.shape[1]}, x, w, bias=operator.operand(2))


def _transposed(operator: Operator, given: Options, order: tuple[int, ...]) -> Lowered:
    # Its inputs are the result's shape, the filter, the images and the bias.
    dy = operand(operator, 2)
    w = _filter(operator, order)
    keys = {"op": "conv_dgrad", **image(operator.outputs[0], w.ndim), **window(given, w.ndim)}
    return _weighted(operator, given, keys | {"k": len(w), "filter": w.shape[2:]}, dy, w, bias=operator.operand(3))


def _weighted(
    operator: Operator, given: Options, keys: Keys, x: Tensor, w: Array | None, bias: Tensor | None
) -> Lowered:
    """Complete a job's sizes with its filter `w`, unless it is a `matmul`, its bias, and what finishes its sums."""
    weights = operand(operator, 1)
    if weights.type_name not in _filter_types(operator, x):
        raise JobError(f"its filter is {weights.type_name} and its input {x.type_name}")
    constants = {} if w is None else {"w": w}
    if bias and 0 not in bias.shape:
        constants["bias"] = constant(bias, "bias").reshape(-1)
        if bias.type_name not in _BIAS_TYPES.get(x.type_name, ("int32",)):
            raise JobError(f"its bias is {bias.type_name}")
    keys = keys | {"bias": "bias" in constants}
    is_transposed = keys["op"] == "conv_dgrad"
    operands = {"dy" if is_transposed else "x": x}
    if x.is_float:
        return Lowered(keys | float_activation(given), operands, constants)
    if w is None:
        sums = Sums(x, weights, constants.get("bias"), channels=keys["n"], terms=keys["k"])
    else:
        by_channel = w.swapaxes(0, 1) if is_transposed else w
        sums = Sums(x, weights, constants.get("bias"), len(by_channel), by_channel[0].size, by_channel)
    scaling, vectors, on_host = requantisation(operator, given, sums)
    result = Binding(operator.outputs[0].name, channels_last=w is not None, scaling=on_host)
    return Lowered(keys | scaling | {"w_dtype": weights.type_name}, operands, constants | vectors, {"out": result})


def _filter_types(operator: Operator, x: Tensor) -> tuple[str, ...]:
    """Return the types of filter that LiteRT multiplies an input by as they are."""
    if x.type_name not in ("int8", "int16"):
        return (x.type_name,)
    if operator.kind == "BATCH_MATMUL":
        return "int8", x.type_name
    if operator.kind == "DEPTHWISE_CONV_2D" and x.type_name == "int16":  # its kernel does not unpack a filter
        return ("int8",)
    return ("int8", *PACKED_BITS) if operator.kind == "FULLY_CONNECTED" else ("int8", "int4")
