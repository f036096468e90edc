"""The elementwise add of two tensors."""

from collections.abc import Iterator, Sequence

import numpy as np

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit, listed_in
from convdv.ops.shared.fitted import TIES, first_inputs, keeps_its_scale
from convdv.ops.shared.support import StandardSupport, without
from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import Keys, register_support
from convdv_golden import AddJob, Op

from . import bins
from .edges import float_edge_inputs, integer_edge_data
from .fitted import fitting_scales

# Keys that leave a result unsaturated only together.
_TOGETHER = (
    ("a_scale", "b_scale"),
    ("a_zero", "b_zero", "out_zero"),
    ("left_shift", "a_multiplier", "a_shift", "b_multiplier", "b_shift", "multiplier", "shift"),
)


@register_support
class AddSupport(StandardSupport[AddJob]):
    """Answers for adds."""

    ops = (Op.ADD,)

    def data(self, job: AddJob, style: str, free: FreeKeys, rng: np.random.Generator) -> tuple[AddJob, Inputs]:
        inputs = first_inputs(job, style, bool(job.requant), rng)
        if not job.requant or keeps_its_scale(style, per_channel=False, rng=rng):
            return job, inputs
        return free.changed(job, fitting_scales(job.plain, inputs, free, rng, seeks_ties=style == TIES)), inputs

    def edge_data(self, job: AddJob, free: FreeKeys, rng: np.random.Generator) -> tuple[AddJob, Inputs]:
        if job.dtype.is_float:
            return job, float_edge_inputs(job.plain, rng)
        return integer_edge_data(job, free, rng)

    def coverpoints(self) -> Sequence[Coverpoint]:
        return bins.COVERPOINTS

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        if Op.ADD not in listed_in(limits, "op"):
            return ()
        return [*bins.CROSSES, *bins.quantised_crosses(limits)]

    def essential_keys(self, job: AddJob) -> Sequence[str]:
        return [*super().essential_keys(job), "requant"]

    def fewer_options(self, keys: Keys) -> Iterator[Keys]:
        if "requant" in keys:
            yield from (without(keys, together) for together in _TOGETHER)
