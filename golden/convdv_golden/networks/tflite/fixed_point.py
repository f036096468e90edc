"""TFLite's arithmetic on scales, as the keys of a job."""

import math

import numpy as np

from convdv_golden.errors import JobError

from .graph import Tensor

_BOUNDS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def scale_and_zero(tensor: Tensor) -> tuple[float, int]:
    if len(tensor.scales) != 1 or len(tensor.zeros) != 1 or not 0 < tensor.scales[0] < math.inf:
        raise JobError(f"'{tensor.name}' does not have one positive scale and one zero point")
    return tensor.scales[0], tensor.zeros[0]


def multiplier_and_shift(real: float) -> tuple[int, int]:
    """`real` as multiplier / 2^shift, with 31 bits. Like TFLite, it takes a factor under 2^-32 for zero."""
    if not 0 <= real < 2**30:
        raise JobError(f"its scales give the factor {real:g}, which no multiplier and shift can hold")
    fraction, exponent = math.frexp(real)
    multiplier = math.floor(fraction * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier, exponent = 2**30, exponent + 1
    return (0, 31) if exponent < -31 else (multiplier, 31 - exponent)


def fitted_multiplier(real: float, steps: int) -> tuple[int, int]:
    """The multiplier and shift with which `half_away` rounds as `round(sum * real)` in float64 does, up to `steps`.

    The nearest multiplier may fall on the other side of a tie, as that of 1/6 does for a sum of 3. It is kept where
    no multiplier is right for every sum.
    """
    multiplier, shift = multiplier_and_shift(real)
    ties = np.arange(steps) + 0.5
    ties = ties[ties < real * 2**31]
    near = np.ceil(ties / real).astype(np.int64)
    rises = near - ((near - 1) * real >= ties) + (near * real < ties)  # the least sum that rounds past each tie
    edges = np.ldexp(ties, shift).astype(np.int64)
    least = int((-(-edges // rises)).max(initial=0))
    most = int(((edges[rises > 1] - 1) // (rises[rises > 1] - 1)).min(initial=2**31 - 1))
    return min(max(multiplier, least), most) if least <= most else multiplier, shift


def check_headroom(largest_sum: int, shift: int) -> None:
    """For a factor over 1, TFLite first shifts the sum left within 32 bits. A job's product is exact."""
    if shift < 31 and largest_sum << (31 - shift) >= 2**31:
        raise JobError("its factor is so large that TFLite's own product may wrap at 32 bits")


@np.errstate(over="ignore")
def clamp_of(activation: str, result: Tensor) -> tuple[int, int]:
    """The codes between which a fused activation keeps the result."""
    if activation not in _BOUNDS:
        raise JobError(f"no job has the activation {activation}")
    ends = np.iinfo(result.dtype)
    if activation == "NONE":
        return ends.min, ends.max
    scale, zero = scale_and_zero(result)
    steps = (np.array(_BOUNDS[activation], np.float32) / np.float32(scale)).astype(np.float64)
    low, high = np.clip(zero + np.trunc(steps + np.copysign(0.5, steps)), ends.min, ends.max)
    return int(low), int(high)
