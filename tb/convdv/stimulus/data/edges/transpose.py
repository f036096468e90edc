"""Scaled transpositions whose results are on their edges."""

import math

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import Job

from .corners import corner_inputs
from .draws import filled
from .floats import float_pairs
from .pairs import MOST_PAIRS, Side, codes_of, edge_pairs
from .targets import Levels, Scaling


def transpose_inputs(job: Job, rng: np.random.Generator) -> dict[str, Array]:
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
        first, second = (Side(codes, codes * scale, np.array([0, len(codes) - 1])) for scale in (job.alpha, job.beta))
        x, prior = edge_pairs(first, second, Scaling(Levels.of(job, "toward_zero"), np.array(1.0)), count, rng)
    packed = filled(np.arange(count), packed_shape, rng)
    planes = np.moveaxis(packed, -1, 2).reshape(len(packed), -1, *job.size)
    unpacked = planes[:, : job.c] if job.vector == "c" else planes[:, : job.n].swapaxes(0, 1)
    inputs = {"x": x.astype(job.dtype.holder).take(unpacked if is_forward else packed)}
    if job.beta:
        inputs["prior"] = prior.astype(job.dtype.holder).take(packed if is_forward else unpacked)
    return inputs
