"""Integer sums that are steered onto edges.

A steered filter owns a few terms of the window, at which the other steered filters are zero.
Its weights there rise from 1 like the places of a number, so the source's elements can spell any sum within reach.
"""

import math

import numpy as np

from convdv.device.base import refusal_of
from convdv.ops.shared.factors import with_factors
from convdv.ops.shared.operands import Operand, quietened, typical_sum
from convdv.ops.shared.scales import channel_factors
from convdv.ops.shared.steering import reach, steered
from convdv.ops.shared.targets import FLOAT32_BITS, Levels, Scaling, Wide, edge_sums, first_rounding
from convdv.ops.shared.windows import Windows, channels_of
from convdv.stimulus.draws import Array, Inputs, some_indices
from convdv.stimulus.free_keys import FreeKeys
from convdv_golden import DType, WeightedJob

from .addends import WIDE_RESULTS, epilogue_addends, requant_bias
from .lone_bits import lone_bit_inputs
from .terms import Terms, WeightedJobT

_LONE_BITS_SHARE = 0.2  # the share of the jobs that have a bias and scales by channel
_TYPICAL_SHARE = 1 / 6  # the share of the results' range: few sums then saturate by chance
_TYPICALS_TO_AN_END = 5  # from zero to a clamp or the accumulator's end, with some to spare
_TYPICALS_IN_REACH = 4  # the typical sums that the terms of one filter must be able to spell
_SPREAD_OCTAVES = (-0.5, 1.5)  # by how much a factor may differ from the one that fits
_OWNED_TERMS = [3, 4, 6, 10]
_REACHING_SHARE = 0.5  # the share of the jobs, in which a filter owns enough terms to get there
_LONG_SHARE = 0.15  # the share of the jobs, in which one filter of a group owns every term and so reaches furthest
_MOST_PLACES = 32  # beyond these, any weight is at its top


