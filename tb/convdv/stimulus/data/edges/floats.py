"""Float sums on the result type's rounding ties and at its limit, or of corner values."""

import math
from collections.abc import Sequence

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType, Job, Op, convert, random_inputs

from .corners import corner_floats, corner_inputs, float_format
from .draws import STOCK, Shape, best, filled, mixed, signs, some
from .windows import Windows, channels_of, separate_windows, source_and_filter

_CORNERS_SHARE = 0.45  # of the jobs
_SUM_FRACTION_BITS = 23
_HEADROOM = 3  # a steered element is about 2^3, so that ordinary elements under its weight give smaller results
_TRIES = 8


def float_inputs(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Return the inputs of a convolution, an add, an average or a backward pooling."""
    if job.is_add:
        count = min(STOCK // _TRIES, math.prod(job.result.shape))
        chosen = filled(np.arange(count), job.result.shape, rng)
        pairs = rng.permuted(np.array(float_pairs(job.dtype, (1, 1), count, rng)), axis=0)
        return {"a": pairs[0].take(chosen), "b": pairs[1].take(chosen)}
    if rng.random() < _CORNERS_SHARE or not (windows := separate_windows(job, rng)):
        return corner_inputs(job, rng)
    inputs = random_inputs(job, rng) if job.pool == "max" else _ordinary(job, rng)
    (_steer_conv if job.is_conv else _steer_pool)(job, inputs, windows, rng)
    return inputs


def float_pairs(dtype: DType, weights: Sequence[float], count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return pairs whose weighted sum is on an edge of the type or as near as it comes, among corner values."""
    exponents = np.broadcast_to(_exponents(dtype, (count,), rng), (_TRIES, count))
    targets = _edges(dtype, dtype, exponents, rng)
    terms = _spelt(targets, np.array(weights, np.float64), dtype)
    errors = np.abs((terms * np.array(weights)).sum(axis=-1) - targets)
    is_corner = rng.random(count) < _CORNERS_SHARE
    first, second = (
        np.where(is_corner, corner_floats(dtype, (count,), rng), best(terms[..., side], errors)) for side in range(2)
    )
    return first, second


def _ordinary(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Return normal values, with weights that keep the sums near 1."""
    inputs = {}
    for name, spec in job.inputs.items():
        is_filter = job.is_conv and name == source_and_filter(job)[1].name
        scale = max(job.sum_length**-0.5, 2.0**-6) if is_filter else 1
        stock = convert(rng.normal(0, scale, min(STOCK, math.prod(spec.shape))), spec.dtype)
        inputs[name] = filled(stock, spec.shape, rng)
    return inputs


def _steer_conv(job: Job, inputs: dict[str, Array], windows: Windows, rng: np.random.Generator) -> None:
    """Give each steered filter a few terms of its own, with falling powers of two for weights, and zeros elsewhere."""
    source, weights = source_and_filter(job)
    precision, info = float_format(source.dtype).info.nmant + 1, float_format(weights.dtype).info
    owned = min(windows.terms, 2 + _SUM_FRACTION_BITS // precision)
    windows = windows.with_filters(windows.terms // owned)
    slots = np.sort(some(windows.terms, windows.filters.shape[1] * owned, rng).reshape(-1, owned))
    alpha = job.alpha or 1

    exponents = _exponents(job.out_dtype, windows.filters.shape[:2], rng)
    powers = exponents[..., None] - math.frexp(alpha)[1] - _HEADROOM - precision * np.arange(owned)
    sizes = np.ldexp(1.0, np.clip(powers, info.minexp - info.nmant, info.maxexp - 1)) * signs(powers.shape, rng)
    inputs[weights.name].put(windows.filters, 0)
    inputs[weights.name].put(np.take_along_axis(windows.filters, slots[None], axis=2), sizes)

    targets = _edges(job.out_dtype, source.dtype, np.broadcast_to(exponents, windows.outputs.shape), rng)
    # An addend is a whole number of the result's last places, so that taking it off the target loses nothing.
    places = np.ldexp(1.0, exponents - float_format(job.out_dtype).info.nmant)
    if job.bias:
        channels = channels_of(job, windows.outputs[0])
        inputs["bias"][channels] = places * rng.integers(-2, 3, places.shape)
        targets = targets - inputs["bias"][channels]
    if job.beta:
        inputs["prior"].put(windows.outputs, convert(places * rng.integers(-2, 3, targets.shape), job.out_dtype))
        targets = targets - job.beta * inputs["prior"].take(windows.outputs).astype(np.float64)
    inputs[source.name].put(windows.source[..., slots], _spelt(targets / alpha, sizes, source.dtype))


def _steer_pool(job: Job, inputs: dict[str, Array], windows: Windows, rng: np.random.Generator) -> None:
    """Let a few elements of each window spell its sum, and make the others zero."""
    outputs, values = windows.outputs[..., 0], inputs[job.operands[0].name]
    divisor = windows.divisor if job.op is Op.POOL_FWD else math.prod(job.filter)
    if job.pool == "max":  # every window that holds the element sends its gradient there
        inputs["mask"][np.unravel_index(windows.source, values.shape)] = outputs[..., None] % math.prod(job.size)
        divisor = 1
    targets = _edges(job.dtype, job.dtype, _exponents(job.dtype, outputs.shape, rng), rng)
    slots = np.sort(some(windows.terms, 4, rng))
    values.put(windows.source, 0)
    values.put(windows.source[..., slots], _spelt(targets * divisor, np.ones(len(slots)), job.dtype))


def _exponents(dtype: DType, shape: Shape, rng: np.random.Generator) -> Array:
    """Return exponents of results: mostly middling ones, else the greatest, and those of subnormals."""
    info = float_format(dtype).info
    middling = np.minimum(rng.integers(-2, 9, shape), info.maxexp - 2)
    lowest = info.minexp - rng.integers(2, size=shape)
    return mixed([middling, np.full(shape, info.maxexp - 1), lowest], rng, [6, 2, 1])


def _edges(result: DType, operand: DType, exponents: Array, rng: np.random.Generator) -> Array:
    """Return float64 values of those exponents on a tie of the result's type, or one lone bit beside it."""
    form, shape = float_format(result), exponents.shape
    fraction_bits = form.info.nmant
    place = np.ldexp(1.0, np.maximum(exponents, form.info.minexp) - fraction_bits)
    first = np.where(exponents < form.info.minexp, 0, 1 << fraction_bits)
    last = np.minimum(first + (1 << fraction_bits) - 1, np.floor(form.high / place))
    # Above the last value of an exponent, rounding carries, and at the greatest exponent it overflows.
    wholes = mixed([first + np.floor(rng.random(shape) * (last + 1 - first)), last, first], rng, [4, 3, 1])
    # Beside a float32's tie, the bit must fit in the term that holds the half.
    depth = max(1, _SUM_FRACTION_BITS - fraction_bits if result is not DType.FLOAT32 else _fraction_bits(operand))
    bit = np.ldexp(1.0, -mixed([np.full(shape, depth), rng.integers(1, depth + 1, shape)], rng))
    halves = rng.choice([0.5, 0.5, 0.5, 0.5, 0.5, 0, 1], shape)
    return np.asarray(signs(shape, rng) * (wholes + halves + bit * rng.integers(-1, 2, shape)) * place)


def _fraction_bits(dtype: DType) -> int:
    return int(float_format(dtype).info.nmant)


def _spelt(targets: Array, weights: Array, dtype: DType) -> Array:
    """Return finite values, along a new last axis, whose weighted sum comes as near to each target as they can."""
    form, terms = float_format(dtype), []
    for weight in np.moveaxis(weights, -1, 0):
        terms.append(convert(np.clip(np.where(weight == 0, 0, targets / weight), form.low, form.high), dtype))
        targets = targets - terms[-1].astype(np.float64) * weight
    return np.stack(terms, axis=-1)
