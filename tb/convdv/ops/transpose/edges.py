"""Scaled transpositions whose results are on their edges."""

import math

import numpy as np

from convdv.ops.shared.floats import float_pairs
from convdv.ops.shared.pairs import MOST_PAIRS, Addend, codes_of, edge_pairs
from convdv.ops.shared.targets import Levels, Scaling
from convdv.stimulus.corner_values import corner_inputs
from convdv.stimulus.draws import Inputs, filled
from convdv_golden import TransposeJob


def edge_inputs(job: TransposeJob, rng: np.random.Generator) -> Inputs:
    """Return integers that scale to whole numbers and to the type's ends, or floats that scale to ties."""
    if job.alpha == 1 and job.beta == 0:
        return corner_inputs(job, rng)
    is_forward = job.direction == "forward"
    packed_shape = (job.result if is_forward else job.operands[0]).shape
    count = min(MOST_PAIRS, math.prod(packed_shape))
    if job.dtype.is_float:
        x, prior = float_pairs(job.dtype, (job.alpha, job.beta), count, rng)
    else:
        codes = codes_of(job.dtype, [0], rng)
        ends = np.array([0, len(codes) - 1])
        of_x = Addend(codes, codes * job.alpha, ends)
        of_prior = Addend(codes, codes * job.beta, ends)
        x, prior = edge_pairs(of_x, of_prior, Scaling(Levels.of(job.dtype, "toward_zero"), np.array(1.0)), count, rng)
    # Each element gets the number of its pair, in both layouts, so that a pair meets in one result.
    packed = filled(np.arange(count), packed_shape, rng)
    planes = np.moveaxis(packed, -1, 2).reshape(len(packed), -1, *job.size)
    unpacked = planes[:, : job.c] if job.vector == "c" else planes[:, : job.n].swapaxes(0, 1)
    inputs = {"x": x.astype(job.dtype.holder).take(unpacked if is_forward else packed)}
    if job.beta:
        inputs["prior"] = prior.astype(job.dtype.holder).take(packed if is_forward else unpacked)
    return inputs
