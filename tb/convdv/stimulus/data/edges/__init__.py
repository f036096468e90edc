"""Data that seeks each operation's own edges: a saturation, a rounding tie, and one unit beside either."""

import numpy as np

from convdv.stimulus.data.freedom import Freedom
from convdv.stimulus.data.scale_fit import Array
from convdv_golden import Job, Op, random_inputs

from .add import add_data
from .average import average_data
from .conv import conv_data
from .corners import corner_inputs
from .floats import float_inputs
from .maximum import maximum_inputs
from .transpose import transpose_inputs


@np.errstate(all="ignore")
def edge_data(job: Job, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    """Return the job with scales that make its edges reachable, and inputs that reach them."""
    job, inputs = _of_operation(job, rng, freedom)
    if inputs.keys() != job.inputs.keys():  # only the device or the operation knows what the others may hold
        inputs = random_inputs(job, rng) | inputs
    return job, {name: inputs[name] for name in job.inputs}


def _of_operation(job: Job, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    if not job.op.is_built_in:
        return job, corner_inputs(job.plain, rng)
    if job.op is Op.TRANSPOSE:
        return job, transpose_inputs(job.plain, rng)
    if job.op is Op.POOL_FWD and job.pool == "max":
        return job, maximum_inputs(job.plain, rng)
    if job.dtype.is_float and (job.is_conv or job.is_pool or job.is_add):
        return job, float_inputs(job.plain, rng)
    if job.is_conv:
        return conv_data(job, rng, freedom)
    if job.is_pool:
        return average_data(job, rng, freedom)
    return add_data(job, rng, freedom) if job.is_add else (job, corner_inputs(job.plain, rng))
