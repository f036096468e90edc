"""Checks the arrays that a job is given."""

import numpy as np

from convdv_golden.errors import JobError, located
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.tensors.fitting import checked

from .additions import Tensor
from .job import Job


def checked_inputs(job: Job, inputs: Arrays) -> dict[str, Array]:
    """Check the shapes and values of a job's inputs, or raise JobError.

    Args:
        job: The job that reads them.
        inputs: An array for each of `job.inputs`. Any others are passed over.

    Returns:
        The inputs in their holder types. An array that is in that type already is not copied.
    """
    specs = job.inputs
    arrays = {}
    for name, spec in specs.items():
        with located(f"array '{name}'"):
            if name not in inputs:
                raise JobError(f"is missing; the job reads {', '.join(specs)}")
            arrays[name] = checked(inputs[name], spec)
            check_values(job, name, arrays[name])
    return arrays


def check_values(job: Job, name: str, values: Array) -> None:
    """Raise JobError if an input holds values that its type allows, but its operation or its device does not."""
    tensor = own_inputs(job).get(name)
    if tensor is None:
        if name in job.operation.constrained:
            job.operation.check_input(job, name, values)
    elif job.own and tensor.check and not np.all(tensor.check(job, values)):
        raise JobError(f"holds values that the `check` of {job.own.device} refuses")


def own_inputs(job: Job) -> dict[str, Tensor]:
    """Return the declarations of the device's own arrays that this job reads."""
    if not (job.own and job.own.inputs and job.additions):
        return {}
    return {spec.name: job.additions.inputs[spec.name] for spec in job.own.inputs}
