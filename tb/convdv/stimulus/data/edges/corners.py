"""Values built field by field. They reach the shifts, carries and limits that values on a bell curve never do."""

import math

import numpy as np

from convdv.stimulus.data.scale_fit import Array
from convdv_golden import DType, FloatFormat, Job, decode

from .draws import STOCK, Shape, filled, mixed

_TERMS = 3  # of a sum, that are not zero


def corner_inputs(job: Job, rng: np.random.Generator) -> dict[str, Array]:
    """Return corner values for each input that may hold anything. Long sums of floats get few terms."""
    inputs = {}
    for name, spec in job.inputs.items():
        if name in job.operation.constrained:
            continue
        stock = (min(STOCK, math.prod(spec.shape)),)
        values = (corner_floats if spec.dtype.is_float else corner_integers)(spec.dtype, stock, rng)
        inputs[name] = filled(values, spec.shape, rng)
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


def corner_integers(dtype: DType, shape: Shape, rng: np.random.Generator) -> Array:
    """Return any values, the type's ends, and powers of two with their neighbours."""
    form = dtype.int_format
    powers = [sign << bit for bit in range(form.bits) for sign in (1, -1)]
    kinds = [rng.integers(form.low, form.high, shape, form.holder, endpoint=True)]
    for centres in ([form.low, form.high, 0], powers):
        values = [min(max(centre + step, form.low), form.high) for centre in centres for step in (-1, 0, 1)]
        kinds.append(rng.choice(np.array(values, form.holder), shape))
    return mixed(kinds, rng)


def float_format(dtype: DType) -> FloatFormat:
    assert isinstance(dtype.number_format, FloatFormat)
    return dtype.number_format


def corner_floats(dtype: DType, shape: Shape, rng: np.random.Generator) -> Array:
    info = float_format(dtype).info
    sign = rng.integers(2, size=shape) << info.nexp
    return decode((sign | _exponents(info.nexp, shape, rng)) << info.nmant | _fractions(info.nmant, shape, rng), dtype)


def _exponents(bits: int, shape: Shape, rng: np.random.Generator) -> Array:
    """Exponents lie anywhere, at the ends, near that of 1, and where a product leaves the range at either end."""
    top, near = (1 << bits) - 1, rng.integers(-2, 3, size=shape)
    kinds = [
        rng.integers(top + 1, size=shape),
        rng.choice([0, 0, 0, 1, 2, top - 1, top - 1, top], size=shape),
        top // 2 + near,
        top // 2 + near,
        top // 2 + rng.integers(-26, 27, size=shape) * bits // 8,
        rng.choice([top // 4 - bits, top // 4, 3 * top // 4], size=shape) + near,
    ]
    return np.clip(mixed(kinds, rng), 0, top)


def _fractions(bits: int, shape: Shape, rng: np.random.Generator) -> Array:
    """Few set bits make ties and lone sticky bits; runs of ones make long carries."""
    noise, full = rng.integers(1 << bits, size=shape), (1 << bits) - 1
    one, other = (1 << rng.integers(bits + 1, size=shape) for _ in range(2))
    kinds = [noise, noise, noise & -one, noise & (one - 1), 0 * noise, one, one | other, one - other, full ^ one]
    return mixed(kinds, rng) & full
