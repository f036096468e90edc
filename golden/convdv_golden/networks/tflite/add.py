"""The sum of two tensors, as a job."""

import math

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.networks.sizes import elementwise

from .fixed_point import clamp_of, multiplier_and_shift, scale_and_zero
from .graph import Operator
from .lowering import Lowered, activation, float_activation, operand, options

_LEFT_SHIFT = 20


def add(operator: Operator) -> Lowered:
    given, result = options(operator, schema.AddOptionsT), operator.outputs[0]
    operands = {name: operand(operator, place) for place, name in enumerate("ab")}
    *outer, height, width, channels = (1, 1, 1, *result.shape)
    keys = {"op": "add", **elementwise(math.prod(outer), channels, (height, width))}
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
