"""Integer averages whose window sums are steered onto edges."""

import math

import numpy as np

from convdv.stimulus.data.freedom import Freedom
from convdv.stimulus.data.scale_fit import Array, channel_factors
from convdv_golden import Job

from .draws import STOCK, filled
from .factors import with_factors
from .operands import Operand
from .steering import steered
from .targets import Levels, Scaling, edge_sums, first_rounding
from .windows import channels_of, separate_windows

_DIGITS = 2


def average_data(job: Job, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    """Return the job with new scales, and its inputs."""
    x, levels = Operand.of(job.plain.operands[0], job.x_zero), Levels.of(job.plain)
    windows = separate_windows(job.plain, rng)
    assert windows  # every window of a pooling holds an input
    # With this, windows at the type's ends pass the clamps.
    gain = levels.span / (x.high - x.low) * 2 ** rng.uniform(0.3, 1.5)
    inputs: dict[str, Array] = {}
    if job.plain.x_scale:
        job = _with_two_scales(job, gain, windows.divisor, rng, freedom)
    elif job.requant:
        job, inputs = with_factors(job, gain / windows.terms, rng, freedom)

    plain = job.plain
    factors = channel_factors(plain, inputs) / (1 if job.requant else windows.divisor)
    if plain.x_scale and plain.out_scale:
        factors = factors * plain.x_scale / plain.out_scale / windows.divisor
    inputs["x"] = _between_clamps(x, levels, np.sort(factors)[len(factors) // 2] * windows.terms, rng)

    channels = channels_of(plain, windows.outputs[..., 0])
    scaling = Scaling(levels, factors[channels], first_rounding=first_rounding(plain, inputs)[channels])
    values = inputs["x"].take(windows.source) - float(x.zero)
    sums = values.sum(axis=-1)
    least, most = (np.full(sums.shape, float(end * windows.terms)) for end in (x.low, x.high))
    change = (edge_sums(scaling, sums, least, most, rng) - sums).astype(np.float64)
    inputs["x"].put(windows.source, x.codes(steered(values, np.ones(1), change, x.low, x.high, _DIGITS)))
    return job, inputs


def _with_two_scales(job: Job, gain: float, divisor: int, rng: np.random.Generator, freedom: Freedom) -> Job:
    """Choose a ratio that puts sums on ties. Unless `x_scale` is a power of two, the roundings on the way decide."""
    step = min(0.5, 2.0 ** round(math.log2(gain / divisor)))
    ratio = step * divisor if divisor % 2 or rng.random() < 0.5 else 2.0 ** round(math.log2(step * divisor))
    wanted = divisor * 2.0 ** int(rng.integers(-12, 4)) * rng.choice([1, rng.uniform(1, 2)])
    x_scale = freedom.scales(job, "x_").near(wanted, rng)["scale"]
    out_scale = freedom.scales(job, "out_").near(x_scale / ratio, rng)["scale"]
    x_scale = freedom.scales(job, "x_").near(out_scale * ratio, rng)["scale"]  # where only this one is free
    return freedom.changed(job, {"x_scale": x_scale, "out_scale": out_scale})


def _between_clamps(x: Operand, levels: Levels, gain: float, rng: np.random.Generator) -> Array:
    """Return elements of which no window saturates, where a window's level is `gain` times its mean."""
    ends = np.array([levels.low, levels.high]) / gain if gain else np.array([x.low, x.high])
    low, high = np.clip(np.sort(ends), x.low, x.high)
    offsets = np.rint(low + (high - low) * rng.random(min(STOCK, math.prod(x.spec.shape))))
    return filled(x.codes(offsets), x.spec.shape, rng)