def integer_edge_data(
    job: WeightedJobT, terms: Terms, free: FreeKeys, rng: np.random.Generator
) -> tuple[WeightedJobT, Inputs]:
    """Return the job with new scales, and its inputs."""
    if job.per_channel and job.bias and rng.random() < _LONE_BITS_SHARE:
        inputs = lone_bit_inputs(job.plain, rng)
        if not refusal_of(free.device, job, inputs):
            return job, inputs
    source, weights = _operands(job, terms)
    windows = terms.separate_windows(rng)
    length = windows.terms if windows else 1
    owned = length if rng.random() < _LONG_SHARE else min(length, int(rng.choice(_OWNED_TERMS)))
    job, inputs = _with_scales(job, terms, owned, free, rng) if job.requant else (job, {})

    plain = job.plain
    factors = channel_factors(plain, inputs) * plain.alpha
    wanted = _wanted_sum(plain, factors)
    if rng.random() < _REACHING_SHARE:
        owned = int(np.clip(2 + _TYPICALS_TO_AN_END * wanted / (source.largest * weights.largest), owned, length))
    quiet_source, quiet_weights, density = quietened(source, weights, job.sum_length, wanted)
    inputs[source.spec.name] = quiet_source.random(rng)
    inputs[weights.spec.name] = quiet_weights.random(rng, density)
    if windows:
        windows = windows.with_filters(length // owned)
        own_terms = some_indices(length, windows.filters.shape[1] * owned, rng).reshape(-1, owned)
        top = weights.within(weights.largest * wanted / typical_sum(quiet_source, weights, owned)).largest
        sizes = np.broadcast_to(_places(source, top, owned), (*windows.filters.shape[:2], owned))
        _set_weights(inputs[weights.spec.name], weights, windows, own_terms, weights.signed(sizes, rng))

    scaling = Scaling(_levels(plain), factors, acc_bits=job.acc_bits, first_rounding=first_rounding(plain, inputs))
    if job.bias or job.beta:
        filter_sums = (terms.channel_means(inputs[weights.spec.name]) - weights.zero) * job.sum_length
        means = quiet_source.mean * filter_sums
        addends = requant_bias if job.requant else epilogue_addends
        inputs |= addends(plain, scaling, means, rng)
    if windows:
        _steer(plain, terms, inputs, scaling, windows, own_terms, rng)
    return job, inputs


def _operands(job: WeightedJob, terms: Terms) -> tuple[Operand, Operand]:
    """Return the source and the weights."""
    return Operand.of(terms.source, job.x_zero), Operand.of(terms.weights, job.w_zero)


def _with_scales(
    job: WeightedJobT, terms: Terms, owned: int, free: FreeKeys, rng: np.random.Generator
) -> tuple[WeightedJobT, Inputs]:
    """Return a requantised job with scales under which `owned` terms can reach the clamps, or its arrays of them."""
    source, weights = _operands(job, terms)
    levels = _levels(job)
    furthest = _places(source, weights.largest, owned).sum() * source.largest
    typical = min(typical_sum(source, weights, job.sum_length), furthest / _TYPICALS_IN_REACH, _half_full(job))
    fitting = levels.span * _TYPICAL_SHARE / typical * 2 ** rng.uniform(*_SPREAD_OCTAVES)
    return with_factors(job, levels, fitting, free, rng, bias_bits=job.acc_bits if job.bias else 0)


def _half_full(job: WeightedJob) -> float:
    """Return the sum that lies halfway to the accumulator's end."""
    return 2.0 ** (job.acc_bits - 2)


def _wanted_sum(job: WeightedJob, factors: Array) -> float:
    """Return how large a typical sum may be, so that few wrap or saturate by chance."""
    if job.out_dtype in WIDE_RESULTS and not job.requant:
        return _half_full(job)
    median_factor = np.sort(np.abs(factors))[(len(factors) - 1) // 2]
    return min(_half_full(job), _levels(job).span * _TYPICAL_SHARE / median_factor)


def _levels(job: WeightedJob) -> Levels:
    if job.out_dtype.is_float:  # from here on, a float32 cannot hold every sum
        end = 2.0**FLOAT32_BITS * (abs(job.alpha) or 1)
        return Levels(-end, end, "float", job.relu)
    rule = job.requant if job.requant or job.out_dtype is DType.INT32 else "float"
    return Levels.of(job.out_dtype, rule, job.clamp, job.out_zero, job.relu)


def _base(source: Operand) -> int:
    """Return the ratio of two weights at which an element under the smaller can fill the gaps of the greater."""
    return max(2, (source.high - source.low + 1) // 2)


def _places(source: Operand, top: int, count: int) -> Array:
    """Return the sizes of so many weights, which rise from 1 to at most `top`."""
    return np.asarray(np.minimum(top, float(_base(source)) ** np.minimum(np.arange(count), _MOST_PLACES)))


def _set_weights(codes: Array, weights: Operand, windows: Windows, own_terms: Array, offsets: Array) -> None:
    """Give each steered filter these offsets at its own terms, and 0 at those of the others."""
    codes.put(windows.filters[..., own_terms.ravel()], weights.zero)
    codes.put(np.take_along_axis(windows.filters, own_terms[None], axis=2), weights.codes(offsets))


def _steer(
    job: WeightedJob,
    terms: Terms,
    inputs: Inputs,
    scaling: Scaling,
    windows: Windows,
    own_terms: Array,
    rng: np.random.Generator,
) -> None:
    """Change the source's elements under each filter's own terms. `scaling` has an entry for each channel."""
    source, weights = _operands(job, terms)
    values = inputs[source.spec.name].take(windows.source) - float(source.zero)
    filters = inputs[weights.spec.name].take(windows.filters) - float(weights.zero)
    sums = np.einsum("wgt,gft->wgf", values, filters).astype(Wide)

    channels = channels_of(job, windows.outputs)
    offset = np.zeros(sums.shape, Wide)
    if job.bias and job.requant:
        sums += inputs["bias"][channels]
    elif job.bias:
        offset += inputs["bias"][channels]
    if job.beta:
        offset += Wide(job.beta) * inputs["prior"].take(windows.outputs)
    scaling = scaling._replace(
        factor=scaling.factor[channels], offset=offset, first_rounding=np.take(scaling.first_rounding, channels)
    )

    values = values[..., own_terms]
    filters = np.take_along_axis(filters, own_terms[None], axis=2)
    falls, rises = reach(values, filters, source.low, source.high)
    targets = edge_sums(scaling, sums, sums + falls.sum(axis=-1), sums + rises.sum(axis=-1), rng)
    digits = math.ceil(math.log(np.abs(filters).max(), _base(source))) + 2
    values = steered(values, filters, (targets - sums).astype(np.float64), source.low, source.high, digits)
    inputs[source.spec.name].put(windows.source[..., own_terms], source.codes(values))
