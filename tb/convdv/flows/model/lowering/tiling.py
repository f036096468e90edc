"""Cuts a convolution into tiles that are all one job of the device. The tiles at the ends are filled with zeros."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from convdv_golden import MatmulJob

from .canonical import Array, ProductJob, Shape, framed


class Extents(NamedTuple):
    """Holds a number for each axis along which a convolution is cut."""

    groups: int
    images: int
    filters: int
    rows: int
    columns: int
    channels: int


def extents_of(shape: Shape) -> Extents:
    """Return the sizes of a convolution. Its rows and columns are those of the result."""
    rows, columns = shape.out
    return Extents(shape.groups, shape.images, shape.filters, rows, columns, shape.channels)


class _Window(NamedTuple):
    """Says how a job's axis serves for a tile. A device that always pads gives outputs at its edges that are no use."""

    size: int = 1
    lead: int = 0  # inputs before the tile's first
    first_output: int = 0
    outputs: int = 1


@dataclass(frozen=True)
class Tiling:
    """Holds a convolution, and the job that computes one tile of it.

    Attributes:
        shape: The convolution.
        job: The job, which has the same window.
        most_channels: How many channels the accumulator can add up. Any further ones of the job are zero.
        one_filter: Whether only the job's first filter counts.
    """

    shape: Shape
    job: ProductJob
    most_channels: int
    one_filter: bool

    @cached_property
    def room(self) -> Extents:
        """What the job holds."""
        job = self.job
        rows, columns = (window.outputs for window in self._windows)
        if isinstance(job, MatmulJob):
            return Extents(job.batch, 1, job.n, rows, columns, job.k)
        return Extents(job.groups, job.n, job.k // job.groups, rows, columns, job.c // job.groups)

    @property
    def steps(self) -> Extents:
        """What a tile takes of the convolution."""
        room = self.room
        filters = 1 if self.one_filter else room.filters
        return room._replace(filters=filters, channels=min(room.channels, self.most_channels))

    @property
    def counts(self) -> Extents:
        """How many tiles there are along each axis."""
        return Extents(*(math.ceil(size / step) for size, step in zip(extents_of(self.shape), self.steps, strict=True)))

    def tiles(self) -> Iterator[Extents]:
        """Yield where each tile starts."""
        starts = (range(0, size, step) for size, step in zip(extents_of(self.shape), self.steps, strict=True))
        return map(Extents._make, product(*starts))

    def input(self, x: Array, tile: Extents) -> Array:
        """Return a tile's input as its job takes it."""
        room, (rows, columns), (row_step, column_step) = self.room, self._windows, self.shape.stride
        starts = (
            tile.groups,
            tile.images,
            0,
            tile.rows * row_step - rows.lead,
            tile.columns * column_step - columns.lead,
        )
        sizes = (room.groups, room.images, room.channels, rows.size, columns.size)
        part = framed(self._channels_of(x, tile), starts, sizes)
        if isinstance(self.job, MatmulJob):
            return part[:, 0, :, 0, :].swapaxes(1, 2)
        return part.swapaxes(0, 1).reshape(self.job.inputs["x"].shape)

    def weights(self, w: Array, tile: Extents) -> Array:
        """Return a tile's weights as its job takes them."""
        room = self.room
        part = framed(
            self._channels_of(w, tile), (tile.groups, tile.filters, 0), (room.groups, room.filters, room.channels)
        )
        if isinstance(self.job, MatmulJob):
            return part[..., 0, 0].swapaxes(1, 2)
        return (np.flip(part, (3, 4)) if self.job.mode == "conv" else part).reshape(self.job.inputs["w"].shape)

    def vector(self, by_filter: Array, tile: Extents) -> Array:
        """Return a tile's part of an array that has an entry for each filter. Spare filters repeat the last one's."""
        groups = np.minimum(tile.groups + np.arange(self.room.groups), self.shape.groups - 1)
        filters = np.minimum(tile.filters + np.arange(self.room.filters), self.shape.filters - 1)
        part: Array = by_filter[np.ix_(groups[:1] if isinstance(self.job, MatmulJob) else groups, filters)]
        return part.reshape(-1, *by_filter.shape[2:])

    def add_result(self, total: Array, out: Array, tile: Extents) -> None:
        """Add a job's result to its place in that of the convolution."""
        room, (rows, columns) = self.room, self._windows
        if isinstance(self.job, MatmulJob):
            part = out.swapaxes(1, 2)[:, None, :, None, :]
        else:
            part = out.reshape(room.images, room.groups, room.filters, *out.shape[2:]).swapaxes(0, 1)
        place = total[tuple(slice(start, start + size) for start, size in zip(tile[:5], self.steps, strict=False))]
        place += framed(part, (0, 0, 0, rows.first_output, columns.first_output), place.shape)

    def _channels_of(self, values: Array, tile: Extents) -> Array:
        return values[:, :, tile.channels : tile.channels + self.steps.channels]

    @cached_property
    def _windows(self) -> list[_Window]:
        if isinstance(self.job, MatmulJob):
            return [_Window(), _Window(size=self.job.m, outputs=self.job.m)]
        windows = []
        for axis in self.job.windows:
            lead = -axis.pad % axis.stride
            first_output = (axis.pad + lead) // axis.stride
            whole_windows = (axis.size - lead - axis.span) // axis.stride + 1
            windows.append(_Window(axis.size, lead, first_output, min(whole_windows, axis.out - first_output)))
        return windows
