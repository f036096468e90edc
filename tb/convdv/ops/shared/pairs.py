"""A search for pairs of integer codes whose scaled values add up to an edge."""

from typing import NamedTuple

import numpy as np

from convdv.stimulus.draws import Array, cheapest, weighted
from convdv_golden import DType

from .targets import Scaling

MOST_PAIRS = 384
_MOST_CODES = 512
_NEIGHBOURS = np.arange(-32, 33)  # the offsets to the neighbours of each notable code of a wide type
_TRIES = 24
_KIND_SHARES = [0.42, 0.42, 0.08, 0.08]  # searched from the first operand, from the second, both favoured, and any
_FAVOURED_SHARE = 0.3  # the share of the searches, which try only favoured codes
_WRONG_SIDE_COST = 4


class Addend(NamedTuple):
    """Holds the codes that one operand of a sum has to choose from."""

    codes: Array
    values: Array  # what each code adds to the sum
    favoured: Array  # the indices of the codes that are on edges of their own


def codes_of(dtype: DType, centres: list[float], rng: np.random.Generator) -> Array:
    """Return every code of a narrow type. A wide one gives a sample, with the codes around its ends and `centres`."""
    form = dtype.int_format
    if form.high - form.low < _MOST_CODES:
        return np.arange(form.low, form.high + 1)
    near = np.add.outer(np.rint([form.low, form.high, *centres]), _NEIGHBOURS).ravel()
    codes = np.concatenate([near, rng.integers(form.low, form.high + 1, _MOST_CODES)])
    return np.unique(np.clip(codes, form.low, form.high).astype(np.int64))


def edge_pairs(
    first: Addend, second: Addend, scaling: Scaling, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the codes of so many pairs. Most have a sum on an edge, or the nearest one on a chosen side of it."""
    targets = _targets(first, second, scaling, count, rng)
    sides = rng.integers(-1, 2, count)  # below the target, on it, or above
    from_first = _search(first, second, targets, sides, rng)
    from_second = _search(second, first, targets, sides, rng)[::-1]
    favoured = [rng.choice(addend.favoured, count) for addend in (first, second)]
    anywhere = [rng.integers(len(addend.codes), size=count) for addend in (first, second)]
    kinds = np.array([from_first, from_second, favoured, anywhere])
    chosen = kinds[rng.choice(len(kinds), count, p=_KIND_SHARES), :, np.arange(count)]
    return first.codes[chosen[:, 0]], second.codes[chosen[:, 1]]


def _targets(first: Addend, second: Addend, scaling: Scaling, count: int, rng: np.random.Generator) -> Array:
    """Return sums on edges that the two operands can reach."""
    levels = scaling.levels
    shape = (count,)
    least = first.values.min() + second.values.min()
    most = first.values.max() + second.values.max()
    reach = np.sort(scaling.level_at(np.array([least, most])))
    lowest, highest = np.clip(reach, levels.bottom, levels.high)
    ties = scaling.sum_at(levels.tie_at(lowest + rng.random(shape) * (highest - lowest), rng))
    near_ties = ties + scaling.first_rounding * rng.integers(-1, 2, shape)
    clamps = scaling.sum_at(levels.ends(shape, rng))
    far_out = scaling.sum_at(levels.far(np.full(shape, np.abs(reach).max()), rng))
    wrap = 2.0 ** (scaling.acc_bits - 1)
    wraps = rng.choice([-wrap, wrap], shape)
    powers = scaling.sum_at(levels.powers(shape, rng))
    kinds = [(12, near_ties), (4, clamps), (1, far_out), (1.5, wraps), (6 if levels.rule == "float" else 0, powers)]
    targets = weighted(kinds, rng)
    return np.where((least <= targets) & (targets <= most), targets, ties).astype(np.float64)


def _search(lead: Addend, other: Addend, targets: Array, sides: Array, rng: np.random.Generator) -> list[Array]:
    """Try some codes of one operand, each with the code of the other that comes nearest. Return their indices."""
    shape = (_TRIES, len(targets))
    leads = rng.integers(len(lead.codes), size=shape)
    # Where the other operand is small, only the two codes nearest to the target can reach it.
    lead_order = np.argsort(lead.values, kind="stable")
    nearest = np.searchsorted(lead.values[lead_order], targets)
    leads[-2:] = lead_order.take([nearest, nearest - 1], mode="clip")
    leads = np.where(rng.random(len(targets)) < _FAVOURED_SHARE, rng.choice(lead.favoured, shape), leads)

    other_order = np.argsort(other.values, kind="stable")
    values = other.values[other_order]
    wanted = targets - lead.values[leads]
    above = np.searchsorted(values, wanted, "right")
    below = np.searchsorted(values, wanted, "left") - 1
    others = other_order.take(np.choose(sides + 1, [below, below + 1, above]), mode="clip")

    errors = other.values[others] - wanted
    costs = np.abs(errors) * np.where(np.sign(errors) == sides, 1, _WRONG_SIDE_COST)
    is_unwanted_hit = (errors == 0) & (sides != 0)
    costs = costs + np.where(is_unwanted_hit, np.ptp(values), 0)
    return [cheapest(leads, costs), cheapest(others, costs)]
