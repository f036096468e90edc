"""Packing channels or images into 4-byte vectors, and unpacking them."""

import numpy as np

from .blocks import blockwise
from .formats import Array, DType, convert
from .job import Job
from .scaling import blend


def transposed(job: Job, x: Array, prior: Array | None) -> Array:
    """The result of a transpose job."""
    if job.direction == "backward":
        return _scaled(job, _unpacked(job, x), prior)
    # Scaling before packing keeps the unused lanes at +0, whatever alpha and prior are.
    return _packed(job, _scaled(job, x, None if prior is None else _unpacked(job, prior)))


def _packed(job: Job, plain: Array) -> Array:
    packed = np.zeros(job.result.shape, plain.dtype)
    lanes = packed.shape[-1]
    plain = plain if job.vector == "c" else plain.swapaxes(0, 1)
    for lane in range(lanes):
        members = plain[:, lane::lanes]
        packed[:, : members.shape[1], ..., lane] = members
    return packed


def _unpacked(job: Job, packed: Array) -> Array:
    plain = np.moveaxis(packed, -1, 2).reshape(len(packed), -1, *job.size)
    return np.array(plain[:, : job.c] if job.vector == "c" else plain[:, : job.n].swapaxes(0, 1), order="C")


def _scaled(job: Job, values: Array, prior: Array | None) -> Array:
    if job.alpha == 1 and job.beta == 0:
        return values

    def scale(values: Array, prior: Array | None) -> Array:
        blended = blend(values, job.alpha, job.beta, prior, DType.FLOAT32)
        return convert(blended if job.dtype.is_float else np.trunc(blended), job.dtype)

    return blockwise(scale, values, prior)
