"""Floats built field by field. They reach the shifts, carries and limits that values on a bell curve never do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv_golden import DType, FloatFormat, Job, decode

from ..core.cases import Arrays
from ..core.timing import PROMPT, BusTiming
from .random_test import RandomJobsTest

_Shape = tuple[int, ...]


def corner_floats(dtype: DType, shape: _Shape, rng: np.random.Generator) -> NDArray[Any]:
    assert isinstance(dtype.number_format, FloatFormat)
    info = dtype.number_format.info
    sign = rng.integers(2, size=shape) << info.nexp
    return decode((sign | _exponents(info.nexp, shape, rng)) << info.nmant | _fractions(info.nmant, shape, rng), dtype)


def _exponents(bits: int, shape: _Shape, rng: np.random.Generator) -> NDArray[np.int64]:
    """Anything; the ends of the range; near that of 1; and where a product leaves the range at either end."""
    top, near = (1 << bits) - 1, rng.integers(-2, 3, size=shape)
    kinds = [
        rng.integers(top + 1, size=shape),
        rng.choice([0, 0, 0, 1, 2, top - 1, top - 1, top], size=shape),
        top // 2 + near,
        top // 2 + near,
        top // 2 + rng.integers(-26, 27, size=shape) * bits // 8,
        rng.choice([top // 4 - bits, top // 4, 3 * top // 4], size=shape) + near,
    ]
    return np.clip(_mixed(kinds, rng), 0, top)


def _fractions(bits: int, shape: _Shape, rng: np.random.Generator) -> NDArray[np.int64]:
    """Few set bits make ties and lone sticky bits; runs of ones make long carries."""
    noise, full = rng.integers(1 << bits, size=shape), (1 << bits) - 1
    one, other = (1 << rng.integers(bits + 1, size=shape) for _ in range(2))
    kinds = [noise, noise, noise & -one, noise & (one - 1), 0 * noise, one, one | other, one - other, full ^ one]
    return _mixed(kinds, rng) & full


def _mixed(kinds: list[NDArray[Any]], rng: np.random.Generator) -> NDArray[np.int64]:
    return np.asarray(np.choose(rng.integers(len(kinds), size=kinds[0].shape), kinds))


class CornersTest(RandomJobsTest):
    """Keep the sums short, or one large term hides all the others."""

    data = ("normal",)
    mutant_shares = 3

    def timing(self, rng: np.random.Generator) -> BusTiming:
        return PROMPT

    def _finished(self, job: Job, inputs: Arrays, rng: np.random.Generator) -> Arrays:
        floats = {name: spec for name, spec in job.inputs.items() if spec.dtype.is_float and name != "scale"}
        corners = {name: corner_floats(spec.dtype, spec.shape, rng) for name, spec in floats.items()}
        return {**inputs, **corners}
