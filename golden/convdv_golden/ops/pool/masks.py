"""The masks that backward max pooling reads. Each element is the index of an input in the unpadded plane."""

import numpy as np

from convdv_golden.errors import JobError
from convdv_golden.numbers.blocks import blockwise, with_trailing_axes
from convdv_golden.numbers.formats import Array
from convdv_golden.tensors.windows import taps_inside

from .job import PoolJob


def check_mask(job: PoolJob, mask: Array) -> None:
    """Refuse a mask with an index outside its own window."""
    fastest_first = job.windows[::-1]
    window_starts = [
        with_trailing_axes(np.arange(axis.out, dtype=np.int32), later_axes) * axis.stride - axis.pad
        for later_axes, axis in enumerate(fastest_first)
    ]

    def is_outside(indices: Array, *starts: Array) -> Array:
        outside = np.zeros(indices.shape, bool)
        for axis, start in zip(fastest_first, starts, strict=True):
            indices, coordinate = np.divmod(indices, axis.size)
            outside |= coordinate >= axis.size - axis.cropped
            coordinate -= start
            outside |= (coordinate < 0) | (coordinate >= axis.span) | (coordinate % axis.dilation != 0)
        outside |= indices != 0  # what no axis has taken lies past the plane
        return outside

    wrong = blockwise(is_outside, mask, *window_starts)
    if wrong.any():
        index = [int(place) for place in np.unravel_index(wrong.argmax(), mask.shape)]
        raise JobError(f"index {mask[*index]} at {index} is outside its own window")


def random_mask(job: PoolJob, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw, for each output, any input of its window."""
    mask = np.zeros(shape, np.int32)
    for number, axis in enumerate(job.windows, start=1):
        later_axes = len(job.size) - number
        first, count = taps_inside(axis)
        tap = rng.integers(with_trailing_axes(count, later_axes), size=shape, dtype=np.int32)
        mask *= axis.size
        mask += with_trailing_axes(first, later_axes).astype(np.int32) + axis.dilation * tap
    return mask
