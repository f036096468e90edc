"""Integer convolutions whose sums are steered onto edges.

A steered filter owns a few terms of the window, at which the other steered filters are zero.
Its weights there rise from 1 like the places of a number, so the source's elements can spell any sum within reach.
"""

import math

import numpy as np

from convdv.device.base import refusal_of
from convdv.stimulus.data.freedom import Freedom
from convdv.stimulus.data.scale_fit import Array, channel_factors
from convdv_golden import DType, Job, Op

from .addends import plain_addends, requant_bias
from .draws import some
from .factors import with_factors
from .lone_bits import lone_bit_inputs
from .operands import Operand, quietened, typical_sum
from .steering import reach, steered
from .targets import Levels, Scaling, Wide, edge_sums, first_rounding
from .windows import Windows, channels_of, separate_windows, source_and_filter

_LONE_BITS_SHARE = 0.2
_TYPICAL_SHARE = 1 / 6  # of the results' range: few sums then saturate by chance
_TYPICALS_TO_AN_END = 5  # from zero to a clamp or the accumulator's end, with some to spare
_REACHING_SHARE = 0.5  # of the jobs, in which a filter owns enough terms to get there
_LONG_SHARE = 0.15  # of the jobs, in which one filter of a group owns every term and so reaches furthest


def conv_data(job: Job, rng: np.random.Generator, freedom: Freedom) -> tuple[Job, dict[str, Array]]:
    """Return the job with new scales, and its inputs."""
    if job.per_channel and job.bias and rng.random() < _LONE_BITS_SHARE:
        inputs = lone_bit_inputs(job.plain, rng)
        if not refusal_of(freedom.device, job, inputs):
            return job, inputs
    source, weights = map(Operand.of, source_and_filter(job.plain), (job.x_zero, job.w_zero))
    windows = separate_windows(job.plain, rng)
    terms = windows.terms if windows else 1
    owned = terms if rng.random() < _LONG_SHARE else min(terms, int(rng.choice([3, 4, 6, 10])))
    inputs = {}
    if job.requant:
        furthest = _places(source, weights.largest, owned).sum() * source.largest
        typical = min(typical_sum(source, weights, job.sum_length), furthest / 4, 2.0 ** (job.acc_bits - 2))
        fitting = Levels.of(job.plain).span * _TYPICAL_SHARE / typical * 2 ** rng.uniform(-0.5, 1.5)
        job, inputs = with_factors(job, fitting, rng, freedom)

    plain, levels = job.plain, _levels(job.plain)
    factors = channel_factors(plain, inputs) * plain.alpha
    wanted = 2.0 ** (job.acc_bits - 2)
    if job.requant or job.out_dtype not in (DType.INT32, DType.FLOAT32):
        wanted = min(wanted, levels.span * _TYPICAL_SHARE / np.sort(np.abs(factors))[(len(factors) - 1) // 2])
    if rng.random() < _REACHING_SHARE:
        owned = int(np.clip(2 + _TYPICALS_TO_AN_END * wanted / (source.largest * weights.largest), owned, terms))
    quiet_source, quiet_weights, density = quietened(source, weights, job.sum_length, wanted)
    inputs |= {source.spec.name: quiet_source.random(rng), weights.spec.name: quiet_weights.random(rng, density)}
    if windows:
        windows = windows.with_filters(terms // owned)
        slots = some(terms, windows.filters.shape[1] * owned, rng).reshape(-1, owned)
        top = weights.within(weights.largest * wanted / typical_sum(quiet_source, weights, owned)).largest
        sizes = np.broadcast_to(_places(source, top, owned), (*windows.filters.shape[:2], owned))
        _set_weights(inputs[weights.spec.name], weights, windows, slots, weights.signed(sizes, rng))

    scaling = Scaling(levels, factors, acc_bits=job.acc_bits, first_rounding=first_rounding(plain, inputs))
    if job.bias or job.beta:
        means = quiet_source.mean * _filter_sums(plain, inputs[weights.spec.name], weights.zero)
        inputs |= (requant_bias if job.requant else plain_addends)(plain, scaling, means, rng)
    if windows:
        _steer(plain, inputs, scaling, windows, slots, rng)
    return job, inputs


def _levels(job: Job) -> Levels:
    if job.out_dtype.is_float:  # from here on, a float32 cannot hold every sum
        end = 2.0**24 * (abs(job.alpha) or 1)
        return Levels(-end, end, "float", job.relu)
    return Levels.of(job, None if job.requant or job.out_dtype is DType.INT32 else "float")


def _base(source: Operand) -> int:
    """Return the ratio of two weights at which an element under the smaller can fill the gaps of the greater."""
    return max(2, (source.high - source.low + 1) // 2)


def _places(source: Operand, top: int, count: int) -> Array:
    return np.asarray(np.minimum(top, float(_base(source)) ** np.minimum(np.arange(count), 32)))


def _set_weights(codes: Array, weights: Operand, windows: Windows, slots: Array, offsets: Array) -> None:
    codes.put(windows.filters[..., slots.ravel()], weights.zero)
    codes.put(np.take_along_axis(windows.filters, slots[None], axis=2), weights.codes(offsets))


def _filter_sums(job: Job, codes: Array, zero: int) -> Array:
    """Return for each channel of the result the sum of the weights that one output meets, roughly."""
    if job.op is Op.CONV_WGRAD:
        return np.zeros(job.result.shape[1])
    grouped = codes.reshape(job.groups, job.k // job.groups, job.c // job.groups, -1)
    means = grouped.mean(axis=(1, 3) if job.op is Op.CONV_DGRAD else (2, 3)).ravel()
    return np.asarray((means - zero) * job.sum_length)


def _steer(
    job: Job, inputs: dict[str, Array], scaling: Scaling, windows: Windows, slots: Array, rng: np.random.Generator
) -> None:
    """Change the source's elements under each filter's own terms. `scaling` has an entry for each channel."""
    source, weights = map(Operand.of, source_and_filter(job), (job.x_zero, job.w_zero))
    values = inputs[source.spec.name].take(windows.source) - float(source.zero)
    filters = inputs[weights.spec.name].take(windows.filters) - float(weights.zero)
    sums = np.einsum("wgt,gft->wgf", values, filters).astype(Wide)

    channels = channels_of(job, windows.outputs)
    offset = np.zeros(sums.shape, Wide)
    if job.bias:
        biased = sums if job.requant else offset
        biased += inputs["bias"][channels]
    if job.beta:
        offset += Wide(job.beta) * inputs["prior"].take(windows.outputs)
    moves = np.take(scaling.first_rounding, channels)
    scaling = scaling._replace(factor=scaling.factor[channels], offset=offset, first_rounding=moves)

    values, filters = values[..., slots], np.take_along_axis(filters, slots[None], axis=2)
    least, most = (sums + ends.sum(axis=-1) for ends in reach(values, filters, source.low, source.high))
    change = (edge_sums(scaling, sums, least, most, rng) - sums).astype(np.float64)
    digits = math.ceil(math.log(np.abs(filters).max(), _base(source))) + 2
    values = steered(values, filters, change, source.low, source.high, digits)
    inputs[source.spec.name].put(windows.source[..., slots], source.codes(values))
