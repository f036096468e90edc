"""Pooling, and the mean or the maximum over axes, as jobs."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.sizes import Keys, reduction
from convdv_golden.numbers.requant import MAX_SHIFT

from .fixed_point import check_headroom, clamp_of, multiplier_and_shift, quantisation
from .graph import Operator
from .lowering import Lowered, activation, constant, image, operand, options, window

_RECIPROCAL_BITS = 30  # the bits that a reciprocal has, so that it fits a multiplier when it is rounded up
_MOST_EXTRA_SHIFT = 32  # the most further shift of a mean's multiplier, in TFLite


def pool_2d(operator: Operator) -> Lowered:
    """Lower MAX_POOL_2D or AVERAGE_POOL_2D."""
    given = options(operator, schema.Pool2DOptionsT)
    x = operand(operator, 0)
    result = operator.outputs[0]
    is_max = operator.kind == "MAX_POOL_2D"
    keys = {"op": "pool_fwd", **image(x), **window(given), "filter": (given.filterHeight, given.filterWidth)}
    keys |= {"pool": "max", "mask": False} if is_max else {"pool": "avg", "count_pad": False}
    is_integer_average = not (is_max or x.is_float)
    fused = activation(given)
    has_no_effect = fused == "NONE" or (not x.is_float and clamp_of(fused, result) == clamp_of("NONE", result))
    if has_no_effect:
        if is_integer_average:
            keys["rounding"] = "half_away"
    elif is_integer_average and not _is_padded(keys, out_size=result.shape[1:3]):
        # Only a requantised average has a clamp, and that takes one divisor for all windows.
        keys |= _exact_division(math.prod(keys["filter"])) | {"clamp": clamp_of(fused, result)}
    else:
        raise JobError(f"no such pooling job has the activation {fused}")
    return Lowered(keys, {"x": x}, {})


def mean(operator: Operator) -> Lowered:
    """Lower MEAN."""
    x = operand(operator, 0)
    keys: Keys = _reduction(operator) | {"pool": "avg"}
    if not x.is_float:
        x_scale, x_zero = quantisation(x)
        out_scale, out_zero = quantisation(operator.outputs[0])
        steps = 2 ** (8 * x.dtype.itemsize) - 1
        keys |= {"x_zero": x_zero, "out_zero": out_zero}
        keys |= _mean_factor(x_scale / out_scale, math.prod(keys["filter"]), steps)
    return Lowered(keys, {"x": x}, {})


def reduce_max(operator: Operator) -> Lowered:
    """Lower REDUCE_MAX."""
    return Lowered(_reduction(operator) | {"pool": "max", "mask": False}, {"x": operand(operator, 0)}, {})


def _reduction(operator: Operator) -> Keys:
    shape = operand(operator, 0).shape
    axes = constant(operand(operator, 1), "axis list")
    return reduction(shape, axes.ravel().tolist())


def _is_padded(keys: Keys, out_size: tuple[int, ...]) -> bool:
    last_window_ends = (np.array(out_size) - 1) * keys["stride"] + keys["filter"]
    return bool((last_window_ends > keys["size"]).any())


def _exact_division(count: int) -> Keys:
    """Return the keys that divide a sum by `count`, with ties away from zero.

    A reciprocal that is rounded up rounds every tie away from zero, and is too close to move another quotient.
    """
    shift = _RECIPROCAL_BITS + count.bit_length() - 1
    return {"requant": "half_away", "multiplier": -(-(1 << shift) // max(count, 1)), "shift": shift}


def _mean_factor(ratio: float, count: int, largest_term: int) -> Keys:
    """Return the keys of a mean. TFLite divides the scales' multiplier by the count, after as large a shift as fits."""
    multiplier, shift = multiplier_and_shift(ratio)
    count = max(count, 1)
    extra_shift = min(count.bit_length() - 1, _MOST_EXTRA_SHIFT, MAX_SHIFT - shift)
    check_headroom(largest_term * count, shift + extra_shift)
    return {"requant": "double", "multiplier": (multiplier << extra_shift) // count, "shift": shift + extra_shift}
