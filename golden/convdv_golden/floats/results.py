"""A whole job in such arithmetic."""

from dataclasses import replace
from functools import reduce

import numpy as np

from convdv_golden.arrays import checked_inputs
from convdv_golden.formats import Array, DType
from convdv_golden.job import Arrays, Job, Op
from convdv_golden.model import compute
from convdv_golden.ops.transpose import Transpose
from convdv_golden.scaling import along_channels

from .arithmetic import Floats
from .sums import conv_sums, pool_sums


def as_read(job: Job, inputs: Arrays, floats: Floats) -> dict[str, Array]:
    return {name: floats.read(values, job.inputs[name].dtype) for name, values in checked_inputs(job, inputs).items()}


def float_results(job: Job, inputs: Arrays, floats: Floats) -> dict[str, Array]:
    """Like `compute`. Jobs on integers, and a transposition that only moves bits, are as they always are."""
    job = job.plain
    if not job.dtype.is_float or (job.op is Op.TRANSPOSE and (job.alpha, job.beta) == (1, 0)):
        return compute(job, inputs)
    inputs = as_read(job, inputs, floats)
    if job.is_conv:
        return {"out": _convolved(job, inputs, floats)}
    if job.is_pool and job.operation.adds_floats(job):
        return {"out": floats.store(pool_sums(job, inputs, floats), job.dtype)}
    if job.is_add:
        sums = floats.add(inputs["a"], inputs["b"])
        return {"out": floats.store(np.where(sums <= 0, 0, sums) if job.relu else sums, job.dtype)}
    if job.op is Op.TRANSPOSE:
        return {"out": _transposed(job, inputs, floats)}
    return compute(job, inputs)


def _convolved(job: Job, inputs: Arrays, floats: Floats) -> Array:
    parts = [conv_sums(job, inputs, part, floats) for part in job.parts]
    if job.split_k_mode == "parallel":
        parts = [reduce(floats.accumulate, parts)]
    beta, prior, bias = job.beta, inputs.get("prior"), inputs.get("bias")
    for sums in parts:
        values = _blended(job, sums, beta, prior, floats)
        if bias is not None:
            values = floats.add(values, along_channels(bias, values.ndim))
        if job.relu and sums is parts[-1]:
            values[values <= 0] = 0
        result = floats.store(values, job.out_dtype)
        beta, prior, bias = 1, floats.read(result, job.out_dtype), None
    return result


def _blended(job: Job, values: Array, beta: float, prior: Array | None, floats: Floats) -> Array:
    """A scale of 1 takes no multiplier."""

    def scaled(scale: float, values: Array) -> Array:
        return values if scale == 1 else floats.multiply(floats.read(np.array(scale), DType.FLOAT32), values)

    return floats.add(scaled(job.alpha, values), 0 if prior is None else scaled(beta, prior))


def _transposed(job: Job, inputs: Arrays, floats: Floats) -> Array:
    move, x = replace(job, alpha=1, beta=0), inputs["x"]
    moved, is_element = (Transpose().compute(move, {"x": values})["out"] for values in (x, np.ones_like(x)))
    values = floats.store(_blended(job, moved, job.beta, inputs.get("prior"), floats), job.dtype)
    return np.where(is_element, values, 0)
