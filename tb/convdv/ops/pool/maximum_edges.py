"""Windows of max pooling in which the winner is a close call."""

import numpy as np

from convdv.ops.shared.windows import separate_windows
from convdv.stimulus.corner_values import corner_inputs, float_format
from convdv.stimulus.draws import Array, Inputs, mixed
from convdv_golden import DType, PoolJob, decode, encode

from .data import sweep_of

_STEERED_SHARE = 0.8  # the share of the windows; the others keep their corner values
_MANY_TOPS_SHARE = 0.5  # the share of a window's elements, which equal its top
_FEW_TOPS = 1.5  # or so many do on average


def maximum_inputs(job: PoolJob, rng: np.random.Generator) -> Inputs:
    """Return windows of equal maxima, of neighbours, of the lowest value alone, and of both sides of the sign bit."""
    inputs = corner_inputs(job, rng)
    windows = separate_windows(sweep_of(job), rng)
    assert windows  # every window of a pooling holds an input
    low, high = _rank_range(job.dtype)
    shape = windows.source.shape
    by_window = (*shape[:2], 1)
    middle = (low + high + 1) // 2  # where the top bit changes
    any_tops = rng.integers(low, high + 1, by_window)
    tops = mixed([any_tops, rng.choice([low, low + 1, middle, middle, high], by_window)], rng)
    most_drops = rng.choice([0, 1, 1, 2, high - low], by_window)  # how far below its top the rest of a window may lie
    is_top = rng.random(shape) < rng.choice([_MANY_TOPS_SHARE, _FEW_TOPS / windows.terms], by_window)
    drops = np.where(is_top, 0, rng.integers(np.minimum(1, most_drops), most_drops + 1, shape))
    ranks = np.maximum(low, tops - drops)
    is_steered = rng.random(shape[:2]) < _STEERED_SHARE
    inputs["x"].put(windows.source[is_steered], _of_rank(ranks[is_steered], job.dtype))
    return inputs


def _rank_range(dtype: DType) -> tuple[int, int]:
    """Return the ends of the ranks, which count a type's values in order. +0 has rank 0, and -0 has rank -1."""
    if not dtype.is_float:
        return dtype.int_format.low, dtype.int_format.high
    form = float_format(dtype)
    high = int(encode([form.high], dtype)[0]) + form.has_infinity
    return ~high, high


def _of_rank(ranks: Array, dtype: DType) -> Array:
    if not dtype.is_float:
        return ranks.astype(dtype.holder)
    sign_bit = 1 << (dtype.number_format.bits - 1)
    return decode(np.where(ranks < 0, ~ranks | sign_bit, ranks), dtype)
