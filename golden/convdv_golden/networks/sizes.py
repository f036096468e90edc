"""The sizes of products, adds and reductions as jobs. An axis that is too long for a job is folded into several."""

import math
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from convdv_golden.errors import JobError, located
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.keys import MAX_EXTENT, MAX_WINDOW
from convdv_golden.jobs.making import plain_job
from convdv_golden.numbers.formats import Array

Keys = dict[str, Any]
_MOST_AXES = 3


def layer_job(keys: Keys) -> Job:
    """Without the keys and results of the device in use, which come when the layer is placed."""
    with located("no job can hold it"):
        return plain_job(keys)


def dense(rows: int, w: Array) -> tuple[Keys, Array]:
    """A product by the weights [K, C] as a convolution, and its filter. It is 1x1, with an image for each row.

    Where it has to be folded, it names the layout that it needs.
    """
    k, depth = w.shape
    taps, width = _folds(depth, MAX_EXTENT), _folds(rows, MAX_EXTENT)
    keys = {"op": "conv_fprop", "n": rows // width, "c": depth // taps, "k": k, "size": (1, width * taps)}
    keys |= {"filter": (1, taps), "stride": (1, taps)} | ({"layout": "nhwc"} if taps * width > 1 else {})
    return keys, np.ascontiguousarray(np.moveaxis(w.reshape(k, 1, taps, depth // taps), -1, 1))


def elementwise(n: int, c: int, size: Sequence[int]) -> Keys:
    if max(n, c, *size) > MAX_EXTENT:
        count = n * c * math.prod(size)
        n = _folds(count, MAX_EXTENT)
        c, size = count // n, (1, 1)
    return {"n": n, "c": c, "size": size}


def reduction(shape: Sequence[int], axes: Collection[int]) -> Keys:
    """A pool whose window is the whole of `axes`, in the layout that has the elements in the tensor's order."""
    if not (axes and shape):
        raise JobError("it reduces no axis")
    reduced = {axis % len(shape) for axis in axes}
    rest = [(axis in reduced, length) for axis, length in enumerate(shape)]
    channels_last = not rest[-1][0]
    n, c = (1 if rest[place][0] else rest.pop(place)[1] for place in (0, -channels_last))
    spatial = []
    for is_reduced, run in groupby(rest, lambda axis: axis[0]):
        lengths = [length for _, length in run]
        if len(rest) > _MOST_AXES:
            lengths = [math.prod(lengths)]
        spatial += [(it, it) for it in whole_window(lengths)] if is_reduced else [(math.prod(lengths), 1)]
    size, taps = zip(*[(1, 1)] * (2 - len(spatial)), *spatial, strict=True)
    keys = {"op": "pool_fwd", "n": n, "c": c, "size": size, "filter": taps, "stride": 1}
    return keys | {"layout": "nhwc" if channels_last else "nchw"}


def whole_window(size: Sequence[int]) -> Sequence[int]:
    """A window with the same taps in the same order, which fits a job if any does."""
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


def _folds(length: int, most: int) -> int:
    """The fewest equal parts of at most `most`. It is 1 where there are none, so that the job's limit tells why."""
    return next((parts for parts in range(1, most + 1) if length % parts == 0 and length <= parts * most), 1)
