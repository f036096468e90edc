"""Convolution: forward, and the gradients of its input and of its filters."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit
from convdv.device.values import Constraints, Values
from convdv.ops.shared.support import WindowSupport
from convdv.ops.shared.weighted.support import WeightedSupport
from convdv.ops.shared.weighted.terms import Terms
from convdv.stimulus.kinds import CONVOLUTIONS
from convdv.stimulus.operation import Keys, register_support, short_window_sums
from convdv.stimulus.shapes import Shape, rough_cycles
from convdv.stimulus.space import C_PER_GROUP, K_PER_GROUP, WIDTH, C, K, N, Slot, Space
from convdv.stimulus.wishes import Form, image_wishes
from convdv_golden import ConvJob, DType, Op

from . import bins
from .layers import LAYERS
from .terms import conv_terms


class _Sum(NamedTuple):
    """Names the sizes that the sums of one direction run over, besides the taps."""

    whole: Slot
    of_a_group: Slot  # what split-K divides
    longest: Slot  # what makes them longest


_SUMS = {
    Op.CONV_FPROP: _Sum(C, C_PER_GROUP, C),
    Op.CONV_DGRAD: _Sum(K, K_PER_GROUP, K),
    Op.CONV_WGRAD: _Sum(N, N, WIDTH),
}


@register_support
class ConvSupport(WeightedSupport[ConvJob], WindowSupport[ConvJob]):
    """Answers for the three directions of a convolution."""

    ops = CONVOLUTIONS
    layers = LAYERS

    def legal_options(self, op: Op, arithmetic: Keys) -> Mapping[str, Values]:
        dtype = arithmetic["dtype"]
        return {
            **super().legal_options(op, arithmetic),
            "dy_dtype": [DType.E4M3, DType.E5M2] if dtype is DType.E4M3 else [dtype],
        }

    def wishes(self, space: Space, form: Form, rng: Random) -> Shape:
        return image_wishes(space, form, rng, summed=_SUMS[space.op].whole)

    def rough_cycles(self, op: Op, shape: Shape, pixel_bytes: int) -> float:
        return rough_cycles(shape, pixel_bytes, runs_in_phases=op is Op.CONV_DGRAD)

    def slots_of_long_sums(self, op: Op) -> Sequence[Slot]:
        return *super().slots_of_long_sums(op), _SUMS[op].longest

    def short_sums(self, op: Op, rng: Random) -> Sequence[Constraints]:
        summed = _SUMS[op].of_a_group.key
        if op is Op.CONV_WGRAD:  # its sums run over the positions too
            return short_window_sums(rng, summed, kept="c", size=range(1, 3))
        return short_window_sums(rng, summed, kept="k" if op is Op.CONV_FPROP else "c")

    def key_of_split(self, op: Op) -> str:
        return _SUMS[op].of_a_group.key

    def terms(self, job: ConvJob) -> Terms:
        return conv_terms(job)

    def coverpoints(self) -> Sequence[Coverpoint]:
        return bins.COVERPOINTS

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        return [*bins.CROSSES, *bins.quantised_crosses(limits)]

    def size_step(self, job: ConvJob, key: str) -> int:
        return job.groups if key in ("c", "k") else 1

    def fewer_options(self, keys: Keys) -> Iterator[Keys]:
        """Also take fewer groups of the same size."""
        yield from super().fewer_options(keys)
        groups = keys.get("groups", 1)
        if groups > 1:
            for fewer in {1, 2, groups // 2, groups - 1}:
                yield keys | {"groups": fewer, "c": keys["c"] // groups * fewer, "k": keys["k"] // groups * fewer}

    def complexity(self, job: ConvJob) -> int:
        return super().complexity(job) + job.split_k + job.groups
