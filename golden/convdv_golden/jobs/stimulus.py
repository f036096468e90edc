"""Random inputs, in styles that aim at the places where arithmetic goes wrong.

A job file with a `seed` gets its inputs from here, so the order of the draws is a part of the behaviour.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from convdv_golden.errors import JobError, did_you_mean, located
from convdv_golden.numbers.blocks import BLOCK_ELEMENTS, blockwise, chunks
from convdv_golden.numbers.formats import Array, DType, as_input, float_info, largest
from convdv_golden.tensors.layouts import TensorSpec

from .additions import Tensor
from .inputs import checked_inputs, own_inputs
from .job import Job

SAMPLE_LENGTH = 4096
"""The elements from which an array's typical value is judged."""

_MOST_CHOICES = 1 << 16  # as many values that a uint16 can index
_VALUES_PER_REPEAT = 8  # beside a type's whole range, the favoured values come once for each so many others
_ENDS_RATE = 0.2  # the share of the elements of a device's own integer array


class _Draw(NamedTuple):
    """Draws values in the shape of one input."""

    job: Job
    spec: TensorSpec
    rng: np.random.Generator
    leads: bool  # true for exactly one of a job's operands

    def normal(self, scale: float = 1, finish: Callable[[Array], Array] = np.asarray) -> Array:
        """Draw from a normal distribution, and pass each block through `finish`."""
        return _in_blocks(
            lambda count: finish(self.rng.standard_normal(count, np.float32) * np.float32(scale)), self.spec.shape
        )

    def signed(self, *magnitudes: float, finish: Callable[[Array], Array] = np.asarray) -> Array:
        """Draw from these magnitudes with either sign, after passing them through `finish`."""
        choices = np.array([*magnitudes, *(-magnitude for magnitude in magnitudes)], np.float32)
        return _pick(self.rng, finish(choices), self.spec.shape)

    def chance(self, rate: float) -> Array:
        """Draw booleans that are true at this rate."""
        return _in_blocks(lambda count: self.rng.random(count, np.float32) < rate, self.spec.shape)

    @property
    def step(self) -> float:
        """The distance from 1 to the next value of the input's type."""
        return float(float_info(self.spec.dtype).eps)

    @property
    def alpha(self) -> float:
        """The magnitude of the job's scale."""
        return abs(self.job.get("alpha", 1.0))

    @property
    def out_dtype(self) -> DType:
        return self.job.get("out_dtype", self.job.dtype)


def _normal(draw: _Draw) -> Array:
    return draw.normal()


def _extreme(draw: _Draw) -> Array:
    """Aim at results on both sides of the result type's limit, with a few operands at their own."""
    limit = largest(draw.spec.dtype)
    terms = draw.job.sum_length
    scale = limit
    if draw.job.operation.multiplies:
        largest_sum = largest(draw.out_dtype) / max(draw.alpha, 1)
        scale = min(limit, 1.25 * math.sqrt(largest_sum / math.sqrt(terms)))
    values = draw.signed(scale)
    values *= _in_blocks(lambda count: 1 - draw.rng.random(count, np.float32) / 2, values.shape)
    return _where(draw.chance(0.05 / terms), draw.signed(limit), values)


def _ties(draw: _Draw) -> Array:
    """Draw few distinct values, whose sums often end exactly half a last place from a result."""
    if not draw.job.operation.multiplies:
        return draw.signed(1, 1 + draw.step, 1 + 2 * draw.step)

    def factor_of_half_place(dtype: DType) -> float:
        """Return this operand's half of a product that is half a last place of 1 in `dtype`."""
        digits = float_info(dtype).nmant + 1
        places = (digits + 1) // 2 if draw.leads else digits // 2
        return max(float(float_info(draw.spec.dtype).smallest_subnormal), float(2.0**-places))

    in_result = factor_of_half_place(draw.out_dtype)
    in_sum = factor_of_half_place(DType.FLOAT32)
    return draw.signed(1, 1, in_result, in_sum, 3 * in_result if draw.leads else in_result)


def _cancel(draw: _Draw) -> Array:
    """Draw nearly equal terms of both signs, among small ones that survive only in the right order."""
    return _where(draw.chance(0.25), draw.normal(2**-8), draw.signed(4, 4, 4 + 4 * draw.step))


