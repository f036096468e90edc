"""The sum of two tensors, as a job."""

import math
from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ...errors import JobError
from .fixed_point import clamp_of, multiplier_and_shift, scale_and_zero
from .graph import Operator, Tensor
from .lowering import Lowered, activation, constant, float_activation, operand, options

_LEFT_SHIFT = 20


def add(operator: Operator) -> Lowered:
    given, result = options(operator, schema.AddOptionsT), operator.outputs[0]
    operands = {name: _in_full(operand(operator, place), result.shape) for place, name in enumerate("ab")}
    *outer, height, width, channels = (1, 1, 1, *result.shape)
    keys = {"op": "add", "n": math.prod(outer), "c": channels, "size": (height, width)}
    if result.type_name == "float32":
        return Lowered(keys | float_activation(given), operands, {})
    common = 2 * max(scale_and_zero(tensor)[0] for tensor in operands.values())
    for name, tensor in operands.items():
        scale, keys[f"{name}_zero"] = scale_and_zero(tensor)
        keys[f"{name}_multiplier"], keys[f"{name}_shift"] = multiplier_and_shift(scale / common)
    scale, keys["out_zero"] = scale_and_zero(result)
    keys["multiplier"], keys["shift"] = multiplier_and_shift(common / (scale * 2**_LEFT_SHIFT))
    keys |= {"requant": "double", "left_shift": _LEFT_SHIFT, "clamp": clamp_of(activation(given), result)}
    return Lowered(keys, operands, {})


def _in_full(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    if math.prod(tensor.shape) == math.prod(shape):
        return tensor
    if tensor.data is None:
        raise JobError(f"it broadcasts {list(tensor.shape)} to {list(shape)}")
    return replace(tensor, shape=shape, data=np.broadcast_to(constant(tensor, "operand"), shape).tobytes())
