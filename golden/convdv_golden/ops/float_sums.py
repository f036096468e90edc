"""What the operations that add floats share, to bound the error of another order and to find exact sums."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from convdv_golden.jobs.job import Job
from convdv_golden.numbers.blocks import along_channels, blockwise
from convdv_golden.numbers.bounds import (
    OTHER_ROUNDINGS,
    Interval,
    common_unit,
    countable_units,
    finite_magnitude,
    relative_error,
)
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType, convert, float_info, largest


class PartSums(NamedTuple):
    """Holds, in float64, the sums that go through one epilogue."""

    exact: Array
    magnitude: Array  # the sum of the terms' magnitudes
    peak: Array  # the most that the accumulator holds on the way, before any error


def with_magnitudes(job: Job, inputs: Arrays) -> dict[str, Array]:
    """Return the inputs with each operand's finite magnitudes in its place, in float32, which holds them all."""

    def magnitudes(block: Array) -> Array:
        return finite_magnitude(block.astype(np.float32, copy=False))

    return {**inputs, **{spec.name: blockwise(magnitudes, inputs[spec.name]) for spec in job.operands}}


def with_marks(job: Job, inputs: Arrays) -> dict[str, Array]:
    """Return the inputs with 1 for each operand element that is not zero. A job's sums of these count its terms."""
    return {**inputs, **{spec.name: (inputs[spec.name] != 0).astype(np.float32) for spec in job.operands}}


def unit_of_terms(job: Job, inputs: Arrays, accumulator: DType) -> float | None:
    """Return a power of two that divides every term, or None if one operand has more units than can be counted.

    Most data gets None, which spares the caller its sums.
    """
    units = []
    for spec in job.operands:
        values = inputs[spec.name]
        unit = common_unit(values)
        if float(values.max(initial=0, where=np.isfinite(values))) > unit * countable_units(accumulator):
            return None
        units.append(unit)
    return math.prod(units)


def stored_interval(
    job: Job, low: Array, high: Array, magnitude: Array, relative: Array, accumulator: DType
) -> Interval:
    """Widen exact limits by the `relative` error of terms whose magnitudes add up to `magnitude`, and convert them."""
    underflow = (job.sum_length + OTHER_ROUNDINGS) * _subnormal_step(accumulator)
    error = _error(magnitude, relative, job.get("alpha", 1.0), underflow)
    out_dtype = job.get("out_dtype", job.dtype)
    return Interval(
        low=convert(low - error, out_dtype).astype(np.float64),
        high=convert(high + error, out_dtype).astype(np.float64),
        unbounded=magnitude + error > largest(accumulator),
    )


def addends(inputs: Arrays, beta: float, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return `beta * prior + bias` in float64, and the sum of the magnitudes of those two terms."""
    total = beta * inputs["prior"].astype(np.float64) if "prior" in inputs else np.zeros(shape)
    magnitude = finite_magnitude(total)
    if "bias" in inputs:
        bias = along_channels(inputs["bias"].astype(np.float64), len(shape))
        total = total + bias
        magnitude = magnitude + finite_magnitude(bias)
    return total, magnitude


def bound_with(
    floats: Floats, job: Job, inputs: Arrays, parts: Iterable[PartSums], terms: Array, accumulator: DType
) -> Array:
    """Return the error bound of a device with these `floats`.

    Args:
        floats: How the device flushes and truncates.
        job: The job, which gives the epilogue.
        inputs: Its inputs, as the device reads them.
        parts: The sums of each epilogue in turn. Each later one adds to what the one before has stored.
        terms: For each sum, at least the number of its terms that are not zero.
        accumulator: The type in which the device adds.
    """
    relative = relative_error(terms, accumulator, floats.truncates("products") or floats.truncates("sums"))
    # A flush may lose anything below the smallest normal number.
    flushes = sum(map(floats.flushes, ("products", "sums")))
    lost_in_step = _subnormal_step(accumulator) + flushes * float(float_info(accumulator).smallest_normal)
    underflow = (job.sum_length + OTHER_ROUNDINGS) * lost_in_step
    alpha = float(floats.read(np.array(job.get("alpha", 1.0)), DType.FLOAT32))
    beta = float(floats.read(np.array(job.get("beta", 0.0)), DType.FLOAT32))
    out_dtype = job.result.dtype

    low, added = addends(inputs, beta, job.result.shape)
    high = low
    unbounded = np.zeros(job.result.shape, bool)
    for number, part in enumerate(parts):
        if number > 0:
            low = floats.read(low, out_dtype)
            high = floats.read(high, out_dtype)
        magnitude = abs(alpha) * part.magnitude + added
        error = _error(magnitude, relative, alpha, underflow)
        low = floats.store(low + alpha * part.exact - error, out_dtype).astype(np.float64)
        high = floats.store(high + alpha * part.exact + error, out_dtype).astype(np.float64)
        unbounded |= np.maximum(magnitude + error, part.peak * (1 + relative)) > largest(accumulator)
        unbounded |= np.isinf(high - low)
        added = np.maximum(finite_magnitude(low), finite_magnitude(high))
    return Interval(low, high, unbounded).width(job.get("relu", False))


def _subnormal_step(accumulator: DType) -> float:
    """Return the most that a product loses when it underflows, however small it is."""
    return float(float_info(accumulator).smallest_subnormal)


def _error(magnitude: Array, relative: Array, alpha: float, underflow: float) -> Array:
    return np.asarray(relative * magnitude + (1 + relative) * max(1, abs(alpha)) * underflow)
