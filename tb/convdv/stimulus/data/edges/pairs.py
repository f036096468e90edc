"""A search for pairs of integer codes whose scaled values add up to an edge."""

from typing import NamedTuple

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType

from .draws import best, mixed
from .targets import Scaling

MOST_PAIRS = 384
_MOST_CODES = 512
_TRIES = 24


class Side(NamedTuple):
    """One operand has these codes to choose from."""

    codes: Array
    values: Array  # what each code adds to the sum
    favoured: Array  # the indices of the codes that are on edges of their own


def codes_of(dtype: DType, centres: list[float], rng: np.random.Generator) -> Array:
    """Return every code of a narrow type. A wide one gives a sample, with the codes around its ends and `centres`."""
    form = dtype.int_format
    if form.high - form.low < _MOST_CODES:
        return np.arange(form.low, form.high + 1)
    near = np.add.outer(np.rint([form.low, form.high, *centres]), np.arange(-32, 33)).ravel()
    codes = np.concatenate([near, rng.integers(form.low, form.high + 1, _MOST_CODES)])
    return np.unique(np.clip(codes, form.low, form.high).astype(np.int64))


def edge_pairs(
    first: Side, second: Side, scaling: Scaling, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the codes of so many pairs. Most have a sum on an edge, or the nearest one on a chosen side of it."""
    targets = _targets(first, second, scaling, count, rng)
    sides = rng.integers(-1, 2, count)
    forward, backward = _search(first, second, targets, sides, rng), _search(second, first, targets, sides, rng)
    own = [rng.choice(side.favoured, count) for side in (first, second)]
    anywhere = [rng.integers(len(side.codes), size=count) for side in (first, second)]
    kinds = np.array([forward, backward[::-1], own, anywhere])
    chosen = kinds[rng.choice(len(kinds), count, p=[0.42, 0.42, 0.08, 0.08]), :, np.arange(count)]
    return first.codes[chosen[:, 0]], second.codes[chosen[:, 1]]


def _targets(first: Side, second: Side, scaling: Scaling, count: int, rng: np.random.Generator) -> Array:
    levels, shape = scaling.levels, (count,)
    least, most = first.values.min() + second.values.min(), first.values.max() + second.values.max()
    reach = np.sort(scaling.level_at(np.array([least, most])))
    lowest, highest = np.clip(reach, levels.bottom, levels.high)
    inner = scaling.sum_at(levels.tie_at(lowest + rng.random(shape) * (highest - lowest), rng))
    kinds = [
        inner + scaling.first_rounding * rng.integers(-1, 2, shape),
        scaling.sum_at(levels.ends(shape, rng)),
        scaling.sum_at(levels.far(np.full(shape, np.abs(reach).max()), rng)),
        rng.choice([-(2.0 ** (scaling.acc_bits - 1)), 2.0 ** (scaling.acc_bits - 1)], shape),
    ]
    targets = mixed(kinds, rng, [12, 4, 1, 1.5])
    return np.where((least <= targets) & (targets <= most), targets, inner).astype(np.float64)


def _search(lead: Side, other: Side, targets: Array, sides: Array, rng: np.random.Generator) -> list[Array]:
    """Try some codes of one operand, each with the code of the other that comes nearest. Return their indices."""
    shape = (_TRIES, len(targets))
    free = rng.integers(len(lead.codes), size=shape)
    # Where the other operand is small, only the codes nearest to the target can reach it.
    ranked = np.argsort(lead.values, kind="stable")
    free[-2:] = ranked.take(np.searchsorted(lead.values[ranked], targets) - np.array([[0], [1]]), mode="clip")
    leads = np.where(rng.random(len(targets)) < 0.3, rng.choice(lead.favoured, shape), free)
    order = np.argsort(other.values, kind="stable")
    values, wanted = other.values[order], targets - lead.values[leads]
    above, below = np.searchsorted(values, wanted, "right"), np.searchsorted(values, wanted, "left") - 1
    others = order.take(np.choose(sides + 1, [below, below + 1, above]), mode="clip")
    errors = other.values[others] - wanted
    costs = np.abs(errors) * np.where(np.sign(errors) == sides, 1, 4) + (errors == 0) * (sides != 0) * np.ptp(values)
    return [best(leads, costs), best(others, costs)]
