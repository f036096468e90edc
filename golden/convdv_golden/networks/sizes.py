"""The sizes of products, adds and reductions as jobs. An axis that is too long for a job is folded into several."""

import math
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from convdv_golden.errors import JobError, located
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.keys import MAX_EXTENT, MAX_WINDOW
from convdv_golden.jobs.making import make_job
from convdv_golden.numbers.formats import Array

Keys = dict[str, Any]
_FEWEST_AXES = 2
_MOST_AXES = 3


def layer_job(keys: Keys) -> Job:
    """Return a layer's job. A device's own options and results come later, when the layer is placed."""
    with located("no job can hold it"):
        return make_job(**keys)


def dense(rows: int, w: Array) -> tuple[Keys, Array]:
    """Return the keys and the filter of the convolution that multiplies so many rows by the weights [K, C].

    It is 1x1, with an image for each row. Too many rows are folded into the images' width, and too many channels
    into the filter's taps; the keys then name the layout that this needs.
    """
    k, depth = w.shape
    taps = _folds(depth)
    width = _folds(rows)
    keys: Keys = {
        "op": "conv_fprop",
        "n": rows // width,
        "c": depth // taps,
        "k": k,
        "size": (1, width * taps),
        "filter": (1, taps),
        "stride": (1, taps),
    }
    if taps * width > 1:
        keys["layout"] = "nhwc"
    return keys, np.ascontiguousarray(np.moveaxis(w.reshape(k, 1, taps, depth // taps), -1, 1))


def elementwise(n: int, c: int, size: Sequence[int]) -> Keys:
    """Return the sizes of a job that works element by element: these, or any that hold as many if these do not fit."""
    if max(n, c, *size) <= MAX_EXTENT:
        return {"n": n, "c": c, "size": size}
    count = n * c * math.prod(size)
    images = _folds(count)
    return {"n": images, "c": count // images, "size": (1, 1)}


class _Dimension(NamedTuple):
    length: int
    is_reduced: bool


def reduction(shape: Sequence[int], axes: Collection[int]) -> Keys:
    """Return the keys of a pool over the whole of `axes`, in the layout that has the elements in the tensor's order."""
    if not (axes and shape):
        raise JobError("it reduces no axis")
    reduced = {axis % len(shape) for axis in axes}
    dimensions = [_Dimension(length, axis in reduced) for axis, length in enumerate(shape)]
    channels_last = not dimensions[-1].is_reduced
    n = _pop_unless_reduced(dimensions, 0)
    c = _pop_unless_reduced(dimensions, -1 if channels_last else 0)
    size: list[int] = []
    taps: list[int] = []
    for is_reduced, neighbours in groupby(dimensions, lambda dimension: dimension.is_reduced):
        lengths = [dimension.length for dimension in neighbours]
        if is_reduced:
            window = whole_window([math.prod(lengths)] if len(dimensions) > _MOST_AXES else lengths)
            size += window
            taps += window
        else:
            size.append(math.prod(lengths))
            taps.append(1)
    return {
        "op": "pool_fwd",
        "n": n,
        "c": c,
        "size": with_leading_ones(size, _FEWEST_AXES),
        "filter": with_leading_ones(taps, _FEWEST_AXES),
        "stride": 1,
        "layout": "nhwc" if channels_last else "nchw",
    }


def _pop_unless_reduced(dimensions: list[_Dimension], place: int) -> int:
    """Take a dimension out of the list, and return its length. One that is reduced stays, and gives 1."""
    return 1 if dimensions[place].is_reduced else dimensions.pop(place).length


def with_leading_ones(shape: Sequence[int], rank: int) -> tuple[int, ...]:
    """Return a shape with at least `rank` axes."""
    missing = (1,) * (rank - len(shape))
    return (*missing, *shape)


def whole_window(size: Sequence[int]) -> Sequence[int]:
    """Return a window with the same taps in the same order, which fits a job if any does."""
    if len(size) <= _MOST_AXES and max(size) <= MAX_WINDOW:
        return size
    count = math.prod(size)
    lengths = [length for length in range(MAX_WINDOW, 0, -1) if count % length == 0]
    for width in lengths:
        for height in lengths:
            depth, left = divmod(count, width * height)
            if not left and depth <= MAX_WINDOW:
                return (height, width) if depth == 1 else (depth, height, width)
    raise JobError(f"its window of {count:,} values does not fold into axes of at most {MAX_WINDOW}")


def _folds(length: int) -> int:
    """Return the fewest equal parts of a length that fit a job's axis, or 1, so that the job's limit tells why not."""
    for parts in range(1, MAX_EXTENT + 1):
        if length % parts == 0 and length <= parts * MAX_EXTENT:
            return parts
    return 1
