"""The sum of two tensors, as a job."""

import math

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.networks.sizes import elementwise, with_leading_ones

from .fixed_point import clamp_of, multiplier_and_shift, quantisation
from .graph import Operator
from .lowering import Lowered, activation, float_activation, operand, options

_LEFT_SHIFT = 20


def add(operator: Operator) -> Lowered:
    """Lower ADD. Quantised operands are brought to a common scale, which is twice the larger of theirs."""
    given = options(operator, schema.AddOptionsT)
    result = operator.outputs[0]
    operands = {"a": operand(operator, 0), "b": operand(operator, 1)}
    *outer, height, width, channels = with_leading_ones(result.shape, 3)
    keys = {"op": "add", **elementwise(math.prod(outer), channels, (height, width))}
    if result.is_float:
        return Lowered(keys | float_activation(given), operands, {})
    common_scale = 2 * max(quantisation(tensor).scale for tensor in operands.values())
    for name, tensor in operands.items():
        scale, zero = quantisation(tensor)
        factor = multiplier_and_shift(scale / common_scale)
        keys |= {f"{name}_zero": zero, f"{name}_multiplier": factor.multiplier, f"{name}_shift": factor.shift}
    out_scale, out_zero = quantisation(result)
    keys |= multiplier_and_shift(common_scale / (out_scale * 2**_LEFT_SHIFT))._asdict()
    keys |= {"requant": "double", "left_shift": _LEFT_SHIFT, "out_zero": out_zero}
    keys["clamp"] = clamp_of(activation(given), result)
    return Lowered(keys, operands, {})
