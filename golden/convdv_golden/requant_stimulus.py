"""Random biases and per-channel parameters that leave most of a quantised job's results unsaturated."""

import math

import numpy as np

from .formats import Array
from .job import Arrays, Job
from .requant import MAX_SHIFT


def requant_inputs(job: Job, operands: Arrays, rng: np.random.Generator) -> dict[str, Array]:
    """The inputs besides the operands."""
    assert job.clamp
    channels, typical = job.operation.result(job).shape[1], _typical_sum(job, operands)
    inputs = {}
    if job.bias:
        inputs["bias"] = job.inputs["bias"].dtype.number_format.round(rng.normal(0, typical / 2 + 1, channels))
    if job.per_channel:
        scales = max(1, job.clamp[1] - job.clamp[0]) / (4 * typical) * 2 ** rng.uniform(-1.5, 0.5, channels)
        if job.requant == "float":
            return inputs | {"scale": scales.astype(np.float32)}
        shifts = np.clip(31 - np.frexp(scales)[1], 0, MAX_SHIFT).astype(np.int32)
        inputs |= {"multiplier": np.clip(np.ldexp(scales, shifts), 1, 2**31 - 1).astype(np.int32), "shift": shifts}
    return inputs


def _typical_sum(job: Job, operands: Arrays) -> float:
    """The root mean square of a sum of independent terms like these."""
    zeros = (job.x_zero, job.w_zero)
    samples = [
        operands[spec.name].ravel()[:4096] - float(zero) for spec, zero in zip(job.operands, zeros, strict=False)
    ]
    mean, square = (math.prod(float(np.mean(sample**power)) for sample in samples) for power in (1, 2))
    terms = job.sum_length
    return min(max(1, math.sqrt(terms * square + terms * (terms - 1) * mean**2)), 2.0 ** (job.acc_bits - 1))
