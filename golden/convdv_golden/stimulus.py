"""Random inputs, in styles that aim at the places where arithmetic goes wrong."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .arrays import checked_inputs
from .blocks import BLOCK_ELEMENTS, blockwise, chunks
from .errors import JobError, did_you_mean, located
from .formats import Array, DType, as_input, float_info, largest
from .job import Job
from .layouts import TensorSpec
from .options import own_inputs, random_own_input
from .requant_stimulus import requant_inputs


class _Draw(NamedTuple):
    """One input to be generated."""

    job: Job
    spec: TensorSpec
    rng: np.random.Generator
    leads: bool  # true for exactly one of a job's operands

    def normal(self, scale: float = 1, finish: Callable[[Array], Array] = np.asarray) -> Array:
        return _drawn(lambda n: finish(self.rng.standard_normal(n, np.float32) * np.float32(scale)), self.spec.shape)

    def signed(self, *magnitudes: float, finish: Callable[[Array], Array] = np.asarray) -> Array:
        choices = np.array([*magnitudes, *(-m for m in magnitudes)], np.float32)
        return _pick(self.rng, finish(choices), self.spec.shape)

    def chance(self, rate: float) -> Array:
        return _drawn(lambda n: self.rng.random(n, np.float32) < rate, self.spec.shape)

    @property
    def step(self) -> float:
        """The distance from 1 to the next value."""
        return float(float_info(self.spec.dtype).eps)


def _normal(draw: _Draw) -> Array:
    return draw.normal()


def _extreme(draw: _Draw) -> Array:
    """Results on both sides of the result type's limit, and a few operands at their own."""
    job, limit, terms = draw.job, largest(draw.spec.dtype), draw.job.sum_length
    scale = limit
    if job.operation.multiplies:
        reach = largest(job.out_dtype) / max(abs(job.alpha), 1)
        scale = min(limit, 1.25 * math.sqrt(reach / math.sqrt(terms)))
    values = draw.signed(scale)
    values *= _drawn(lambda n: 1 - draw.rng.random(n, np.float32) / 2, values.shape)
    return _where(draw.chance(0.05 / terms), draw.signed(limit), values)


