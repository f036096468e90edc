"""The transposer, which packs a tensor into vectors along C or N, and unpacks it."""

from collections.abc import Sequence

import numpy as np

from convdv.core.coverpoints import Coverpoint, Cross
from convdv.device.limits import Limit
from convdv.ops.shared.support import StandardSupport
from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.operation import register_support
from convdv_golden import Op, TransposeJob

from . import bins
from .edges import edge_inputs


@register_support
class TransposeSupport(StandardSupport[TransposeJob]):
    """Answers for transpositions."""

    ops = (Op.TRANSPOSE,)
    dims = (2,)

    def edge_data(self, job: TransposeJob, free: FreeKeys, rng: np.random.Generator) -> tuple[TransposeJob, Inputs]:
        return job, edge_inputs(job.plain, rng)

    def coverpoints(self) -> Sequence[Coverpoint]:
        return bins.COVERPOINTS

    def crosses(self, limits: Sequence[Limit]) -> Sequence[Cross]:
        return bins.CROSSES
