"""Values built field by field. They reach the shifts, carries and limits that values on a bell curve never do."""

import math

import numpy as np

from convdv_golden import DType, FloatFormat, Job, decode

from .draws import Array, ArrayShape, Inputs, filled, mixed, stock_size

_TERMS = 3  # the terms of a sum, that are not zero
_ALIGNING_REACH = 26  # how far apart two exponents of a float32 may be while both terms show in their sum
_FLOAT32_EXPONENT_BITS = 8


def corner_inputs(job: Job, rng: np.random.Generator) -> Inputs:
    """Return corner values for each input that may hold anything. Long sums of floats get few terms."""
    inputs = {}
    for name, spec in job.inputs.items():
        if name in job.operation.constrained:
            continue
        draw = corner_floats if spec.dtype.is_float else _corner_integers
        stock = draw(spec.dtype, (stock_size(spec.shape),), rng)
        inputs[name] = filled(stock, spec.shape, rng)
    for spec in job.operands:
        if spec.dtype.is_float and spec.name in inputs and job.sum_length > _TERMS:
            inputs[spec.name] = _sparse(inputs[spec.name], job, rng)
    return inputs


def _sparse(values: Array, job: Job, rng: np.random.Generator) -> Array:
    """Keep so few values that one large term does not hide the others."""
    share = _TERMS / job.sum_length
    density = math.sqrt(share) if job.operation.multiplies else share
    # An infinity or a NaN spoils every sum that it is in, even beside a zero.
    rates = np.where(np.isfinite(values), np.float32(density), np.float32(share / 2))
    return np.where(rng.random(values.shape, np.float32) < rates, values, np.float32(0))


def _corner_integers(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return any values, the type's ends, and powers of two with their neighbours."""
    form = dtype.int_format
    powers = [sign << bit for bit in range(form.bits) for sign in (1, -1)]
    kinds = [rng.integers(form.low, form.high, shape, form.holder, endpoint=True)]
    for centres in ([form.low, form.high, 0], powers):
        values = [min(max(centre + step, form.low), form.high) for centre in centres for step in (-1, 0, 1)]
        kinds.append(rng.choice(np.array(values, form.holder), shape))
    return mixed(kinds, rng)


def float_format(dtype: DType) -> FloatFormat:
    """Return the format of a type that is known to be a float."""
    assert isinstance(dtype.number_format, FloatFormat)
    return dtype.number_format


def corner_floats(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return floats with any sign, and with exponents and fractions that are awkward for hardware."""
    info = float_format(dtype).info
    sign = rng.integers(2, size=shape)
    exponent = _exponents(info.nexp, shape, rng)
    fraction = _fractions(info.nmant, shape, rng)
    return decode(sign << (info.nexp + info.nmant) | exponent << info.nmant | fraction, dtype)


def corner_significands(dtype: DType, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return values from 1 to 2 with such fractions."""
    bits = float_format(dtype).info.nmant
    return np.asarray(1 + np.ldexp(_fractions(bits, shape, rng), -bits))


def _exponents(bits: int, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return exponents that lie anywhere, at the ends, near that of 1, and where a product leaves the range."""
    top = (1 << bits) - 1
    near = rng.integers(-2, 3, size=shape)
    kinds = [
        rng.integers(top + 1, size=shape),
        rng.choice([0, 1, 1, 2, top - 2, top - 1, top - 1, top], size=shape),
        np.zeros_like(near),  # a subnormal is normalised by one of as many shifts as it has bits
        top // 2 + near,
        top // 2 + near,
        top // 2 + rng.integers(-_ALIGNING_REACH, _ALIGNING_REACH + 1, size=shape) * bits // _FLOAT32_EXPONENT_BITS,
        rng.choice([top // 4 - bits, top // 4, 3 * top // 4], size=shape) + near,
    ]
    return np.clip(mixed(kinds, rng), 0, top)


def _fractions(bits: int, shape: ArrayShape, rng: np.random.Generator) -> Array:
    """Return fractions with few set bits, which make ties and lone sticky bits, or with runs of ones, which carry."""
    all_ones = (1 << bits) - 1
    noise = rng.integers(1 << bits, size=shape)
    one_bit = 1 << rng.integers(bits + 1, size=shape)
    other_bit = 1 << rng.integers(bits + 1, size=shape)
    kinds = [
        noise,
        noise,
        noise & -one_bit,  # high bits alone
        noise & (one_bit - 1),  # low bits alone
        np.zeros_like(noise),
        one_bit,
        one_bit | other_bit,
        one_bit - other_bit,  # a run of ones
        all_ones ^ one_bit,
    ]
    return mixed(kinds, rng) & all_ones
