"""Convolutions of every kind and fully connected layers, as jobs."""

import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.sizes import Keys, dense
from convdv_golden.numbers.formats import Array

from .fixed_point import check_headroom, clamp_of, fitted_multiplier, multiplier_and_shift, scale_and_zero
from .graph import Operator, Tensor
from .lowering import Lowered, activation, constant, float_activation, image, operand, options, window


def conv_2d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.Conv2DOptionsT), (0, 3, 1, 2))


def depthwise_conv_2d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.DepthwiseConv2DOptionsT), (3, 0, 1, 2))


def conv_3d(operator: Operator) -> Lowered:
    return _forward(operator, options(operator, schema.Conv3DOptionsT), (4, 3, 0, 1, 2))


def transpose_conv(operator: Operator) -> Lowered:
    return _transposed(operator, options(operator, schema.TransposeConvOptionsT), (3, 0, 1, 2))


def conv_3d_transpose(operator: Operator) -> Lowered:
    return _transposed(operator, options(operator, schema.Conv3DOptionsT), (4, 3, 0, 1, 2))


def fully_connected(operator: Operator) -> Lowered:
    given = options(operator, schema.FullyConnectedOptionsT)
    if given.weightsFormat != schema.FullyConnectedOptionsWeightsFormat.DEFAULT:
        raise JobError("its weights are shuffled")
    x, w = operand(operator, 0), _filter(operator, (0, 1))
    keys, w = dense(math.prod(x.shape) // w.shape[1], w)
    return _weighted(operator, given, keys, x, w, operator.operand(2))


def batch_matmul(operator: Operator) -> Lowered:
    """With one constant matrix, it is a fully connected layer."""
    given = options(operator, schema.BatchMatMulOptionsT)
    x, w = operand(operator, 0), constant(operand(operator, 1), "second matrix")
    if given.adjX:
        raise JobError("its input is transposed")
    if w.ndim < 2 or math.prod(w.shape[:-2]) != 1:
        raise JobError("it has a batch of weight matrices")
    w = w.reshape(w.shape[-2:])
    keys, w = dense(math.prod(x.shape[:-1]), w if given.adjY else w.T)
    return _weighted(operator, given, keys, x, w, None)


def _filter(operator: Operator, order: tuple[int, ...]) -> Array:
    w = constant(operand(operator, 1), "filter")
    if w.ndim != len(order) or not w.size:
        raise JobError(f"its filter has the shape {list(w.shape)}")
    return np.ascontiguousarray(w.transpose(order))


def _forward(operator: Operator, given: Any, order: tuple[int, ...]) -> Lowered:
    x, w = operand(operator, 0), _filter(operator, order)
    keys = {"op": "conv_fprop", **image(x, w.ndim), **window(given, w.ndim), "k": len(w), "filter": w.shape[2:]}
    return _weighted(operator, given, keys | {"groups": keys["c"] // w.shape[1]}, x, w, operator.operand(2))


def _transposed(operator: Operator, given: Any, order: tuple[int, ...]) -> Lowered:
    dy, w = operand(operator, 2), _filter(operator, order)
    keys = {"op": "conv_dgrad", **image(operator.outputs[0], w.ndim), **window(given, w.ndim)}
    return _weighted(operator, given, keys | {"k": len(w), "filter": w.shape[2:]}, dy, w, operator.operand(3))


def _weighted(operator: Operator, given: Any, keys: Keys, x: Tensor, w: Array, bias: Tensor | None) -> Lowered:
    if w.dtype != x.dtype:
        raise JobError(f"its filter is {w.dtype} and its input {x.dtype}")
    constants = {"w": w}
    if bias and 0 not in bias.shape:
        constants["bias"] = constant(bias, "bias").reshape(-1)
        if bias.type_name != ("float32" if x.type_name == "float32" else "int32"):
            raise JobError(f"its bias is {bias.type_name}")
    keys = keys | {"bias": "bias" in constants}
    operands = {"dy" if keys["op"] == "conv_dgrad" else "x": x}
    if x.type_name == "float32":
        return Lowered(keys | float_activation(given), operands, constants)
    scaling, vectors = _requantisation(
        operator, given, x, w.swapaxes(0, 1) if "dy" in operands else w, constants.get("bias")
    )
    return Lowered(keys | scaling, operands, constants | vectors)


def _requantisation(
    operator: Operator, given: Any, x: Tensor, by_channel: Array, bias: Array | None
) -> tuple[Keys, dict[str, Array]]:
    """Its keys and its arrays. `by_channel` is the filter, with the result's channels first."""
    weights, result = operand(operator, 1), operator.outputs[0]
    if len(weights.scales) not in (1, len(by_channel)) or len(set(weights.zeros)) != 1:
        raise JobError("its filter has neither one scale nor one for each channel, or several zero points")
    if x.type_name == "int8" and weights.zeros[0]:
        raise JobError("its int8 filter has a zero point")
    if x.type_name == "uint8" and len(weights.scales) > 1:
        raise JobError("its uint8 filter has several scales")
    keys: Keys = {"x_zero": scale_and_zero(x)[1], "w_zero": weights.zeros[0], "out_zero": scale_and_zero(result)[1]}
    low, high = keys["clamp"] = clamp_of(activation(given), result)
    factors = [x.scales[0] * scale / result.scales[0] for scale in weights.scales]
    if operator.kind == "FULLY_CONNECTED":
        steps = max(high - keys["out_zero"], keys["out_zero"] - low)
        keys["requant"], pairs = "half_away", [fitted_multiplier(factor, steps) for factor in factors]
    else:
        keys["requant"], pairs = "double", [multiplier_and_shift(factor) for factor in factors]
    multipliers, shifts = np.array(pairs, np.int32).T
    if shifts.min() < 31:
        sums = _largest_sums(x, by_channel.astype(np.int64) - keys["w_zero"], bias)
        for largest, shift in np.broadcast(sums, shifts):
            check_headroom(int(largest), int(shift))
    if len(pairs) == 1:
        return keys | {"multiplier": pairs[0][0], "shift": pairs[0][1]}, {}
    return keys | {"per_channel": True}, {"multiplier": multipliers.copy(), "shift": shifts.copy()}


def _largest_sums(x: Tensor, centred: Array, bias: Array | None) -> Array:
    """The most that the sum of each channel can reach, either way."""
    ends = np.iinfo(x.dtype)
    sums: Array = np.abs(centred).sum((1, 2, 3)) * max(ends.max - x.zeros[0], x.zeros[0] - ends.min)
    return sums if bias is None or bias.shape != sums.shape else sums + np.abs(bias.astype(np.int64))
