"""The result of a whole job, and how far another correct one can be from it."""

import numpy as np
from numpy.typing import NDArray

from .arrays import checked_inputs, checked_results
from .errors import JobError, located
from .formats import Array, DType
from .job import Arrays, Job


def compute(job: Job, inputs: Arrays) -> dict[str, Array]:
    """What the device must write, keyed like `job.results`, from arrays keyed like `job.inputs`."""
    return measure(job, inputs)[0]


def measure(job: Job, inputs: Arrays) -> tuple[dict[str, Array], dict[str, int]]:
    """What `compute` gives and, for an integer convolution, `sum_bits`: the signed bits that its exact sums need."""
    job = job.plain
    results, figures = job.operation.measure(job, checked_inputs(job, inputs))
    with located(f"the result of {job.op}"):  # a user's operation may give any type or shape
        return checked_results(job, results), figures


@np.errstate(all="ignore")
def error_bound(job: Job, inputs: Arrays, accumulator: DType = DType.FLOAT32) -> NDArray[np.float64]:
    """For each element of `out`, the most that a sum in another order, kept in `accumulator`, can differ.

    It is 0 where nothing is added in floats, and infinite where some order may overflow.
    """
    job = job.plain
    inputs = checked_inputs(job, inputs)
    if not job.operation.adds_floats(job):
        return np.zeros(job.result.shape)
    if not accumulator.is_float:
        raise JobError(f"accumulator: this job adds floats, so it must be a float type, not {accumulator}")
    return job.operation.bound(job, inputs, accumulator)
