"""How far a job's arithmetic goes in the golden model: the bits that its sums need, and how many results saturate."""

import numpy as np

from convdv.core.cases import Arrays
from convdv_golden import Job, WeightedJob, measure

Figures = dict[str, int]


def arithmetic_figures(job: Job, inputs: Arrays) -> Figures:
    """Return how far the arithmetic of an integer convolution or matrix product goes, by the golden model."""
    if not isinstance(job, WeightedJob) or job.dtype.is_float:
        return {}
    _, figures = measured(job, inputs)
    return figures


def measured(job: Job, inputs: Arrays) -> tuple[Arrays, Figures]:
    """Return the golden model's results, and its figures."""
    results, figures = measure(job, inputs)
    if isinstance(job, WeightedJob) and "sum_bits" in figures:
        figures["acc_bits"] = job.acc_bits
        figures["outputs"] = results["out"].size
        figures["saturated"] = _saturated_outputs(job, results)
    return results, figures


def _saturated_outputs(job: WeightedJob, results: Arrays) -> int:
    """Count the outputs at either end of the range that the job's results saturate to, if they do."""
    dtype = job.out_dtype
    if dtype.is_float or job.overflow == "wrap" or not (job.requant or dtype.is_narrow):
        return 0
    low, high = job.clamp or (dtype.number_format.low, dtype.number_format.high)
    return int(np.count_nonzero((results["out"] == low) | (results["out"] == high)))
