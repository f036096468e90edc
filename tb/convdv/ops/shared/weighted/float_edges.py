"""Float sums that are steered onto the result type's ties and limit."""

import math

import numpy as np

from convdv.ops.shared.floats import (
    CORNERS_SHARE,
    SUM_FRACTION_BITS,
    float_edges,
    ordinary_floats,
    result_exponents,
    terms_for,
)
from convdv.ops.shared.windows import Windows, channels_of
from convdv.stimulus.corner_values import corner_inputs, float_format
from convdv.stimulus.draws import Inputs, signs, some_indices
from convdv_golden import WeightedJob, convert

from .terms import Terms

_HEADROOM = 3  # a steered element is about 2^3, so that ordinary elements under its weight give smaller results
_ADDEND_PLACES = (-2, 3)  # the range of a bias or a prior, in the result's last places


def float_edge_inputs(job: WeightedJob, terms: Terms, rng: np.random.Generator) -> Inputs:
    """Return corner values, or ordinary ones among which some sums are on an edge."""
    windows = None if rng.random() < CORNERS_SHARE else terms.separate_windows(rng)
    if not windows:
        return corner_inputs(job, rng)
    inputs = ordinary_floats(job, rng, weights=terms.weights.name)
    _steer(job, terms, inputs, windows, rng)
    return inputs


def _steer(job: WeightedJob, terms: Terms, inputs: Inputs, windows: Windows, rng: np.random.Generator) -> None:
    """Give each steered filter a few terms of its own, with falling powers of two for weights, and zeros elsewhere."""
    source = terms.source
    weights = terms.weights
    precision = float_format(source.dtype).info.nmant + 1
    owned = min(windows.terms, 2 + SUM_FRACTION_BITS // precision)
    windows = windows.with_filters(windows.terms // owned)
    own_terms = np.sort(some_indices(windows.terms, windows.filters.shape[1] * owned, rng).reshape(-1, owned))
    alpha = job.alpha or 1
    _, alpha_exponent = math.frexp(alpha)

    info = float_format(weights.dtype).info
    exponents = result_exponents(job.out_dtype, windows.filters.shape[:2], rng)
    powers = exponents[..., None] - alpha_exponent - _HEADROOM - precision * np.arange(owned)
    own_weights = np.ldexp(1.0, np.clip(powers, info.minexp - info.nmant, info.maxexp - 1)) * signs(powers.shape, rng)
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
    inputs[source.name].put(windows.source[..., own_terms], terms_for(targets / alpha, own_weights, source.dtype))
