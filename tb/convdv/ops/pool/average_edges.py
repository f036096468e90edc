"""Averages, and the sums of backward pooling, that are steered onto edges."""

import math

import numpy as np

from convdv.ops.shared.counterparts import finite, kindred_floats
from convdv.ops.shared.exponents import result_exponents, sum_exponents
from convdv.ops.shared.factors import with_factors
from convdv.ops.shared.floats import float_aim, float_edges, ordinary_floats, terms_for
from convdv.ops.shared.operands import Operand
from convdv.ops.shared.scales import Scales, channel_factors
from convdv.ops.shared.steering import steered
from convdv.ops.shared.targets import Levels, Scaling, edge_sums, first_rounding
from convdv.ops.shared.windows import Windows, channels_of, separate_windows
from convdv.stimulus.corner_values import corner_inputs
from convdv.stimulus.draws import Array, Inputs, filled, some_indices, stock_size
from convdv.stimulus.free_keys import FreeKeys
from convdv_golden import Op, PoolJob, random_inputs

from .data import sweep_of

_SETTLING_TERMS = 2  # the terms of an integer window, which take what is left after the others have shared the change
_SPELLING_TERMS = 4  # the terms of a float window
_GAIN_OCTAVES = (0.3, 1.5)  # above the gain that just fills the results' range
_X_SCALE_EXPONENTS = (-12, 4)
_EXACT_RATIO_SHARE = 0.5  # the share of the jobs with two scales and an even divisor; the others have a power of two


def integer_edge_data(job: PoolJob, free: FreeKeys, rng: np.random.Generator) -> tuple[PoolJob, Inputs]:
    """Return an average of integers with new scales, and its inputs."""
    x = Operand.of(job.plain.operands[0], job.x_zero)
    levels = Levels.of(job.out_dtype, job.requant or job.rounding, job.clamp, job.out_zero)
    windows = separate_windows(sweep_of(job.plain), rng)
    assert windows  # every window of a pooling holds an input
    # With this, windows at the type's ends pass the clamps.
    gain = levels.span / (x.high - x.low) * 2 ** rng.uniform(*_GAIN_OCTAVES)
    inputs: Inputs = {}
    if job.x_scale:
        job = _with_two_scales(job, gain, windows.divisor, free, rng)
    elif job.requant:
        job, inputs = with_factors(job, levels, gain if job.divide else gain / windows.terms, free, rng)

    plain = job.plain
    factors = channel_factors(plain, inputs) / (windows.divisor if job.rounding or job.divide else 1)
    if job.x_scale and job.out_scale:
        factors = factors * job.x_scale / job.out_scale / windows.divisor
    median_factor = np.sort(factors)[len(factors) // 2]
    inputs["x"] = _between_clamps(x, levels, median_factor * windows.terms, rng)

    channels = channels_of(plain, windows.outputs[..., 0])
    scaling = Scaling(levels, factors[channels], first_rounding=first_rounding(plain, inputs)[channels])
    values = inputs["x"].take(windows.source) - float(x.zero)
    sums = values.sum(axis=-1)
    least = np.full(sums.shape, float(x.low * windows.terms))
    most = np.full(sums.shape, float(x.high * windows.terms))
    change = (edge_sums(scaling, sums, least, most, rng) - sums).astype(np.float64)
    inputs["x"].put(windows.source, x.codes(steered(values, np.ones(1), change, x.low, x.high, _SETTLING_TERMS)))
    return job, inputs


def _with_two_scales(job: PoolJob, gain: float, divisor: int, free: FreeKeys, rng: np.random.Generator) -> PoolJob:
    """Choose a ratio that puts sums on ties. Unless `x_scale` is a power of two, the roundings on the way decide."""

    def scale_near(prefix: str, wanted: float) -> float:
        return float(Scales.of(job, free, prefix).near(wanted, rng)["scale"])

    ratio = divisor * min(0.5, 2.0 ** round(math.log2(gain / divisor)))
    if divisor % 2 == 0 and rng.random() >= _EXACT_RATIO_SHARE:
        ratio = 2.0 ** round(math.log2(ratio))
    power = 2.0 ** int(rng.integers(*_X_SCALE_EXPONENTS))
    x_scale = scale_near("x_", divisor * power * rng.choice([1, rng.uniform(1, 2)]))
    out_scale = scale_near("out_", x_scale / ratio)
    x_scale = scale_near("x_", out_scale * ratio)  # where only this one is free
    return free.changed(job, {"x_scale": x_scale, "out_scale": out_scale})


def _between_clamps(x: Operand, levels: Levels, gain: float, rng: np.random.Generator) -> Array:
    """Return elements of which no window saturates, where a window's level is `gain` times its mean."""
    ends = np.array([levels.low, levels.high]) / gain if gain else np.array([x.low, x.high])
    low, high = np.clip(np.sort(ends), x.low, x.high)
    offsets = np.rint(low + (high - low) * rng.random(stock_size(x.spec.shape)))
    return filled(x.codes(offsets), x.spec.shape, rng)


def float_edge_inputs(job: PoolJob, rng: np.random.Generator) -> Inputs:
    """Return the inputs of a float average or backward pooling: corner values, kindred terms, or steered sums."""
    aim = float_aim(rng)
    if aim == "steered sums" and (windows := separate_windows(sweep_of(job), rng)):
        inputs = random_inputs(job, rng) if job.pool == "max" else ordinary_floats(job, rng)
        _steer_floats(job, inputs, windows, rng)
        return inputs
    if aim != "kindred terms":
        return corner_inputs(job, rng)
    spec = job.operands[0]
    values = filled(kindred_floats(job.dtype, (stock_size(spec.shape),), rng), spec.shape, rng)
    by_plane = spec.shape[:2] + (1,) * len(job.size)
    return {spec.name: finite(np.ldexp(values, sum_exponents(job.dtype, by_plane, rng)), job.dtype)}


def _steer_floats(job: PoolJob, inputs: Inputs, windows: Windows, rng: np.random.Generator) -> None:
    """Let a few elements of each window spell its sum, and make the others zero."""
    outputs = windows.outputs[..., 0]
    values = inputs[job.operands[0].name]
    divisor = windows.divisor if job.op is Op.POOL_FWD else math.prod(job.filter)
    if job.pool == "max":  # every window that holds the element sends its gradient there
        inputs["mask"][np.unravel_index(windows.source, values.shape)] = outputs[..., None] % math.prod(job.size)
        divisor = 1
    targets = float_edges(job.dtype, job.dtype, result_exponents(job.dtype, outputs.shape, rng), rng)
    spelling = np.sort(some_indices(windows.terms, _SPELLING_TERMS, rng))
    values.put(windows.source, 0)
    values.put(windows.source[..., spelling], terms_for(targets * divisor, np.ones(len(spelling)), job.dtype))
