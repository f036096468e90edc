"""TFLite's arithmetic on scales, as the keys of a job."""

import math
from typing import NamedTuple

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.values import INT32_MAX

from .graph import Tensor

_BOUNDS = {"NONE": (-math.inf, math.inf), "RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
MULTIPLIER_BITS = 31  # a multiplier is a fraction of 2^31, so a smaller shift stands for a factor over 1
_DROPPED_BITS = 16  # of a multiplier, beside a sum of 64 bits


class Quantisation(NamedTuple):
    """Holds what turns a tensor's codes into real values: scale * (code - zero)."""

    scale: float
    zero: int


class Factor(NamedTuple):
    """Holds the real number multiplier / 2^shift. The fields have the names of a job's keys."""

    multiplier: int
    shift: int


def quantisation(tensor: Tensor) -> Quantisation:
    """Return the one scale and zero point of a tensor, or raise JobError."""
    if len(tensor.scales) != 1 or len(tensor.zeros) != 1 or not 0 < tensor.scales[0] < math.inf:
        raise JobError(f"'{tensor.name}' does not have one positive scale and one zero point")
    return Quantisation(tensor.scales[0], tensor.zeros[0])


def multiplier_and_shift(real: float) -> Factor:
    """Round a factor to a multiplier of 31 bits. Like TFLite, this takes one under 2^-32 for zero."""
    if not 0 <= real < 2 ** (MULTIPLIER_BITS - 1):
        raise JobError(f"its scales give the factor {real:g}, which no multiplier and shift can hold")
    fraction, exponent = math.frexp(real)
    multiplier = math.floor(fraction * 2**MULTIPLIER_BITS + 0.5)
    if multiplier > INT32_MAX:  # the fraction has rounded up to 1
        multiplier //= 2
        exponent += 1
    if exponent < -MULTIPLIER_BITS:
        return Factor(0, MULTIPLIER_BITS)
    return Factor(multiplier, MULTIPLIER_BITS - exponent)


def shortened(factor: Factor) -> Factor:
    """Round a multiplier to 15 bits, as TFLite does for a sum of 64 bits."""
    if factor.shift <= _DROPPED_BITS:
        raise JobError("its factor is too large for a sum of 64 bits")
    multiplier = (factor.multiplier + (1 << (_DROPPED_BITS - 1))) >> _DROPPED_BITS
    return Factor(min(multiplier, INT32_MAX >> _DROPPED_BITS), factor.shift - _DROPPED_BITS)


def fitted_multiplier(real: float, steps: int) -> Factor:
    """Return the factor with which `half_away` rounds as `round(sum * real)` in float64 does, up to `steps`.

    The nearest multiplier may fall on the other side of a tie, as that of 1/6 does for a sum of 3. It is kept where
    no multiplier is right for every sum.
    """
    nearest = multiplier_and_shift(real)
    ties = np.arange(steps) + 0.5
    ties = ties[ties < real * 2**MULTIPLIER_BITS]  # no int32 sum reaches the others
    # The least sum that rounds past each tie. The division may be one off, so the products have the last word.
    estimate = np.ceil(ties / real).astype(np.int64)
    first_past = estimate - ((estimate - 1) * real >= ties) + (estimate * real < ties)
    # A multiplier must take that sum up to its tie, and leave the sum before it short of the tie.
    scaled_ties = np.ldexp(ties, nearest.shift).astype(np.int64)
    least = int((-(-scaled_ties // first_past)).max(initial=0))
    last_short = first_past - 1
    most = int(((scaled_ties[last_short > 0] - 1) // last_short[last_short > 0]).min(initial=INT32_MAX))
    if least > most:
        return nearest
    return Factor(min(max(nearest.multiplier, least), most), nearest.shift)


def check_headroom(largest_sum: int, shift: int) -> None:
    """Refuse a factor over 1 if a sum may overflow. TFLite first shifts it left within 32 bits, and a job does not."""
    if shift < MULTIPLIER_BITS and largest_sum << (MULTIPLIER_BITS - shift) > INT32_MAX:
        raise JobError("its factor is so large that TFLite's own product may wrap at 32 bits")


@np.errstate(over="ignore")
def clamp_of(activation: str, result: Tensor) -> tuple[int, int]:
    """Return the codes between which a fused activation keeps the result."""
    if activation not in _BOUNDS:
        raise JobError(f"no job has the activation {activation}")
    ends = np.iinfo(result.dtype)
    if activation == "NONE":
        return ends.min, ends.max
    scale, zero = quantisation(result)
    steps = (np.array(_BOUNDS[activation], np.float32) / np.float32(scale)).astype(np.float64)
    whole_steps = np.trunc(steps + np.copysign(0.5, steps))  # ties go away from zero
    low, high = np.clip(zero + whole_steps, ends.min, ends.max)
    return int(low), int(high)
