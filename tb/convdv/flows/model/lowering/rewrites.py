"""Rewrites a convolution as another with the same sums, whose window or image suits a device."""

import math
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from .canonical import Array, Pair, Shape, framed


class _Piece(NamedTuple):
    """Holds those taps of one axis that fit one window of stride 1."""

    first_input: int
    taps: list[int]
    places: list[int]  # of those taps in the window


class Rewindow(NamedTuple):
    """Gives a convolution another filter size, and no stride or dilation.

    Each phase of the stride, and each piece of a larger filter, becomes further channels. With a filter of one tap
    this is im2col, and the convolution is then a matrix product.
    """

    before: Shape
    filter: Pair

    @property
    def shape(self) -> Shape:
        channels = self.before.channels * math.prod(len(self._pieces(axis)) for axis in range(2))
        return self.before._replace(channels=channels, filter=self.filter, stride=(1, 1), dilation=(1, 1))

    def input(self, x: Array) -> Array:
        sizes = [self.shape.inputs_for(self.before.out[axis], axis) for axis in range(2)]
        row_step, column_step = self.before.stride
        phases = (
            x[..., rows.first_input :: row_step, columns.first_input :: column_step] for rows, columns in self._all()
        )
        return np.concatenate([framed(phase, (0,) * 5, (*x.shape[:3], *sizes)) for phase in phases], axis=2)

    def weights(self, w: Array) -> Array:
        parts = []
        for rows, columns in self._all():
            part = np.zeros((*w.shape[:3], *self.filter), w.dtype)
            part[..., np.c_[rows.places], columns.places] = w[..., np.c_[rows.taps], columns.taps]
            parts.append(part)
        return np.concatenate(parts, axis=2)

    def undo(self, out: Array) -> Array:
        return out

    def _all(self) -> list[tuple[_Piece, _Piece]]:
        return list(product(self._pieces(0), self._pieces(1)))

    def _pieces(self, axis: int) -> list[_Piece]:
        stride = self.before.stride[axis]
        by_start = defaultdict[int, dict[int, int]](dict)
        for tap in range(self.before.filter[axis]):
            offset = tap * self.before.dilation[axis]
            place = offset // stride % self.filter[axis]
            by_start[offset - place * stride][tap] = place
        return [_Piece(start, list(places), list(places.values())) for start, places in by_start.items()]


class Refold(NamedTuple):
    """Lays the pixels of a convolution of one tap out in images of another size."""

    before: Shape
    out: Pair

    @property
    def shape(self) -> Shape:
        return self.before._replace(images=math.ceil(self.before.pixels / math.prod(self.out)), out=self.out)

    def input(self, x: Array) -> Array:
        return _refolded(x, self.shape)

    def weights(self, w: Array) -> Array:
        return w

    def undo(self, out: Array) -> Array:
        return _refolded(out, self.before)


Rewrite = Rewindow | Refold


def _refolded(values: Array, shape: Shape) -> Array:
    groups, _, channels, _, _ = values.shape
    pixels = framed(values.swapaxes(1, 2).reshape(groups, channels, -1), (0, 0, 0), (groups, channels, shape.pixels))
    return pixels.reshape(groups, channels, shape.images, *shape.out).swapaxes(1, 2)
