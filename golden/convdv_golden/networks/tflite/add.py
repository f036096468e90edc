"""The sum of two tensors, as a job."""

import math

from ai_edge_litert import schema_py_generated as schema

from convdv_golden.networks.sizes import elementwise, with_leading_ones

from .fixed_point import clamp_of, multiplier_and_shift, quantisation
from .graph import Operator
from .lowering import Lowered, activation, float_activation, operand, options

_LEFT_SHIFTS = {"int8": 20, "uint8": 20, "int16": 15}
_POWER_TOLERANCE = 1e-3  # how far from a whole number TFLite lets the logarithm of a power of two be


def add(operator: Operator) -> Lowered:
    """Lower ADD. Quantised operands are brought to a common scale, which is twice the larger of theirs."""
    given = options(operator, schema.AddOptionsT)
    result = operator.outputs[0]
    operands = {"a": operand(operator, 0), "b": operand(operator, 1)}
    *outer, height, width, channels = with_leading_ones(result.shape, 3)
    keys = {"op": "add", **elementwise(math.prod(outer), channels, (height, width))}
    if result.is_float:
        return Lowered(keys | float_activation(given), operands, {})
    keys["clamp"] = clamp_of(activation(given), result)
    if shifts := _plain_shifts(operator):
        return Lowered(keys | {"requant": "half_away", **shifts}, operands, {})
    left_shift = _LEFT_SHIFTS[result.type_name]
    common_scale = 2 * max(quantisation(tensor).scale for tensor in operands.values())
    for name, tensor in operands.items():
        scale, zero = quantisation(tensor)
        factor = multiplier_and_shift(scale / common_scale)
        keys |= {f"{name}_zero": zero, f"{name}_multiplier": factor.multiplier, f"{name}_shift": factor.shift}
    out_scale, out_zero = quantisation(result)
    keys |= multiplier_and_shift(common_scale / (out_scale * 2**left_shift))._asdict()
    keys |= {"requant": "double", "left_shift": left_shift, "out_zero": out_zero}
    return Lowered(keys, operands, {})


def _plain_shifts(operator: Operator) -> dict[str, int]:
    """Return the keys of a 16-bit add whose scales are all powers of two. Its kernel only shifts the operands."""
    tensors = (operand(operator, 0), operand(operator, 1), operator.outputs[0])
    if tensors[0].type_name != "int16" or not getattr(operator.stored.builtinOptions, "potScaleInt16", False):
        return {}
    logs = [math.log2(quantisation(tensor).scale) for tensor in tensors]
    if any(abs(log - round(log)) >= _POWER_TOLERANCE for log in logs):
        return {}
    a_power, b_power, out_power = map(round, logs)
    return {"a_shift": out_power - a_power, "b_shift": out_power - b_power}
