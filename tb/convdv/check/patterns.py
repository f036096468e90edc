"""Finds what the wrong elements of a result have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv_golden import TensorSpec, ulp_distance

_PERIODS = (32, 16, 8, 4, 2)
_LEAST_EVIDENCE = 1000  # a pattern is named only if chance would give it less than once in this many tries


def describe(spec: TensorSpec, wrong: NDArray[np.bool_], expected: NDArray[Any], actual: NDArray[Any]) -> list[str]:
    """Phrases that can follow "all"."""
    return [*_by_place(spec, wrong), *_by_value(spec, expected[wrong], actual[wrong])]


def _by_place(spec: TensorSpec, wrong: NDArray[np.bool_]) -> Iterator[str]:
    count = int(np.count_nonzero(wrong))

    def telling(share: float) -> bool:
        return share < 1 and share**count < 1 / _LEAST_EVIDENCE

    named = False
    for axis, (name, size) in enumerate(zip(spec.axes, spec.shape, strict=True)):
        hit = np.flatnonzero(wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != axis)))
        rule, share = min(_rules(name, size, hit), key=lambda found: found[1])
        if telling(share):
            named = True
            yield f"with {rule}"
    if wrong.ndim < 2:
        return
    inner = wrong[:, :, *(slice(1, -1) if size > 1 else slice(None) for size in spec.shape[2:])]
    if not named and not inner.any() and telling(1 - inner.size / wrong.size):
        yield "on the border"
    elif not named:
        # Tiles run on across rows and images, so the last one is a tail of the flattened positions.
        by_position = wrong.any(axis=1).ravel()
        tail = by_position.size - int(by_position.argmax())
        if telling(tail / by_position.size) and 2 * tail <= by_position.size:
            yield f"in the last {tail} positions"


def _rules(name: str, size: int, hit: Sequence[int] | NDArray[np.intp]) -> Iterator[tuple[str, float]]:
    """Each rule that all the indices hit obey, with the share of the axis that obeys it."""
    low, high = int(hit[0]), int(hit[-1])
    if low == high:
        yield f"{name} == {low}", 1 / size
        return
    for period in _PERIODS:
        if not ((np.asarray(hit) - low) % period).any():
            yield f"{name} % {period} == {low % period}", len(range(low % period, size, period)) / size
    for period in _PERIODS:
        lanes = np.unique(np.asarray(hit) % period)
        if len(lanes) == 2 < period and len(hit) > 3:
            yield (
                f"{name} % {period} in ({lanes[0]}, {lanes[1]})",
                float(np.isin(np.arange(size) % period, lanes).mean()),
            )
    span = f"{name} >= {low}" if high == size - 1 else f"{name} <= {high}" if low == 0 else f"{low} <= {name} <= {high}"
    yield span, (high - low + 1) / size


def _by_value(spec: TensorSpec, expected: NDArray[Any], actual: NDArray[Any]) -> Iterator[str]:
    if (expected.astype(np.float64) == -actual.astype(np.float64)).all():
        yield "wrong in sign only"
    elif (ulp_distance(expected, actual, spec.dtype) == 1).all():
        yield "off by one ULP" if spec.dtype.is_float else "off by one"
    elif len(actual) > 2 and not actual.any():
        yield "zero"
