"""Cuts a large convolution into smaller ones. Each gives a box of the result, from the same terms in the same order."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convdv_golden.jobs.job import Op
from convdv_golden.numbers.blocks import Box, boxes
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.tensors.windows import Axis

from .job import ConvJob

# Each piece goes through one operand whole, which has to be worth it.
_FEWEST_LINES = 64
_ALL = slice(None)


class _Piece(NamedTuple):
    job: ConvJob
    result: Box
    operands: dict[str, Box]  # an input that is not here is read whole


def in_pieces(work: Callable[[ConvJob, Arrays], Array], job: ConvJob, inputs: Arrays, volume: int) -> Array:
    """Return what `work(job, inputs)` does, worked out for about `volume` elements of the result at a time."""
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
    for piece in pieces:
        read = piece.operands | {"prior": piece.result}
        values = work(piece.job, {name: array[read.get(name, ())] for name, array in inputs.items()})
        if result is None:
            result = np.empty(shape, values.dtype)
        result[piece.result] = values
    assert result is not None
    return result


def _of_filters(job: ConvJob, groups: slice, within_group: slice) -> _Piece:
    """Return the piece of wgrad that gives the filters of whole groups, or some filters of one."""
    group_filters = job.k // job.groups
    group_channels = job.c // job.groups
    filters = slice(
        groups.start * group_filters + within_group.start, (groups.stop - 1) * group_filters + within_group.stop
    )
    channels = slice(groups.start * group_channels, groups.stop * group_channels)
    piece = replace(job, groups=_length(groups), c=_length(channels), k=_length(filters))
    return _Piece(piece, (filters,), {"dy": (_ALL, filters), "x": (_ALL, channels)})


def _of_positions(job: ConvJob, images: slice, *cuts: slice) -> _Piece:
    """Return the piece of fprop or dgrad that gives every channel of a box of positions."""
    narrowed = _for_outputs if job.op is Op.CONV_FPROP else _for_inputs
    axes, read = zip(*map(narrowed, job.windows, cuts), strict=True)
    piece = replace(
        job,
        n=_length(images),
        size=tuple(axis.size for axis in axes),
        pad=tuple(axis.pad for axis in axes),
        pad_end=tuple(axis.pad_end for axis in axes),
    )
    return _Piece(piece, (images, _ALL, *cuts), {job.operands[0].name: (images, _ALL, *read)})


def _for_outputs(axis: Axis, outputs: slice) -> tuple[Axis, slice]:
    """Return an axis with only these outputs, and the inputs that it keeps. Its padding may be negative."""
    first = outputs.start * axis.stride - axis.pad
    end = (outputs.stop - 1) * axis.stride - axis.pad + axis.span
    kept = _within(first, end, axis.size)
    return axis._replace(size=_length(kept), pad=kept.start - first, pad_end=end - kept.stop), kept


def _for_inputs(axis: Axis, inputs: slice) -> tuple[Axis, slice]:
    """Return an axis with only these inputs, and the outputs that it keeps. Its padding may be negative."""
    first = inputs.start + axis.pad
    last = inputs.stop - 1 + axis.pad
    kept = _within((first - axis.span) // axis.stride + 1, last // axis.stride + 1, axis.out)
    pad = first - kept.start * axis.stride
    pad_end = (kept.stop - 1) * axis.stride + axis.span - 1 - last
    return axis._replace(size=_length(inputs), pad=pad, pad_end=pad_end), kept


def _within(start: int, stop: int, length: int) -> slice:
    """Clip a slice to an axis. It is never empty, even where windows hold only padding."""
    start = min(max(start, 0), length - 1)
    return slice(start, min(max(stop, start + 1), length))


def _length(cut: slice) -> int:
    return int(cut.stop - cut.start)
