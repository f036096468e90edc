"""Finds the outputs whose sums no order of adding can round, so that no bound is needed for them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convdv_golden.arrays import checked_inputs
from convdv_golden.blocks import BLOCK_ELEMENTS, boxes
from convdv_golden.bound import finite_size, operand_sizes
from convdv_golden.formats import Array, DType, float_info, largest
from convdv_golden.job import Arrays, Job, Op
from convdv_golden.ops.conv_sums import conv_sums
from convdv_golden.ops.pool_sums import divisors, pool_sums
from convdv_golden.scaling import along_channels


@np.errstate(all="ignore")
def exact_sums(job: Job, inputs: Arrays, accumulator: DType = DType.FLOAT32) -> NDArray[np.bool_]:
    """Return, for each element of `out`, whether `accumulator` holds every partial sum of it exactly.

    That is so if all terms are multiples of one power of two, and their magnitudes add up to no more such units than
    the type can count. It must hold with and without the scale, which a device may apply early or late.
    """
    job = job.plain
    inputs = checked_inputs(job, inputs)
    nowhere = np.zeros(job.result.shape, bool)
    if not (job.dtype.is_float and (job.is_conv or job.is_pool) and job.operation.adds_floats(job)):
        return nowhere
    units = [_unit(inputs[spec.name]) for spec in job.operands]
    # Most data fails here, before any sum is worked out.
    if any(_overfills(inputs[spec.name], unit, accumulator) for spec, unit in zip(job.operands, units, strict=True)):
        return nowhere
    exact_outputs = _of_convolution if job.is_conv else _of_pooling
    return exact_outputs(job, inputs, math.prod(units), accumulator)


def _of_convolution(job: Job, inputs: Arrays, unit: float, accumulator: DType) -> Array:
    size = conv_sums(job, operand_sizes(job, inputs), range(job.operation.split_length(job)), wide=True)
    total, total_unit = abs(job.alpha) * size, _unit(job.alpha) * unit
    if job.beta:
        total += abs(job.beta) * finite_size(inputs["prior"]).astype(np.float64)
        total_unit = min(total_unit, _unit(job.beta) * _unit(inputs["prior"]))
    if job.bias:
        total += along_channels(finite_size(inputs["bias"]), total.ndim)
        total_unit = min(total_unit, _unit(inputs["bias"]))
    exact = _fits(size, unit, accumulator)
    if job.split_k_mode == "serial" and len(job.parts) > 1:
        total *= 2  # rounding a stored part moves it by no more than that part's own size
        exact &= total <= largest(job.out_dtype)
    return exact & _fits(total, total_unit, accumulator)


def _of_pooling(job: Job, inputs: Arrays, unit: float, accumulator: DType) -> Array:
    size = pool_sums(job, {**inputs, **operand_sizes(job, inputs)}, np.float64)
    if job.pool == "max":
        return _fits(size, unit, accumulator)
    counts = divisors(job, np.float64)
    has_exact_reciprocal = np.frexp(counts)[0] == 0.5
    if job.op is Op.POOL_BWD:  # an element takes shares of several windows
        has_exact_reciprocal, counts = has_exact_reciprocal.all(), counts.max()
    fits = _fits(size, unit / counts, accumulator) & _fits(size * counts, unit, accumulator)
    return np.asarray((has_exact_reciprocal & fits) | (size == 0))


def _unit(values: ArrayLike) -> float:
    """Return the largest power of two that divides every finite value. It is infinite if all are zero."""
    flat, unit = np.atleast_1d(values), math.inf
    for box in boxes(flat.shape, BLOCK_ELEMENTS):
        sizes = finite_size(flat[box]).astype(np.float64)
        fraction, exponent = np.frexp(sizes[sizes > 0])
        digits = np.ldexp(fraction, 53).astype(np.int64)
        unit = min(unit, float(np.ldexp((digits & -digits).astype(np.float64), exponent - 53).min(initial=math.inf)))
    return unit


def _overfills(values: Array, unit: float, accumulator: DType) -> bool:
    """Return whether one operand by itself has more units than the type can count."""
    return float(values.max(initial=0, where=np.isfinite(values))) > unit * _countable(accumulator)


def _fits(size: Array, unit: float | Array, accumulator: DType) -> Array:
    """Subnormals do not count as exact, since a device may flush them."""
    is_normal = unit >= float(float_info(accumulator).smallest_normal)
    limit = np.minimum(unit * _countable(accumulator), largest(accumulator))
    return np.asarray((size == 0) | (is_normal & (size <= limit)))


def _countable(accumulator: DType) -> float:
    return float(2 ** (float_info(accumulator).nmant + 1))
