"""The results of a whole job, and how far other correct ones can be from them.

All of it is about `job.plain`: a device's own options, arrays and results are for its own reference to compute.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from convdv_golden.errors import JobError, located
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType
from convdv_golden.tensors.fitting import checked

from .inputs import checked_inputs
from .job import Job


def compute(job: Job, inputs: Arrays) -> dict[str, Array]:
    """Compute what a device must write.

    Args:
        job: The job.
        inputs: An array in logical order for each of `job.inputs`. Float32 ones are taken to be exact in their type.

    Returns:
        The results, keyed like `job.results`.
    """
    results, _ = measure(job, inputs)
    return results


def measure(job: Job, inputs: Arrays) -> tuple[dict[str, Array], dict[str, int]]:
    """Compute a job as `compute` does, and say how far its arithmetic went.

    Returns:
        The results, and figures by name. An integer convolution or matrix product has `sum_bits`: the signed bits that
        its largest exact sum needs.
    """
    job = job.plain
    results, figures = job.operation.measure(job, checked_inputs(job, inputs))
    return _checked_results(job, results), figures


@np.errstate(all="ignore")
def error_bound(job: Job, inputs: Arrays, accumulator: DType = DType.FLOAT32) -> NDArray[np.float64]:
    """Work out how far a device that adds in another order can be from `compute`.

    Args:
        job: The job.
        inputs: Its inputs.
        accumulator: The float type in which the device keeps its sums.

    Returns:
        The largest difference for each element of `out`. It is 0 where nothing is added in floats, and infinite
        where some order may overflow.
    """
    job = job.plain
    inputs = checked_inputs(job, inputs)
    if not job.operation.adds_floats(job):
        return np.zeros(job.result.shape)
    if not accumulator.is_float:
        raise JobError(f"accumulator: this job adds floats, so it must be a float type, not {accumulator}")
    return job.operation.bound(job, inputs, accumulator)


@np.errstate(all="ignore")
def exact_sums(job: Job, inputs: Arrays, accumulator: DType = DType.FLOAT32) -> NDArray[np.bool_]:
    """Return, for each element of `out`, whether `accumulator` holds every partial sum of it exactly.

    That is so if all terms are multiples of one power of two, and their magnitudes add up to no more such units than
    the type can count. It must hold with and without the scale, which a device may apply early or late.
    The arguments are those of `error_bound`.
    """
    job = job.plain
    inputs = checked_inputs(job, inputs)
    if not _adds_float_operands(job):
        return np.zeros(job.result.shape, bool)
    return job.operation.exact_sums(job, inputs, accumulator)


def float_results(job: Job, inputs: Arrays, floats: Floats) -> dict[str, Array]:
    """Return what `compute` does, for a device whose floats are as `floats` says.

    Jobs on integers, and a transposition that only moves bits, give what they always do.
    """
    job = job.plain
    if not job.dtype.is_float or job.operation.only_moves_bits(job):
        return compute(job, inputs)
    return _checked_results(job, job.operation.float_results(job, _as_read(job, inputs, floats), floats))


@np.errstate(all="ignore")
def float_bound(job: Job, inputs: Arrays, floats: Floats, accumulator: DType) -> NDArray[np.float64]:
    """Return what `error_bound` does, around `float_results`, allowing for the steps that `floats` names."""
    job = job.plain
    inputs = _as_read(job, inputs, floats)
    if _adds_float_operands(job) and accumulator.is_float:
        return job.operation.float_bound(job, inputs, floats, accumulator)
    return error_bound(job, inputs, accumulator)


def _adds_float_operands(job: Job) -> bool:
    return job.dtype.is_float and job.operation.adds_floats(job)


def _as_read(job: Job, inputs: Arrays, floats: Floats) -> dict[str, Array]:
    """Return the checked inputs, flushed if the device does that."""
    specs = job.inputs
    return {name: floats.read(values, specs[name].dtype) for name, values in checked_inputs(job, inputs).items()}


def _checked_results(job: Job, results: Arrays) -> dict[str, Array]:
    """Return the results in their holder types. A user's operation may have given any type or shape."""
    specs = job.results
    with located(f"the result of {job.op}"):
        if not isinstance(results, Mapping) or results.keys() != specs.keys():
            raise JobError(f"must be a dict of {', '.join(specs)}")
        return {name: checked(results[name], spec) for name, spec in specs.items()}
