"""Batches of matrix products."""

from collections.abc import Sequence
from random import Random

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit, listed
from convdv.device.values import Constraints
from convdv.ops.shared.weighted.support import WeightedSupport
from convdv.ops.shared.weighted.terms import Terms
from convdv.stimulus.operation import register_support
from convdv.stimulus.shapes import Shape
from convdv.stimulus.space import K, Slot, Space
from convdv.stimulus.wishes import Form
from convdv_golden import MatmulJob, Op

from . import bins, sizes
from .terms import matmul_terms


@register_support
class MatmulSupport(WeightedSupport[MatmulJob]):
    """Answers for matrix products."""

    ops = (Op.MATMUL,)
    layers = sizes.LAYERS
    counts = ("batch", "m", "n", "k")

    def wishes(self, space: Space, form: Form, rng: Random) -> Shape:
        return sizes.wishes(space, form, rng)

    def rough_cycles(self, op: Op, shape: Shape, pixel_bytes: int) -> float:
        return sizes.rough_cycles(shape)

    def slots_of_long_sums(self, op: Op) -> Sequence[Slot]:
        return (K,)

    def short_sums(self, op: Op, rng: Random) -> Sequence[Constraints]:
        return [{"k": range(1, rng.choice([4, 13, 28]))}, {"n": range(8, 33)}, {"m": range(16, 129)}]

    def terms(self, job: MatmulJob) -> Terms:
        return matmul_terms(job)

    def coverpoints(self) -> Sequence[Coverpoint]:
        return bins.COVERPOINTS

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        own = [limit for limit in limits if Op.MATMUL in listed(limit, "op")]
        return [*bins.CROSSES, *bins.quantised_crosses(own)] if own else ()
