"""Floats for the rare paths of a weighted sum: in its multipliers, its adders, its epilogue and its rounding."""

import math
from dataclasses import replace

import numpy as np

from convdv.ops.shared.counterparts import counterparts, finite, kindred_floats
from convdv.ops.shared.exponents import result_exponents, sum_exponents
from convdv.ops.shared.floats import SUM_FRACTION_BITS, float_aim, float_edges, ordinary_floats, terms_for
from convdv.ops.shared.windows import Windows, channels_of
from convdv.stimulus.corner_values import corner_inputs, float_format
from convdv.stimulus.draws import Array, Inputs, cheapest, filled, mixed, signs, some_indices, stock_size
from convdv_golden import DType, WeightedJob, compute, convert

from .terms import Terms

_HEADROOM = 3  # a steered element is about 2^3, so that ordinary elements under its weight give smaller results
_ADDEND_PLACES = (-2, 3)  # the range of a bias or a prior, in the result's last places
_KINDRED_TERMS = 2  # the terms of a sum that are not zero, on average
_BIAS_SAMPLES = 3
_UNBLENDED_SHARE = 0.4  # the share of the priors, which are zero so that the bias meets the sum itself


def float_edge_inputs(job: WeightedJob, terms: Terms, rng: np.random.Generator) -> Inputs:
    """Return corner values, kindred terms, or ordinary values among which some sums are on an edge."""
    aim = float_aim(rng)
    if aim == "steered sums" and (windows := terms.separate_windows(rng)):
        inputs = ordinary_floats(job, rng, weights=terms.weights.name)
        _steer(job, terms, inputs, windows, rng)
        return inputs
    inputs = corner_inputs(job, rng)
    if aim == "kindred terms":
        inputs |= _kindred_operands(job, terms, rng)
    if job.bias or job.beta:
        inputs |= _counterpart_addends(job, inputs, rng)
    return inputs


def _kindred_operands(job: WeightedJob, terms: Terms, rng: np.random.Generator) -> Inputs:
    """Return a source of kindred values. Each filter has a few weights of one power of two, which keeps them so."""
    source = terms.source
    weights = terms.weights
    stock = finite(np.ldexp(kindred_floats(source.dtype, (stock_size(source.shape),), rng), _HEADROOM), source.dtype)
    by_filter = tuple(size if axis == terms.filter_axis else 1 for axis, size in enumerate(weights.shape))
    sizes = _weights_for(job, terms, sum_exponents(job.out_dtype, by_filter, rng))
    is_used = rng.random(weights.shape, np.float32) < _KINDRED_TERMS / job.sum_length
    return {
        source.name: filled(stock, source.shape, rng),
        weights.name: convert(np.where(is_used, sizes * signs(weights.shape, rng), 0), weights.dtype),
    }


def _weights_for(job: WeightedJob, terms: Terms, exponents: Array) -> Array:
    """Return the powers of two under which a steered or kindred element gives results of about these exponents."""
    info = float_format(terms.weights.dtype).info
    _, alpha_exponent = math.frexp(job.alpha or 1)
    powers = np.clip(exponents - alpha_exponent - _HEADROOM, info.minexp - info.nmant, info.maxexp - 1)
    return np.asarray(np.ldexp(1.0, powers))


def _counterpart_addends(job: WeightedJob, inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return priors that are counterparts of the scaled sums, and biases that equal a sum or are its counterpart."""
    sums_job = replace(job, out_dtype=DType.FLOAT32, beta=0.0, bias=False, relu=False)
    sums = compute(sums_job, inputs)["out"]
    addends = {}
    if job.beta:
        priors = finite(counterparts(sums, job.out_dtype, rng) / job.beta, job.out_dtype)
        addends["prior"] = np.where(job.bias & (rng.random(sums.shape) < _UNBLENDED_SHARE), np.float32(0), priors)
    if job.bias:
        dtype = job.inputs["bias"].dtype
        by_channel = np.moveaxis(sums, job.result.channel_axis, 0).reshape(job.result.channels, -1)
        samples = by_channel.T[rng.integers(by_channel.shape[1], size=_BIAS_SAMPLES)]
        major = cheapest(samples, -np.abs(samples))  # the other kindred terms are its counterparts
        addends["bias"] = finite(mixed([major, counterparts(major, dtype, rng)], rng), dtype)
    return addends


def _steer(job: WeightedJob, terms: Terms, inputs: Inputs, windows: Windows, rng: np.random.Generator) -> None:
    """Give each steered filter a few terms of its own, with falling powers of two for weights, and zeros elsewhere."""
    source = terms.source
    weights = terms.weights
    precision = float_format(source.dtype).info.nmant + 1
    owned = min(windows.terms, 2 + SUM_FRACTION_BITS // precision)
    windows = windows.with_filters(windows.terms // owned)
    own_terms = np.sort(some_indices(windows.terms, windows.filters.shape[1] * owned, rng).reshape(-1, owned))

    exponents = result_exponents(job.out_dtype, windows.filters.shape[:2], rng)
    own_weights = _weights_for(job, terms, exponents[..., None] - precision * np.arange(owned))
    own_weights *= signs(own_weights.shape, rng)
    inputs[weights.name].put(windows.filters, 0)
    inputs[weights.name].put(np.take_along_axis(windows.filters, own_terms[None], axis=2), own_weights)

    targets = float_edges(job.out_dtype, source.dtype, np.broadcast_to(exponents, windows.outputs.shape), rng)
    # An addend is a whole number of the result's last places, so that taking it off the target loses nothing.
    places = np.ldexp(1.0, exponents - float_format(job.out_dtype).info.nmant)
    if job.bias:
        channels = channels_of(job, windows.outputs[0])
        inputs["bias"][channels] = places * rng.integers(*_ADDEND_PLACES, places.shape)
        targets = targets - inputs["bias"][channels]
    if job.beta:
        priors = convert(places * rng.integers(*_ADDEND_PLACES, targets.shape), job.out_dtype)
        inputs["prior"].put(windows.outputs, priors)
        targets = targets - job.beta * inputs["prior"].take(windows.outputs).astype(np.float64)
    elements = terms_for(targets / (job.alpha or 1), own_weights, source.dtype)
    inputs[source.name].put(windows.source[..., own_terms], elements)
