"""How far a float convolution can be off when its terms are added in another order, and where it cannot be."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from convdv_golden.numbers.blocks import along_channels
from convdv_golden.numbers.bounds import Interval, adds_exactly, common_unit, finite_magnitude, relative_error
from convdv_golden.numbers.floats import Floats
from convdv_golden.numbers.formats import Array, Arrays, DType, largest
from convdv_golden.ops.float_sums import (
    PartSums,
    addends,
    bound_with,
    stored_interval,
    unit_of_terms,
    with_magnitudes,
    with_marks,
)

from .job import ConvJob
from .pieces import in_pieces
from .sums import conv_sums

_PIECE_ELEMENTS = 1 << 17


def error_bound(job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
    """Return the bound of each output."""
    return in_pieces(partial(_bound_of_piece, job, accumulator), job, inputs, _PIECE_ELEMENTS)


def float_bound(job: ConvJob, inputs: Arrays, floats: Floats, accumulator: DType) -> Array:
    """Return the bound of each output, for a device that also flushes or truncates."""
    parts = _part_sums(job, inputs, _epilogue_parts(job))
    return bound_with(floats, job, inputs, parts, _term_counts(job, inputs), accumulator)


def exact_sums(job: ConvJob, inputs: Arrays, accumulator: DType) -> Array:
    """Return the outputs that no order can round, before the epilogue's scales or after them."""
    unit = unit_of_terms(job, inputs, accumulator)
    if unit is None:
        return np.zeros(job.result.shape, bool)
    magnitude = conv_sums(job, with_magnitudes(job, inputs), job.split_axis, wide=True)
    exact = adds_exactly(magnitude, unit, accumulator)
    total = abs(job.alpha) * magnitude
    total_unit = common_unit(job.alpha) * unit
    if job.beta:
        total += abs(job.beta) * finite_magnitude(inputs["prior"]).astype(np.float64)
        total_unit = min(total_unit, common_unit(job.beta) * common_unit(inputs["prior"]))
    if job.bias:
        total += along_channels(finite_magnitude(inputs["bias"]), total.ndim)
        total_unit = min(total_unit, common_unit(inputs["bias"]))
    if len(_epilogue_parts(job)) > 1:
        total *= 2  # rounding a stored part moves it by no more than that part's own size
        exact &= total <= largest(job.out_dtype)
    return exact & adds_exactly(total, total_unit, accumulator)


def _bound_of_piece(job: ConvJob, accumulator: DType, piece: ConvJob, inputs: Arrays) -> Array:
    """Follow the interval of a piece of the job through each epilogue."""
    relative = relative_error(_term_counts(piece, inputs), accumulator)
    low, added = addends(inputs, job.beta, piece.result.shape)
    high = low
    unbounded = np.zeros(piece.result.shape, bool)
    for part in _part_sums(piece, inputs, _epilogue_parts(job)):
        scaled = job.alpha * part.exact
        magnitude = abs(job.alpha) * part.magnitude + added
        low, high, overflows = stored_interval(job, low + scaled, high + scaled, magnitude, relative, accumulator)
        unbounded |= overflows | (part.peak * (1 + relative) > largest(accumulator))
        unbounded |= np.isinf(high - low)
        added = np.maximum(finite_magnitude(low), finite_magnitude(high))
    return Interval(low, high, unbounded).width(job.relu)


def _epilogue_parts(job: ConvJob) -> Sequence[range]:
    """Return the parts that each go through an epilogue: one in all, unless split-K is serial."""
    return job.parts if job.split_k_mode == "serial" else [job.split_axis]


def _part_sums(job: ConvJob, inputs: Arrays, parts: Sequence[range]) -> Iterator[PartSums]:
    magnitudes = with_magnitudes(job, inputs)
    for part in parts:
        exact = conv_sums(job, inputs, part, wide=True)
        magnitude = conv_sums(job, magnitudes, part, wide=True)
        yield PartSums(exact, magnitude, peak=magnitude)


def _term_counts(job: ConvJob, inputs: Arrays) -> Array:
    """Return, for each sum, an upper limit to the number of its terms that are not zero."""
    if all(inputs[spec.name].all() for spec in job.operands):
        return np.array(job.sum_length)
    return conv_sums(job, with_marks(job, inputs), job.split_axis, wide=True)