def _subnormal(draw: _Draw) -> Array:
    """Put one operand near the bottom of its own or the result's range. The other keeps the sums there."""
    own_bottom = float(float_info(draw.spec.dtype).smallest_normal)
    result_bottom = float(float_info(draw.out_dtype).smallest_normal)
    return draw.normal(max(own_bottom, result_bottom if draw.leads else draw.job.sum_length**-0.5))


def _special(draw: _Draw) -> Array:
    """Draw signed zeros, and so few infinities and NaNs that most sums meet none."""
    values = _where(draw.chance(0.2), draw.signed(0.0), draw.normal())
    rate = 0.2 / (len(draw.job.operands) * draw.job.sum_length)
    return _where(draw.chance(rate), draw.signed(np.inf, np.inf, np.nan), values)


class _Style(NamedTuple):
    floats: Callable[[_Draw], Array]
    integers: Callable[[int, int], Sequence[int]]  # the values to favour, from the type's lowest and highest
    full_range: bool = False  # every other value comes too


_STYLES = {
    "normal": _Style(_normal, lambda low, high: (), full_range=True),
    "extreme": _Style(_extreme, lambda low, high: (low, low, high, high, -1, 0)),
    "ties": _Style(_ties, lambda low, high: (-2, -1, 0, 1, 2, 3)),
    "cancel": _Style(_cancel, lambda low, high: (low + 1, low + 2, high - 1, high)),
    "subnormal": _Style(_subnormal, lambda low, high: (-1, 0, 1)),
    "special": _Style(_special, lambda low, high: (low, 0, 0, high), full_range=True),
}
DATA_STYLES = tuple(_STYLES)


@np.errstate(all="ignore")
def random_inputs(job: Job, rng: np.random.Generator, style: str = "normal") -> dict[str, Array]:
    """Draw a job's inputs. A bias or prior is about as large as the sums.

    Args:
        job: The job.
        rng: The source of all randomness.
        style: One of `DATA_STYLES`.

    Returns:
        An array for each of `job.inputs`, exact in its type.
    """
    if style not in _STYLES:
        raise JobError(f"style: must be one of {', '.join(_STYLES)}, not {style!r}{did_you_mean(style, _STYLES)}")
    if not job.own:
        return _plain_inputs(job, rng, style)
    own = {name: _own_input(job, job.inputs[name], tensor, rng) for name, tensor in own_inputs(job).items()}
    with located(f"the random inputs of {job.own.device}"):
        return checked_inputs(job, _plain_inputs(job.plain, rng, style) | own)


def _plain_inputs(job: Job, rng: np.random.Generator, style: str) -> dict[str, Array]:
    operands = job.operands
    leader = operands[rng.integers(len(operands))]
    inputs: dict[str, Array] = {}
    for spec in operands:
        inputs[spec.name] = _input(_Draw(job, spec, rng, leads=spec is leader), style, inputs)
    others = [spec for name, spec in job.inputs.items() if name not in inputs]
    if others and (parameters := job.operation.random_parameters(job, inputs, rng)) is not None:
        return {**inputs, **parameters}
    return inputs | {spec.name: _input(_Draw(job, spec, rng, leads=False), style, inputs) for spec in others}


def _input(draw: _Draw, style: str, operands: dict[str, Array]) -> Array:
    job, spec, rng, _ = draw
    if spec.name in job.operation.constrained:
        return job.operation.random_input(job, spec, rng)
    if spec.name in ("bias", "prior"):
        return _addend(draw, style, list(operands.values()))
    if spec.dtype.is_float:
        values = _STYLES[style].floats(draw)
        return blockwise(partial(as_input, dtype=spec.dtype), values, out=values)
    return _pick(rng, _integer_choices(spec.dtype, _STYLES[style], rng), spec.shape)


def _own_input(job: Job, spec: TensorSpec, tensor: Tensor, rng: np.random.Generator) -> Array:
    """Draw a device's own array as it says, or else normal floats, or any integers and often the type's ends."""
    if tensor.random:
        return np.asarray(tensor.random(job, rng))
    if spec.dtype.is_float:
        return as_input(rng.standard_normal(spec.shape, np.float32), spec.dtype)
    low = spec.dtype.int_format.low
    high = spec.dtype.int_format.high
    values = rng.integers(low, high, spec.shape, spec.dtype.holder, endpoint=True)
    is_end = rng.random(spec.shape) < _ENDS_RATE
    ends = rng.choice(np.array([low, 0, high], values.dtype), spec.shape)
    return np.where(is_end, ends, values)


