"""Proposes faults that come after the arithmetic: right results that are moved, scaled, cut or spoilt."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from convdv_golden import decode, encode

from .hypothesis import BIT_FAULTS, Array, Hypothesis, Sample, with_faulty_bit, wrapped

_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4)
_LANES = (2, 4, 8)
_MOST_PLACES = 16  # that the binary point may be off
_FEWEST_BITS = 4


def moved(first: Sample) -> Iterator[Hypothesis]:
    """Yield the ways in which results may be in the wrong places."""
    has_images = first.spec.channel_axis == 1  # and not matrices
    other_order = "with the channels last" if has_images else "column by column"
    for shift in _SHIFTS:
        place = f"the one expected {_places(shift)}"
        yield Hypothesis("moved", f"each value is {place}", partial(_shifted_in_order, shift, False))
        yield Hypothesis("moved", f"{other_order}, each value is {place}", partial(_shifted_in_order, shift, True))
    for axis, name in enumerate(first.spec.axes):
        for shift in _SHIFTS[:4]:
            text = f"each value is the one expected {_places(shift)} along {name}"
            yield Hypothesis("moved", text, partial(_shifted_along, axis, shift))
        yield Hypothesis("moved", f"the results are in reverse order along {name}", partial(_reversed, axis, None))
        for lanes in _LANES:
            text = f"each group of {lanes} along {name} is in reverse order"
            yield Hypothesis("moved", text, partial(_reversed, axis, lanes))
    yield Hypothesis("moved", "rows and columns are exchanged", partial(_reordered, -1, -2))
    if has_images:
        text = "the results have the channels last, and are read with them first"
        yield Hypothesis("moved", text, partial(_reordered, 1, -1))
        text = "the results have the channels first, and are read with them last"
        yield Hypothesis("moved", text, _read_as_channels_last)
    yield Hypothesis("moved", "the bytes of each result are in reverse order", _byte_swapped)


def scaled(first: Sample) -> Iterator[Hypothesis]:
    """Yield other signs and factors."""
    yield Hypothesis("sign", "each result is negated", lambda sample: -_wide(sample))
    for places in range(1, _MOST_PLACES + 1):
        if first.spec.dtype.is_float:
            yield Hypothesis("scale", f"each result is {2**places} times too large", partial(_times, 2.0**places))
            yield Hypothesis("scale", f"each result is {2**places} times too small", partial(_times, 0.5**places))
        elif places < first.spec.dtype.number_format.bits - 1:
            yield Hypothesis("scale", f"each result is shifted right by {places}", partial(_shifted_right, places))
            yield Hypothesis("scale", f"each result is shifted left by {places}", partial(_times, 2**places))


def cut(first: Sample) -> Iterator[Hypothesis]:
    """Yield narrower results, and other clamps."""
    yield Hypothesis("offset", "negative results are 0, as after a ReLU", lambda sample: np.maximum(sample.expected, 0))
    if first.spec.dtype.is_float:
        return
    for bits in range(_FEWEST_BITS, first.spec.dtype.number_format.bits):
        yield Hypothesis("overflow", f"each result wraps at {bits} bits", partial(_wrapped, bits, True), bits)
        text = f"each result is extended from {bits} bits with zeros, and not with its sign"
        yield Hypothesis("sign", text, partial(_wrapped, bits, False))
        limit = 2 ** (bits - 1)
        yield Hypothesis("overflow", f"each result saturates at {bits} bits", partial(_clamped, -limit, limit - 1))
    low = int(first.actual.min())
    high = int(first.actual.max())
    yield Hypothesis("overflow", f"results are clamped to at most {high}", partial(_clamped, None, high))
    yield Hypothesis("overflow", f"results are clamped to at least {low}", partial(_clamped, low, None))


def spoilt(first: Sample) -> Iterator[Hypothesis]:
    """Yield faulty bits, and things that are added to a right result."""
    for bit in range(first.spec.dtype.number_format.bits):
        for fault in BIT_FAULTS:
            yield Hypothesis("bit", f"bit {bit} of each result is {fault}", partial(_with_faulty_bit, bit, fault))
    errors = (first.actual.astype(np.float64) - first.expected)[first.differs_from(first.expected)]
    if len(errors) and not first.spec.dtype.is_float:
        error = int(errors[0])
        yield Hypothesis("offset", f"each result is off by {error:+}", lambda sample: _wide(sample) + error)
    text = "each result has the earlier ones added, as if the sum were never cleared"
    for channels_last in (False, True):
        yield Hypothesis("stale", text, partial(_accumulated, channels_last))


def _shifted(values: Array, axis: int, shift: int) -> Array:
    """Return values that have moved so many places up along an axis. The places that they leave are masked."""
    return _taken(values, axis, np.arange(values.shape[axis]) - shift)


def _taken(values: Array, axis: int, sources: Array) -> Array:
    """Return the values at some places along an axis. Those of a place that does not exist are masked."""
    mask = np.zeros(values.shape, bool)
    np.moveaxis(mask, axis, 0)[(sources < 0) | (sources >= values.shape[axis])] = True
    return np.ma.masked_array(np.take(values, sources, axis, mode="clip"), mask)


def _places(shift: int) -> str:
    count = "a place" if abs(shift) == 1 else f"{abs(shift)} places"
    return f"{count} {'earlier' if shift > 0 else 'later'}"


def _wide(sample: Sample) -> Array:
    return sample.expected if sample.spec.dtype.is_float else sample.expected.astype(np.int64)


def _shifted_in_order(shift: int, channels_last: bool, sample: Sample) -> Array:
    values = np.moveaxis(sample.expected, 1, -1) if channels_last else sample.expected
    result = _shifted(values.ravel(), 0, shift).reshape(values.shape)
    return np.moveaxis(result, -1, 1) if channels_last else result


def _shifted_along(axis: int, shift: int, sample: Sample) -> Array:
    return _shifted(sample.expected, axis, shift)


def _reversed(axis: int, lanes: int | None, sample: Sample) -> Array:
    places = np.arange(sample.expected.shape[axis])
    return _taken(sample.expected, axis, places ^ (lanes - 1) if lanes else places[::-1])


def _reordered(source: int, destination: int, sample: Sample) -> Array:
    return np.moveaxis(sample.expected, source, destination).reshape(sample.expected.shape)


def _read_as_channels_last(sample: Sample) -> Array:
    return np.moveaxis(sample.expected.reshape(np.moveaxis(sample.expected, 1, -1).shape), -1, 1)


def _byte_swapped(sample: Sample) -> Array:
    return decode(encode(sample.expected, sample.spec.dtype).byteswap(), sample.spec.dtype)


def _times(factor: float, sample: Sample) -> Array:
    return _wide(sample) * factor


def _shifted_right(places: int, sample: Sample) -> Array:
    return sample.expected >> places


def _wrapped(bits: int, signed: bool, sample: Sample) -> Array:
    return wrapped(sample.expected, bits, signed)


def _clamped(low: int | None, high: int | None, sample: Sample) -> Array:
    return np.clip(_wide(sample), low, high)


def _with_faulty_bit(bit: int, fault: str, sample: Sample) -> Array:
    return with_faulty_bit(sample.expected, sample.spec.dtype, bit, fault)


def _accumulated(channels_last: bool, sample: Sample) -> Array:
    values = np.moveaxis(_wide(sample), 1, -1) if channels_last else _wide(sample)
    sums = np.cumsum(values).reshape(values.shape)
    return np.moveaxis(sums, -1, 1) if channels_last else sums
