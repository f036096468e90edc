"""Finds what the wrong elements of a result have in common, as phrases that can follow "all"."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv_golden import TensorSpec, ulp_distance

_PERIODS = (32, 16, 8, 4, 2)
_LEAST_EVIDENCE = 1000  # a pattern is named only if chance would give it less than once in this many tries
_LEAST_FOR_TWO_LANES = 4  # wrong indices along an axis
_LEAST_ZEROS = 3


class _Rule(NamedTuple):
    """States something that all the wrong indices along one axis obey."""

    text: str
    share: float  # the share of the axis, which obeys it


def patterns_by_place(spec: TensorSpec, wrong: NDArray[np.bool_]) -> Iterator[str]:
    """Yield what the places of the wrong elements have in common."""
    count = int(np.count_nonzero(wrong))

    def is_no_chance(share: float) -> bool:
        return share < 1 and share**count < 1 / _LEAST_EVIDENCE

    rules = []
    for axis, (name, size) in enumerate(zip(spec.axes, spec.shape, strict=True)):
        other_axes = tuple(other for other in range(wrong.ndim) if other != axis)
        narrowest = min(_rules(name, size, np.flatnonzero(wrong.any(axis=other_axes))), key=lambda rule: rule.share)
        if is_no_chance(narrowest.share):
            rules.append(narrowest)
    yield from (f"with {rule.text}" for rule in rules)
    if rules or wrong.ndim < 2:
        return

    inner = wrong[:, :, *(slice(1, -1) if size > 1 else slice(None) for size in spec.shape[2:])]
    has_planes = spec.channel_axis == 1  # and is no batch of matrices
    if has_planes and not inner.any() and is_no_chance(1 - inner.size / wrong.size):
        yield "on the border"
        return
    # Tiles run on across rows and images, so the last one is a tail of the flattened positions.
    by_position = wrong.any(axis=spec.channel_axis).ravel()
    tail = by_position.size - int(by_position.argmax())
    if is_no_chance(tail / by_position.size) and tail <= by_position.size / 2:
        yield "in the last position" if tail == 1 else f"in the last {tail} positions"


def _rules(name: str, size: int, indices: NDArray[np.intp]) -> Iterator[_Rule]:
    """Yield each rule that all of some rising indices along an axis obey."""
    low = int(indices[0])
    high = int(indices[-1])
    if low == high:
        yield _Rule(f"{name} == {low}", 1 / size)
        return
    for period in _PERIODS:
        if not ((indices - low) % period).any():
            yield _Rule(f"{name} % {period} == {low % period}", len(range(low % period, size, period)) / size)
    for period in _PERIODS:
        lanes = np.unique(indices % period)
        if len(lanes) == 2 and period > 2 and len(indices) >= _LEAST_FOR_TWO_LANES:
            share = float(np.isin(np.arange(size) % period, lanes).mean())
            yield _Rule(f"{name} % {period} in ({lanes[0]}, {lanes[1]})", share)
    if high == size - 1:
        span = f"{name} >= {low}"
    elif low == 0:
        span = f"{name} <= {high}"
    else:
        span = f"{low} <= {name} <= {high}"
    yield _Rule(span, (high - low + 1) / size)


def patterns_by_value(spec: TensorSpec, expected: NDArray[Any], actual: NDArray[Any]) -> Iterator[str]:
    """Yield what the values have in common. The arrays hold only the wrong elements."""
    if (expected.astype(np.float64) == -actual.astype(np.float64)).all():
        yield "wrong in sign only"
    elif (ulp_distance(expected, actual, spec.dtype) == 1).all():
        yield "off by one ULP" if spec.dtype.is_float else "off by one"
    elif len(actual) >= _LEAST_ZEROS and not actual.any():
        yield "zero"