def _integer_choices(dtype: DType, style: _Style, rng: np.random.Generator) -> Array:
    low = dtype.int_format.low
    high = dtype.int_format.high
    if high - low < _MOST_CHOICES or not style.full_range:
        return _fixed_choices(dtype, style)
    return _with_favoured(rng.integers(low, high, _MOST_CHOICES, dtype.holder, endpoint=True), dtype, style)


@lru_cache(maxsize=64)
def _fixed_choices(dtype: DType, style: _Style) -> Array:
    every = range(dtype.int_format.low, dtype.int_format.high + 1) if style.full_range else ()
    return _with_favoured(np.array(every, dtype.holder), dtype, style)


def _with_favoured(every: Array, dtype: DType, style: _Style) -> Array:
    low = dtype.int_format.low
    high = dtype.int_format.high
    favoured = np.array([min(max(value, low), high) for value in style.integers(low, high)], dtype.holder)
    return np.concatenate([every, np.tile(favoured, max(1, len(every) // _VALUES_PER_REPEAT))])


def _addend(draw: _Draw, style: str, operands: list[Array]) -> Array:
    """Draw a bias or prior about as large as the scaled sums, so that neither hides the other."""
    job, spec, rng, _ = draw
    if style == "extreme" and not spec.dtype.is_narrow:  # as wide as the sums, so it can make them wrap
        wide = spec.dtype.int_format
        return _pick(rng, np.array([wide.low, wide.high, max(-1, wide.low), 0], wide.holder), spec.shape)
    scale = draw.alpha * math.sqrt(job.sum_length) * math.prod(map(_typical_magnitude, operands)) or 1
    if spec.name == "prior":
        scale /= abs(job.get("beta", 1.0))
    scale = min(scale, largest(draw.out_dtype) / 2)
    if not spec.dtype.is_float:
        scale = max(scale, 2)
    exact = partial(as_input, dtype=spec.dtype)
    if style == "ties":  # a few bits, so that ties in the sums stay ties
        unit = np.float32(2.0 ** math.floor(math.log2(scale)))
        return draw.signed(0, 0.5, 1, 1.5, finish=lambda choices: exact(choices * unit))
    limit = largest(spec.dtype)
    values = draw.normal(scale, finish=lambda block: exact(np.clip(block, -limit, limit)))
    if style == "special":
        values = _where(draw.chance(0.1), draw.signed(0.0, 0.0, np.inf, np.nan, finish=exact), values)
    return values


def _typical_magnitude(values: Array) -> float:
    """Return the mean finite magnitude of a sample."""
    sample = np.abs(values.ravel()[:SAMPLE_LENGTH], dtype=np.float64)
    return float(sample.sum(where=np.isfinite(sample))) / len(sample)


def _in_blocks(draw: Callable[[int], Array], shape: tuple[int, ...]) -> Array:
    """Fill an array with what `draw` returns for a block of so many elements at a time."""
    size = math.prod(shape)
    first = draw(min(size, BLOCK_ELEMENTS))
    if len(first) == size:
        return first.reshape(shape)
    values = np.empty(size, first.dtype)
    values[: len(first)] = first
    for block in chunks(range(len(first), size), BLOCK_ELEMENTS):
        values[block] = draw(block.stop - block.start)
    return values.reshape(shape)


def _pick(rng: np.random.Generator, choices: Array, shape: tuple[int, ...]) -> Array:
    """Draw an array of this shape from the choices, each as likely as the next."""
    index_type = np.uint16 if len(choices) <= _MOST_CHOICES else np.uint32
    # Two draws share a random word. Unless the choices are a power of two, some draws are rejected, so a block could
    # end inside a word and change all that follows.
    if len(choices).bit_count() == 1:
        return _in_blocks(lambda count: choices.take(rng.integers(len(choices), size=count, dtype=index_type)), shape)
    return blockwise(choices.take, rng.integers(len(choices), size=shape, dtype=index_type))


def _where(chosen: Array, these: Array, others: Array) -> Array:
    """Return what `np.where` does, in the memory of `others`."""
    return blockwise(np.where, chosen, these, others, out=others)