def _ties(draw: _Draw) -> Array:
    """Few distinct values, whose sums often end exactly half a last place from a result."""
    if not draw.job.operation.multiplies:
        return draw.signed(1, 1 + draw.step, 1 + 2 * draw.step)
    # Two small operands multiply to half a last place of 1, in the result or in the float32 sum.
    places = [float_info(dtype).nmant + 1 for dtype in (draw.job.out_dtype, DType.FLOAT32)]
    smallest = float(float_info(draw.spec.dtype).smallest_subnormal)
    small = [max(smallest, 2.0 ** -((place + draw.leads) // 2)) for place in places]
    return draw.signed(1, 1, *small, 3 * small[0] if draw.leads else small[0])


def _cancel(draw: _Draw) -> Array:
    """Nearly equal terms of both signs, among small ones that survive only in the right order."""
    return _where(draw.chance(0.25), draw.normal(2**-8), draw.signed(4, 4, 4 + 4 * draw.step))


def _subnormal(draw: _Draw) -> Array:
    """One operand near the bottom of its own or the result's range; the other keeps the sums there."""
    own, result = (float(float_info(dtype).smallest_normal) for dtype in (draw.spec.dtype, draw.job.out_dtype))
    return draw.normal(max(own, result if draw.leads else draw.job.sum_length**-0.5))


def _special(draw: _Draw) -> Array:
    """Signed zeros, and so few infinities and NaNs that most sums meet none."""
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
_MOST_CHOICES = 1 << 16
DATA_STYLES = tuple(_STYLES)


@np.errstate(all="ignore")
def random_inputs(job: Job, rng: np.random.Generator, style: str = "normal") -> dict[str, Array]:
    """An array for each of `job.inputs`, exact in its type, in one of the `DATA_STYLES`."""
    if style not in _STYLES:
        raise JobError(f"style: must be one of {', '.join(_STYLES)}, not {style!r}{did_you_mean(style, _STYLES)}")
    if job.own:
        own = {name: random_own_input(job, job.inputs[name], it, rng) for name, it in own_inputs(job).items()}
        with located(f"the random inputs of {job.own.device}"):
            return checked_inputs(job, random_inputs(job.plain, rng, style) | own)
    inputs: dict[str, Array] = {}
    operands = [spec.name for spec in job.operands]
    leader = operands[rng.integers(len(operands))]
    for name, spec in job.inputs.items():
        if name not in operands and (job.is_conv or job.is_pool) and job.requant:
            return inputs | requant_inputs(job, inputs, rng)
        draw = _Draw(job, spec, rng, name == leader)
        if name in job.operation.constrained:
            inputs[name] = job.operation.random_input(job, spec, rng)
        elif name in ("bias", "prior"):
            inputs[name] = _addend(draw, style, [inputs[operand] for operand in operands])
        elif spec.dtype.is_float:
            values = _STYLES[style].floats(draw)
            inputs[name] = blockwise(partial(as_input, dtype=spec.dtype), values, out=values)
        else:
            inputs[name] = _pick(rng, _integer_choices(spec.dtype, _STYLES[style], rng), spec.shape)
    return inputs


def _integer_choices(dtype: DType, style: _Style, rng: np.random.Generator) -> Array:
    low, high = int(dtype.number_format.low), int(dtype.number_format.high)
    favoured = np.array([min(max(value, low), high) for value in style.integers(low, high)], dtype.holder)
    if not style.full_range:
        return favoured
    if high - low < _MOST_CHOICES:
        every = np.arange(low, high + 1).astype(dtype.holder)
    else:
        every = rng.integers(low, high, _MOST_CHOICES, dtype.holder, endpoint=True)
    return np.concatenate([every, np.tile(favoured, max(1, len(every) // 8))])


def _drawn(draw: Callable[[int], Array], shape: tuple[int, ...]) -> Array:
    """An array of what `draw` gives for a block of elements at a time."""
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
    index = np.uint16 if len(choices) <= _MOST_CHOICES else np.uint32
    # Two draws share a random word. Unless the choices are a power of two, some draws are rejected, so a block could
    # end inside a word and change all that follows.
    if len(choices).bit_count() == 1:
        return _drawn(lambda n: choices.take(rng.integers(len(choices), size=n, dtype=index)), shape)
    return blockwise(choices.take, rng.integers(len(choices), size=shape, dtype=index))


def _where(chosen: Array, these: Array, others: Array) -> Array:
    """Overwrites `others`."""
    return blockwise(np.where, chosen, these, others, out=others)


def _typical(values: Array) -> float:
    """The mean finite magnitude of a sample."""
    sample = np.abs(values.ravel()[:4096], dtype=np.float64)
    return float(sample.sum(where=np.isfinite(sample))) / len(sample)


def _addend(draw: _Draw, style: str, operands: list[Array]) -> Array:
    """A bias or prior about as large as the scaled sums, so that neither hides the other."""
    job, spec, rng, _ = draw
    scale = abs(job.alpha) * math.sqrt(job.sum_length) * math.prod(map(_typical, operands)) or 1
    if spec.name == "prior":
        scale /= abs(job.beta)
    scale = min(scale, largest(job.out_dtype) / 2)
    if not spec.dtype.is_operand and style == "extreme":  # as wide as the sums, so it can make them wrap
        form = spec.dtype.number_format
        return _pick(rng, np.array([form.low, form.high, max(-1, form.low), 0], form.holder), spec.shape)
    if not spec.dtype.is_float:
        scale = max(scale, 2)
    exact, limit = partial(as_input, dtype=spec.dtype), largest(spec.dtype)
    if style == "ties":  # a few bits, so that ties in the sums stay ties
        unit = np.float32(2.0 ** math.floor(math.log2(scale)))
        return draw.signed(0, 0.5, 1, 1.5, finish=lambda choices: exact(choices * unit))
    values = draw.normal(scale, finish=lambda block: exact(np.clip(block, -limit, limit)))
    if style == "special":
        values = _where(draw.chance(0.1), draw.signed(0.0, 0.0, np.inf, np.nan, finish=exact), values)
    return values
