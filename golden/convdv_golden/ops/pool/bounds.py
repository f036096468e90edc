"""How far a pooled sum can be off when its terms are added in another order, and where it cannot be."""

import math

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.bounds import adds_exactly, relative_error
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType, largest
from convdv_golden.ops.float_sums import (
    PartSums,
    bound_with,
    stored_interval,
    unit_of_terms,
    with_magnitudes,
    with_marks,
)

from .job import PoolJob
from .sums import divisors, pool_sums


def error_bound(job: PoolJob, inputs: Arrays, accumulator: DType) -> Array:
    """Return the bound of each output."""

    def of_block(exact: Array, magnitude: Array, terms: Array) -> Array:
        relative = relative_error(terms, accumulator)
        interval = stored_interval(job, exact, exact, magnitude, relative, accumulator)
        overflows = _peak(job, magnitude) * (1 + relative) > largest(accumulator)
        return interval._replace(unbounded=interval.unbounded | overflows).width()

    terms = np.broadcast_to(_term_counts(job, inputs), job.result.shape)
    magnitude = _magnitude(job, inputs)
    return blockwise(of_block, pool_sums(job, inputs, np.float64), magnitude, terms, out=magnitude)


def float_bound(job: PoolJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
    """Return the bound of each output, for a device that also flushes or truncates."""
    magnitude = _magnitude(job, inputs)
    sums = PartSums(pool_sums(job, inputs, np.float64), magnitude, _peak(job, magnitude))
    return bound_with(floats, job, inputs, [sums], _term_counts(job, inputs), accumulator)


def exact_sums(job: PoolJob, inputs: Arrays, accumulator: DType) -> Array:
    """Return the outputs that no order can round, whether an average divides early or late."""
    unit = unit_of_terms(job, inputs, accumulator)
    if unit is None:
        return np.zeros(job.result.shape, bool)
    magnitude = _magnitude(job, inputs)
    if job.pool == "max":
        return adds_exactly(magnitude, unit, accumulator)
    counts = divisors(job, np.float64)
    fractions, _ = np.frexp(counts)
    is_power_of_two = fractions == 0.5  # no other count has an exact reciprocal
    if job.op is Op.POOL_BWD:  # an element takes shares of several windows
        is_power_of_two = is_power_of_two.all()
        counts = counts.max()
    exact_if_early = adds_exactly(magnitude, unit / counts, accumulator)
    exact_if_late = adds_exactly(magnitude * counts, unit, accumulator)
    return np.asarray((is_power_of_two & exact_if_early & exact_if_late) | (magnitude == 0))


def _magnitude(job: PoolJob, inputs: Arrays) -> Array:
    """Return the result that the terms' magnitudes would give."""
    return pool_sums(job, with_magnitudes(job, inputs), np.float64)


def _peak(job: PoolJob, magnitude: Array) -> Array:
    """Return the most that the accumulator holds. A forward sum may overflow before it is divided."""
    return magnitude * math.prod(job.filter) if job.op is Op.POOL_FWD else magnitude


def _term_counts(job: PoolJob, inputs: Arrays) -> Array:
    """Return, for each sum, an upper limit to the number of its terms that are not zero."""
    if not job.dtype.is_float or inputs[job.operands[0].name].all():
        return np.array(job.sum_length)
    counts = pool_sums(job, with_marks(job, inputs), np.float64)
    if job.pool == "avg":
        counts *= math.prod(job.filter)  # which no divisor exceeds
    np.minimum(np.ceil(counts, out=counts), job.sum_length, out=counts)
    return counts.astype(np.min_scalar_type(job.sum_length))
