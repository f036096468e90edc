"""Windows of max pooling in which the winner is a close call."""

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType, Job, decode, encode

from .corners import corner_inputs, float_format
from .draws import mixed
from .windows import separate_windows


def maximum_inputs(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Return windows of equal maxima, of neighbours, of the lowest value alone, and of both sides of the sign bit."""
    inputs, windows = corner_inputs(job, rng), separate_windows(job, rng)
    assert windows  # every window of a pooling holds an input
    low, high = _rank_range(job.dtype)
    shape = windows.source.shape
    each = (*shape[:2], 1)
    middle = (low + high + 1) // 2  # where the top bit changes
    tops = mixed([rng.integers(low, high + 1, each), rng.choice([low, low + 1, middle, middle, high], each)], rng)
    drops = rng.choice([0, 1, 1, 2, high - low], each)
    is_top = rng.random(shape) < rng.choice([0.5, 1.5 / windows.terms], each)
    ranks = np.maximum(low, tops - np.where(is_top, 0, rng.integers(np.minimum(1, drops), drops + 1, shape)))
    kept = rng.random(shape[:2]) < 0.8  # the others keep their corner values
    inputs["x"].put(windows.source[kept], _of_rank(ranks[kept], job.dtype))
    return inputs


def _rank_range(dtype: DType) -> tuple[int, int]:
    """A rank counts a type's values in order. Among floats, +0 has rank 0 and -0 has rank -1."""
    if not dtype.is_float:
        return dtype.int_format.low, dtype.int_format.high
    form = float_format(dtype)
    high = int(encode([form.high], dtype)[0]) + form.has_infinity
    return ~high, high


def _of_rank(ranks: Array, dtype: DType) -> Array:
    if not dtype.is_float:
        return ranks.astype(dtype.holder)
    return decode(np.where(ranks < 0, ~ranks | 1 << dtype.number_format.bits - 1, ranks), dtype)
