"""Gives every layout one address formula: a base, a stride for each axis, and a block of channels.

This is worked out apart from the golden model's `pack`, so that each checks the other.
"""

from collections.abc import Sequence
from typing import NamedTuple

from convdv_golden import DType, Layout, TensorSpec

WORD_BYTES = 4
AXES = 3  # w, h and d


class View(NamedTuple):
    """Says where a tensor's elements lie. Strides are in bytes, and spatial axes go w, h, d."""

    base: int
    dtype: DType
    outer_stride: int  # from one image, or one filter, to the next
    block_stride: int  # from one block of channels to the next
    block: int = 1  # the channels in a block; a power of two
    strides: tuple[int, ...] = (0, 0, 0)
    zero: int = 0  # the zero point

    def moved(self, position: Sequence[int]) -> "View":
        """Return the view that starts at this w, h and d."""
        offset = sum(index * stride for index, stride in zip(position, self.strides, strict=True))
        return self._replace(base=self.base + offset)

    def channel_offset(self, channel: int) -> int:
        """Return the bytes from a pixel's first channel to this one."""
        blocks, lane = divmod(channel, self.block)
        return blocks * self.block_stride + lane * self.dtype.size


def ceil_div(dividend: int, divisor: int) -> int:
    """Return the quotient, rounded up."""
    return -(-dividend // divisor)


def whd(values: Sequence[int], fill: int) -> tuple[int, ...]:
    """Return a job's [D,] H, W values in the device's order, with `fill` for each axis that the job lacks."""
    return (*reversed(values), fill, fill, fill)[:AXES]


def adjacent_channels(spec: TensorSpec) -> int:
    """Return how many of a pixel's channels lie next to each other."""
    by_layout = {
        Layout.NCHW: 1,
        Layout.NCHW_VECT_C: WORD_BYTES // spec.dtype.size,
        Layout.NHWC: spec.shape[1],
        Layout.NC32HW32: 32,
        Layout.NC64HW64: 64,
    }
    return spec.lanes or by_layout[spec.layout]


def view_of(spec: TensorSpec, address: int, zero: int = 0) -> View:
    """Return the view of a tensor that lies at `address`. It starts inside the halo."""
    outer, channels, *size = spec.shape
    halo = whd(spec.halo, 0)
    width, height, depth = (extent + 2 * border for extent, border in zip(whd(size, 1), halo, strict=True))
    block = adjacent_channels(spec)
    block_bytes = block * spec.dtype.size
    filters_inside = spec.is_filter and spec.layout in (Layout.NC32HW32, Layout.NC64HW64)
    pixel_bytes = block_bytes * outer if filters_inside else block_bytes
    plane_bytes = pixel_bytes * width * height * depth
    outer_stride = block_bytes if filters_inside else plane_bytes * ceil_div(channels, block)
    strides = (pixel_bytes, pixel_bytes * width, pixel_bytes * width * height)
    view = View(address, spec.dtype, outer_stride, plane_bytes, block, strides, zero)
    if spec.layout is Layout.NHWC or plane_bytes == block_bytes:  # the blocks follow each other without a gap
        view = view._replace(block=1, block_stride=spec.dtype.size)
    return view.moved(halo)
