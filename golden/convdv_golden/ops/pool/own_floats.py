"""Pooling in a device's own float arithmetic. It adds one term at a time, as NumPy cannot be told how to round."""

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.ops.window import taps

from .job import PoolJob
from .sums import divisors


def pool_sums(job: PoolJob, inputs: Arrays, floats: Floats) -> Array:
    """Return the result, before conversion, of every kind of pooling that adds."""
    if job.pool == "max":
        return _scattered(job, inputs["dy"], inputs["mask"], floats)
    sums: Array = np.zeros(job.result.shape, np.float32)
    reciprocal = 1 / divisors(job, np.float32)  # a constant, so it is rounded to nearest
    if job.op is Op.POOL_FWD:
        for tap in taps(job.windows):
            running = sums[:, :, *tap.outputs]
            running[...] = floats.accumulate(running, inputs["x"][:, :, *tap.inputs])
        return floats.multiply(sums, reciprocal)
    factors = np.broadcast_to(reciprocal, job.out_size)
    for tap in reversed(list(taps(job.windows))):  # rising output position is falling tap
        running = sums[:, :, *tap.inputs]
        running[...] = floats.accumulate(running, inputs["dy"][:, :, *tap.outputs], factors[tap.outputs])
    return sums


def _scattered(job: PoolJob, dy: Array, mask: Array, floats: Floats) -> Array:
    """Add each element of dy where its mask points, in all planes at once."""
    planes = job.n * job.c
    dx = np.zeros(job.result.shape, np.float32).reshape(planes, -1)
    each_plane = np.arange(planes)
    for terms, places in zip(dy.reshape(planes, -1).T, mask.reshape(planes, -1).T, strict=True):
        dx[each_plane, places] = floats.accumulate(dx[each_plane, places], terms)
    return dx.reshape(job.result.shape)
