"""Pooling, and the mean or the maximum over axes, as jobs."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.sizes import Keys, reduction

from .fixed_point import check_headroom, clamp_of, multiplier_and_shift, scale_and_zero
from .graph import Operator
from .lowering import Lowered, activation, constant, image, operand, options, window


def pool_2d(operator: Operator) -> Lowered:
    given = options(operator, schema.Pool2DOptionsT)
    x, result = operand(operator, 0), operator.outputs[0]
    is_max, is_float = operator.kind == "MAX_POOL_2D", x.type_name == "float32"
    keys = {"op": "pool_fwd", **image(x), **window(given), "filter": (given.filterHeight, given.filterWidth)}
    keys |= {"pool": "max", "mask": False} if is_max else {"pool": "avg", "count_pad": False}
    fused = activation(given)
    if fused == "NONE" or (not is_float and clamp_of(fused, result) == clamp_of("NONE", result)):
        keys |= {} if is_max or is_float else {"rounding": "half_away"}
    elif is_max or is_float or _is_padded(keys, result.shape[1:3]):
        raise JobError(f"no such pooling job has the activation {fused}")
    else:
        keys |= _exact_division(math.prod(keys["filter"])) | {"clamp": clamp_of(fused, result)}
    return Lowered(keys, {"x": x}, {})


def mean(operator: Operator) -> Lowered:
    x, result = operand(operator, 0), operator.outputs[0]
    keys: Keys = _reduction(operator) | {"pool": "avg"}
    if x.type_name != "float32":
        (x_scale, x_zero), (out_scale, out_zero) = scale_and_zero(x), scale_and_zero(result)
        keys |= {"x_zero": x_zero, "out_zero": out_zero} | _mean_factor(x_scale / out_scale, math.prod(keys["filter"]))
    return Lowered(keys, {"x": x}, {})


def reduce_max(operator: Operator) -> Lowered:
    return Lowered(_reduction(operator) | {"pool": "max", "mask": False}, {"x": operand(operator, 0)}, {})


def _reduction(operator: Operator) -> Keys:
    return reduction(operand(operator, 0).shape, constant(operand(operator, 1), "axis list").ravel().tolist())


def _is_padded(keys: Keys, out_size: tuple[int, ...]) -> bool:
    return bool(((np.array(out_size) - 1) * keys["stride"] + keys["filter"] > keys["size"]).any())


def _exact_division(count: int) -> Keys:
    """A reciprocal that is rounded up keeps every tie on the far side, and is too close to move another quotient."""
    shift = 29 + count.bit_length()
    return {"requant": "half_away", "multiplier": -(-(1 << shift) // max(count, 1)), "shift": shift}


def _mean_factor(ratio: float, count: int) -> Keys:
    """TFLite divides the multiplier of the scales' ratio by the count, after as much of a shift as fits."""
    multiplier, shift = multiplier_and_shift(ratio)
    count = max(count, 1)
    more = min(count.bit_length() - 1, 32, 62 - shift)
    check_headroom(255 * count, shift + more)
    return {"requant": "double", "multiplier": (multiplier << more) // count, "shift": shift + more}
