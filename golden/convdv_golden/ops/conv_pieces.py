"""Cuts a large convolution into smaller ones. Each gives a box of the result, from the same terms in the same order."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from convdv_golden.blocks import boxes
from convdv_golden.formats import Array
from convdv_golden.job import Job, Op, spatial_axes
from convdv_golden.windows import Axis

_Box = tuple[slice, ...]
_Piece = tuple[
    Job, _Box, dict[str, _Box]
]  # its job, its box of the result, and the boxes of the operands that it reads

# Each piece goes through one operand whole, which has to be worth it.
_FEWEST_LINES = 64


def in_pieces(
    work: Callable[[Job, Mapping[str, Array]], Array], job: Job, inputs: Mapping[str, Array], volume: int
) -> Array:
    """What `work(job, inputs)` gives, worked out for about `volume` elements of the result at a time."""
    shape = job.result.shape
    if math.prod(shape) <= volume:
        return work(job, inputs)
    if job.op is Op.CONV_WGRAD:
        filters = max(_FEWEST_LINES, volume // math.prod(shape[1:]))
        pieces = (_of_filters(job, *box) for box in boxes((job.groups, job.k // job.groups), filters))
    else:
        positions = max(_FEWEST_LINES, volume // shape[1])
        pieces = (_of_positions(job, *box) for box in boxes((job.n, *shape[2:]), positions))
    result = None
    for piece, box, read in pieces:
        read["prior"] = box
        values = work(piece, {name: array[read.get(name, ())] for name, array in inputs.items()})
        if result is None:
            result = np.empty(shape, values.dtype)
        result[box] = values
    assert result is not None
    return result


def _of_filters(job: Job, groups: slice, within: slice) -> _Piece:
    """Whole groups, or some filters of one."""
    k, c, count = job.k // job.groups, job.c // job.groups, groups.stop - groups.start
    filters = slice(groups.start * k + within.start, (groups.stop - 1) * k + within.stop)
    piece = replace(job, groups=count, c=count * c, k=filters.stop - filters.start)
    return piece, (filters,), {"dy": np.s_[:, filters], "x": np.s_[:, groups.start * c : groups.stop * c]}


def _of_positions(job: Job, images: slice, *cuts: slice) -> _Piece:
    narrowed = _for_outputs if job.op is Op.CONV_FPROP else _for_inputs
    axes, read = zip(*map(narrowed, spatial_axes(job), cuts), strict=True)
    size, _, _, _, pad, pad_end, _ = zip(*axes, strict=True)
    piece = replace(job, n=images.stop - images.start, size=size, pad=pad, pad_end=pad_end)
    return piece, (images, slice(None), *cuts), {job.operands[0].name: (images, slice(None), *read)}


def _for_outputs(axis: Axis, outputs: slice) -> tuple[Axis, slice]:
    """An axis with only these outputs, and the inputs that it keeps. Its padding may be negative."""
    first, end = outputs.start * axis.stride - axis.pad, (outputs.stop - 1) * axis.stride - axis.pad + axis.span
    kept = _within(first, end, axis.size)
    return axis._replace(size=kept.stop - kept.start, pad=kept.start - first, pad_end=end - kept.stop), kept


def _for_inputs(axis: Axis, inputs: slice) -> tuple[Axis, slice]:
    """An axis with only these inputs, and the outputs that it keeps. Its padding may be negative."""
    first, last = inputs.start + axis.pad, inputs.stop - 1 + axis.pad
    kept = _within((first - axis.span) // axis.stride + 1, last // axis.stride + 1, axis.out)
    pad, pad_end = first - kept.start * axis.stride, (kept.stop - 1) * axis.stride + axis.span - 1 - last
    return axis._replace(size=inputs.stop - inputs.start, pad=pad, pad_end=pad_end), kept


def _within(start: int, stop: int, length: int) -> slice:
    """Never empty, even where windows hold only padding."""
    start = min(max(start, 0), length - 1)
    return slice(start, min(max(stop, start + 1), length))
