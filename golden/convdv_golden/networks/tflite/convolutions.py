"""Convolutions of every kind and fully connected layers, as jobs."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.sizes import Keys, dense
from convdv_golden.numbers.formats import Array

from .fixed_point import (
    MULTIPLIER_BITS,
    check_headroom,
    clamp_of,
    fitted_multiplier,
    multiplier_and_shift,
    quantisation,
)
from .graph import Operator, Tensor
from .lowering import Lowered, Options, activation, constant, float_activation, image, operand, options, window

# The order in which a job takes the axes of each kind of filter. O and I are output and input channels.
_OHWI_AS_OIHW = (0, 3, 1, 2)
_LAST_AXIS_FIRST = (3, 0, 1, 2)  # a depthwise filter is 1HWO, and a transposed convolution's job takes OHWI as IOHW
_CHANNELS_FIRST_3D = (4, 3, 0, 1, 2)  # DHWIO as OIDHW, or for a transposed convolution DHWOI as IODHW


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
    w = _filter(operator, order=(0, 1))
    keys, w = dense(math.prod(x.shape) // w.shape[1], w)
    return _weighted(operator, given, keys, x, w, bias=operator.operand(2))


def batch_matmul(operator: Operator) -> Lowered:
    """Lower BATCH_MATMUL. With one constant matrix, it is a fully connected layer."""
    given = options(operator, schema.BatchMatMulOptionsT)
    x = operand(operator, 0)
    w = constant(operand(operator, 1), "second matrix")
    if given.adjX:
        raise JobError("its input is transposed")
    if w.ndim < 2 or math.prod(w.shape[:-2]) != 1:
        raise JobError("it has a batch of weight matrices")
    w = w.reshape(w.shape[-2:])
    keys, w = dense(math.prod(x.shape[:-1]), w if given.adjY else w.T)
    return _weighted(operator, given, keys, x, w, bias=None)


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


def _weighted(operator: Operator, given: Options, keys: Keys, x: Tensor, w: Array, bias: Tensor | None) -> Lowered:
    """Complete a job's sizes with its filter, its bias and its activation or requantisation."""
    if w.dtype != x.dtype:
        raise JobError(f"its filter is {w.dtype} and its input {x.dtype}")
    constants = {"w": w}
    if bias and 0 not in bias.shape:
        constants["bias"] = constant(bias, "bias").reshape(-1)
        if bias.type_name != ("float32" if x.is_float else "int32"):
            raise JobError(f"its bias is {bias.type_name}")
    keys = keys | {"bias": "bias" in constants}
    is_transposed = keys["op"] == "conv_dgrad"
    operands = {"dy" if is_transposed else "x": x}
    if x.is_float:
        return Lowered(keys | float_activation(given), operands, constants)
    by_channel = w.swapaxes(0, 1) if is_transposed else w
    scaling, vectors = _requantisation(operator, given, x, by_channel, constants.get("bias"))
    return Lowered(keys | scaling, operands, constants | vectors)


def _requantisation(
    operator: Operator, given: Options, x: Tensor, by_channel: Array, bias: Array | None
) -> tuple[Keys, dict[str, Array]]:
    """Return the keys and arrays that scale the sums. `by_channel` is the filter, with the result's channels first."""
    weights = operand(operator, 1)
    result = operator.outputs[0]
    if len(weights.scales) not in (1, len(by_channel)) or len(set(weights.zeros)) != 1:
        raise JobError("its filter has neither one scale nor one for each channel, or several zero points")
    if x.type_name == "int8" and weights.zeros[0]:
        raise JobError("its int8 filter has a zero point")
    if x.type_name == "uint8" and len(weights.scales) > 1:
        raise JobError("its uint8 filter has several scales")
    x_scale, x_zero = quantisation(x)
    out_scale, out_zero = quantisation(result)
    w_zero = weights.zeros[0]
    low, high = clamp_of(activation(given), result)
    keys: Keys = {"x_zero": x_zero, "w_zero": w_zero, "out_zero": out_zero, "clamp": (low, high)}
    ratios = [x_scale * w_scale / out_scale for w_scale in weights.scales]
    if operator.kind == "FULLY_CONNECTED":  # whose kernel scales in float64
        steps = max(high - out_zero, out_zero - low)
        keys["requant"] = "half_away"
        factors = [fitted_multiplier(ratio, steps) for ratio in ratios]
    else:
        keys["requant"] = "double"
        factors = [multiplier_and_shift(ratio) for ratio in ratios]
    multipliers = np.array([factor.multiplier for factor in factors], np.int32)
    shifts = np.array([factor.shift for factor in factors], np.int32)
    if shifts.min() < MULTIPLIER_BITS:
        sums = _largest_sums(x, by_channel.astype(np.int64) - w_zero, bias)
        for largest, shift in np.broadcast(sums, shifts):
            check_headroom(int(largest), int(shift))
    if len(factors) == 1:
        return keys | factors[0]._asdict(), {}
    return keys | {"per_channel": True}, {"multiplier": multipliers, "shift": shifts}


def _largest_sums(x: Tensor, centred: Array, bias: Array | None) -> Array:
    """Return the most that the sum of each channel can reach, either way."""
    ends = np.iinfo(x.dtype)
    largest_input = max(ends.max - x.zeros[0], x.zeros[0] - ends.min)
    sums: Array = np.abs(centred).sum((1, 2, 3)) * largest_input
    return sums if bias is None or bias.shape != sums.shape else sums + np.abs(bias.astype(np.int64))
