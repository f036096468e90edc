"""Max and average pooling, forward and backward."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit, listed
from convdv.device.values import Values, Where
from convdv.ops.shared.layer_forms import row, square, tiles, whole_planes
from convdv.ops.shared.support import REQUANT_KEYS, WindowSupport, without
from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.kinds import POOLINGS
from convdv.stimulus.operation import Keys, Layers, register_support
from convdv.stimulus.shapes import Shape, rough_cycles
from convdv_golden import DType, Op, PoolJob

from . import bins
from .average_edges import float_edge_inputs, integer_edge_data
from .data import exact_pool_inputs, fitted_data
from .maximum_edges import maximum_inputs

_TWO_SCALES = ("x_scale", "out_scale")  # the keys of an average that is dequantised, and then quantised again
_A_NUMBER = Where(lambda value: value is not None, "a number")
_LAYERS: Layers = {
    "2x2_stride_2": tiles(2),
    "3x3_stride_2": square(3, stride=2),
    "3x3": square(3, stride=1),
    "tiles": tiles(3, 4),
    "global": whole_planes(4, 7, 8, 14),
    "long_1d": [*row(2, stride=2), *row(3, stride=2)],
}


@register_support
class PoolSupport(WindowSupport[PoolJob]):
    """Answers for both kinds of pooling, in both directions."""

    ops = POOLINGS
    layers = _LAYERS
    windows_hold_input = True

    def rules(self, op: Op, limit: Limit) -> Iterator[Keys]:
        yield from super().rules(op, limit)
        keys = op.operation.keys
        if "rounding" in keys and "rounding" in limit:
            yield from ({"rounding": rule} for rule in keys["rounding"].usual)
        if all(name in keys and name in limit for name in _TWO_SCALES):
            yield {"requant": "float", "x_scale": 1, "out_scale": 1}

    def arithmetics(self, op: Op, limit: Limit) -> Iterator[Keys]:
        for dtype in dict.fromkeys(listed(limit, "dtype")):
            for pool in op.operation.keys["pool"].usual:
                without_a_rule = {"dtype": dtype, "pool": pool}
                yield without_a_rule
                if pool == "avg" and not dtype.is_float:  # only a sum of integers is rounded
                    yield from (without_a_rule | rule for rule in self.rules(op, limit))

    def legal_options(self, op: Op, arithmetic: Keys) -> Mapping[str, Values]:
        legal: dict[str, Values] = {key: [None] for key in ("rounding", *_TWO_SCALES)}
        legal |= super().legal_options(op, arithmetic)
        if "x_scale" in arithmetic:
            legal |= {"x_scale": _A_NUMBER, "out_scale": _A_NUMBER, "per_channel": [False], "overflow": ["saturate"]}
        return legal

    def rough_cycles(self, op: Op, shape: Shape, pixel_bytes: int) -> float:
        return rough_cycles(shape, pixel_bytes, runs_in_phases=op is Op.POOL_BWD)

    def data(self, job: PoolJob, style: str, free: FreeKeys, rng: np.random.Generator) -> tuple[PoolJob, Inputs]:
        return fitted_data(job, style, free, rng)

    def edge_data(self, job: PoolJob, free: FreeKeys, rng: np.random.Generator) -> tuple[PoolJob, Inputs]:
        if job.op is Op.POOL_FWD and job.pool == "max":
            return job, maximum_inputs(job.plain, rng)
        if job.dtype.is_float:
            return job, float_edge_inputs(job.plain, rng)
        return integer_edge_data(job, free, rng)

    def exact_data(
        self, job: PoolJob, accumulator: DType, free: FreeKeys, rng: np.random.Generator
    ) -> tuple[PoolJob, Inputs]:
        return job, exact_pool_inputs(job, accumulator, rng)

    def coverpoints(self) -> Sequence[Coverpoint]:
        return bins.COVERPOINTS

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        return [*bins.CROSSES, *bins.quantised_crosses(limits)]

    def fewer_options(self, keys: Keys) -> Iterator[Keys]:
        """Drop the requantisation as a whole, or a group of its keys that only make sense together."""
        if "requant" in keys:
            yield without(keys, (*REQUANT_KEYS, *_TWO_SCALES))
            yield without(keys, _TWO_SCALES)
            yield without(keys, ("multiplier", "shift"))
