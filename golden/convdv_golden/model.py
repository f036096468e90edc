"""The result of a whole job."""

from collections.abc import Mapping

import numpy as np

from .arrays import checked_inputs
from .conv import conv_sums
from .formats import Array, convert
from .job import Job, Op, split_axis_length
from .pieces import in_pieces
from .pooling import max_and_mask, pool_sums
from .scaling import epilogue
from .transposer import transposed

_PIECE_ELEMENTS = 1 << 20


def compute(job: Job, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """What the device must write, keyed like `job.results`, from arrays keyed like `job.inputs`."""
    inputs = checked_inputs(job, inputs)
    if job.is_conv:
        return {"out": in_pieces(_serial if job.split_k_mode == "serial" else _parallel, job, inputs, _PIECE_ELEMENTS)}
    if job.op is Op.TRANSPOSE:
        return {"out": transposed(job, inputs["x"], inputs.get("prior"))}
    if "mask" in job.results:
        out, mask = max_and_mask(job, inputs["x"])
        return {"out": out, "mask": mask}
    return {"out": convert(pool_sums(job, inputs), job.dtype)}


def _serial(job: Job, inputs: Mapping[str, Array]) -> Array:
    """Each part goes through the epilogue, and the next one adds to what it stored."""
    parts = job.parts
    beta, prior, bias = job.beta, inputs.get("prior"), inputs.get("bias")
    for part in parts:
        sums, relu = conv_sums(job, inputs, part), job.relu and part == parts[-1]
        stored = epilogue(sums, job.out_dtype, alpha=job.alpha, beta=beta, prior=prior, bias=bias, relu=relu)
        beta, prior, bias = 1, stored, None
    return stored


@np.errstate(all="ignore")
def _parallel(job: Job, inputs: Mapping[str, Array]) -> Array:
    """The parts' sums are added in order. Integer sums come out the same without being split."""
    first, *later = job.parts if job.dtype.is_float else [range(split_axis_length(job))]
    sums = conv_sums(job, inputs, first)
    for part in later:
        sums += conv_sums(job, inputs, part)
    prior, bias = inputs.get("prior"), inputs.get("bias")
    return epilogue(sums, job.out_dtype, alpha=job.alpha, beta=job.beta, prior=prior, bias=bias, relu=job.relu)
