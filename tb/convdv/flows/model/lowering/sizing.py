"""Finds the largest tiles that a device takes, for one kind of job."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from convdv.device.base import Device, refusal_of
from convdv.device.job_options import additions_of
from convdv.device.limits import Limit, refusal
from convdv.device.values import allows, between, narrowed, on_axis
from convdv.flows.model.forms import changed_tensors
from convdv_golden import ConvJob, JobError, MatmulJob, Op, make_job

from .canonical import Shape
from .tiling import Extents, Tiling, extents_of

ANY_SIZE = range(1, 65_536)
_GRANULES = (1, 4, 16, 64)  # an adapter's `refusal` may want multiples of one, or no less


class JobKind(NamedTuple):
    """Holds all of a tile's job but its sizes.

    Attributes:
        limit: The entry of the device's limits that is to take it.
        keys: Its keys, without its sizes and its window.
        own_arrays: The arrays of the device's own that the lowering can give.
        most_terms: How many products the accumulator can add up.
        whole_sums: Whether each sum must be in one job, since the device finishes it.
        one_filter: Whether a job has only one filter that counts.
        grouped: Whether a job has several whole groups.
    """

    limit: Limit
    keys: Mapping[str, Any]
    own_arrays: Sequence[str]
    most_terms: float
    whole_sums: bool
    one_filter: bool
    grouped: bool


def tiling_for(shape: Shape, kind: JobKind, device: Device) -> Tiling | None:
    """Return a cut of the convolution into few jobs of this kind that the device takes, or None."""
    sizing = _Sizing(shape, kind, device)
    if not sizing.is_within_limits():
        return None
    for granule, is_square in product(_GRANULES, (False, True)):
        if tiling := sizing.search(granule, is_square):
            return tiling
    return None


class _Sizing:
    """Searches among the numbers of tiles along each axis."""

    def __init__(self, shape: Shape, kind: JobKind, device: Device) -> None:
        self._shape = shape
        self._kind = kind
        self._device = device
        self._extents = extents_of(shape)
        self._is_product = kind.keys["op"] is Op.MATMUL
        self._most_channels = int(min(kind.most_terms / math.prod(shape.filter), ANY_SIZE[-1]))
        self._allowed = self._allowed_sizes()

    def is_within_limits(self) -> bool:
        """Return whether the limits take such jobs at all. Then only the windows and `refusal` are left to please."""
        if not (self._most_channels and all(self._allowed)):
            return False
        tiling = self._tiling(self._fewest(), 1, False)
        if not tiling:
            tiling = self._tiling(self._most(), 1, False)  # the whole may be too large to be a job
        return bool(tiling and not refusal([self._kind.limit], tiling.job))

    def search(self, granule: int, is_square: bool) -> Tiling | None:
        """Halve the longest axis until the device takes the tile, and then undo the halvings that it can do without."""
        counts, most = self._fewest(), self._most()
        halvings = []
        while not (tiling := self._taken(counts, granule, is_square)):
            open_axes = [axis for axis, count in enumerate(counts) if count < most[axis]]
            if not open_axes:
                return None
            axis = max(open_axes, key=lambda axis: self._extents[axis] / counts[axis])
            halvings.append((axis, counts[axis]))
            counts[axis] = min(2 * counts[axis], most[axis])
        for axis, count in reversed(halvings):
            fewer = [*counts[:axis], count, *counts[axis + 1 :]]
            if larger := self._taken(fewer, granule, is_square):
                tiling, counts = larger, fewer
        return tiling

    def _fewest(self) -> list[int]:
        """Return the fewest tiles along each axis that the limits leave."""
        groups, images, filters, rows, columns, channels = (sizes[-1] for sizes in self._allowed)
        (row_span, column_span), (row_step, column_step) = self._shape.span, self._shape.stride
        rows, columns = (rows - row_span) // row_step + 1, (columns - column_span) // column_step + 1
        largest = Extents(groups, images, filters, rows, columns, min(channels, self._most_channels))
        return [math.ceil(size / most) for size, most in zip(self._extents, largest, strict=True)]

    def _most(self) -> list[int]:
        most = self._extents
        if self._kind.grouped:
            most = most._replace(filters=1)
        return list(most._replace(channels=1) if self._kind.whole_sums or self._kind.grouped else most)

    def _taken(self, counts: Sequence[int], granule: int, is_square: bool) -> Tiling | None:
        tiling = self._tiling(counts, granule, is_square)
        if not tiling or min(tiling.room) < 1 or (self._kind.whole_sums and tiling.counts.channels > 1):
            return None
        return (
            None
            if changed_tensors(tiling.job, self._kind.own_arrays) or refusal_of(self._device, tiling.job)
            else tiling
        )

    def _tiling(self, counts: Sequence[int], granule: int, is_square: bool) -> Tiling | None:
        """Return the cut into about so many tiles along each axis, or None if their job is not a valid one."""
        wish = Extents(*(math.ceil(size / count) for size, count in zip(self._extents, counts, strict=True)))
        # A device that always pads may have to start its first whole window a little way in.
        rows, columns = (
            self._shape.inputs_for(outputs, axis) + (self._shape.stride[axis] - 1) * ("pad" in self._kind.keys)
            for axis, outputs in enumerate((wish.rows, wish.columns))
        )
        if is_square:
            rows = columns = max(rows, columns)
        rounded = (math.ceil(size / granule) * granule for size in (wish.filters, rows, columns, wish.channels))
        wishes = (wish.groups, wish.images, *rounded)
        sizes = Extents(*(_at_least(size, allowed) for size, allowed in zip(wishes, self._allowed, strict=True)))
        try:
            job = make_job(additions_of(self._device), **self._kind.keys, **self._size_keys(sizes))
        except JobError:
            return None
        assert isinstance(job, ConvJob | MatmulJob)
        return Tiling(self._shape, job, self._most_channels, self._kind.one_filter)

    def _size_keys(self, sizes: Extents) -> dict[str, Any]:
        if self._is_product:
            return {"batch": sizes.groups, "m": sizes.columns, "n": sizes.filters, "k": sizes.channels}
        shape = self._shape
        return {
            "groups": sizes.groups,
            "n": sizes.images,
            "c": sizes.groups * sizes.channels,
            "k": sizes.groups * sizes.filters,
            "size": [sizes.rows, sizes.columns],
            "filter": list(shape.filter),
            "stride": list(shape.stride),
            "dilation": list(shape.dilation),
        }

    def _allowed_sizes(self) -> list[Sequence[int]]:
        """Return the sizes that the limit lets a job have along each axis. Rows and columns are those of its input."""
        limit, shape, kind = self._kind.limit, self._shape, self._kind

        def of(key: str, axis: int = -1) -> Sequence[int]:
            return narrowed(ANY_SIZE, on_axis(limit.get(key), axis))

        groups: Sequence[int] = [1]
        filters, channels = (of("n"), of("k")) if self._is_product else (of("k"), of("c"))
        if kind.one_filter:
            filters = filters[:1]
        if self._is_product:
            return [of("batch") if kind.grouped else groups, [1], filters, [1], of("m"), channels]
        if kind.grouped:
            groups = [
                count
                for count in between(of("groups"), high=_at_least(shape.groups, of("groups")))
                if allows(limit.get("c"), "c", count * shape.channels)
                and allows(limit.get("k"), "k", count * shape.filters)
            ]
            filters, channels = [shape.filters], [shape.channels]
        rows, columns = (between(of("size", axis - 2), low=shape.span[axis]) for axis in range(2))
        return [groups, of("n"), filters, rows, columns, channels]


def _at_least(size: int, allowed: Sequence[int]) -> int:
    """Return the smallest allowed size that is no less than this one, or else the largest."""
    return allowed[min(bisect_left(allowed, size), len(allowed) - 1)]
