"""Every layout as one address formula: a base, a stride for each axis, and a block of channels.

This is worked out apart from the golden model's `pack`, so that each checks the other.
"""

from collections.abc import Sequence
from typing import NamedTuple

from convdv_golden import DType, Layout, TensorSpec

WORD_BYTES = 4


class View(NamedTuple):
    """Where a tensor's elements lie. Strides are in bytes, and spatial axes go w, h, d."""

    base: int
    dtype: DType
    outer_stride: int  # from one image, or one filter, to the next
    block_stride: int
    block: int = 1  # a power of two
    strides: tuple[int, ...] = (0, 0, 0)
    zero: int = 0  # the zero point

    def moved(self, position: Sequence[int]) -> "View":
        return self._replace(base=self.base + sum(i * s for i, s in zip(position, self.strides, strict=True)))


def whd(values: Sequence[int], fill: int) -> tuple[int, ...]:
    """A job's [D,] H, W values in the device's order, with `fill` for a missing depth."""
    return (*reversed(values), fill, fill, fill)[:3]


def lanes(spec: TensorSpec) -> int:
    """The channels that lie next to each other."""
    by_layout = {
        Layout.NCHW: 1,
        Layout.NCHW_VECT_C: WORD_BYTES // spec.dtype.size,
        Layout.NHWC: spec.shape[1],
        Layout.NC32HW32: 32,
        Layout.NC64HW64: 64,
    }
    return spec.lanes or by_layout[spec.layout]


def view_of(spec: TensorSpec, address: int, zero: int = 0) -> View:
    outer, channels, *size = spec.shape
    halo = whd(spec.halo, 0)
    width, height, depth = (extent + 2 * border for extent, border in zip(whd(size, 1), halo, strict=True))
    block = lanes(spec)
    filters_inside = spec.is_filter and spec.layout in (Layout.NC32HW32, Layout.NC64HW64)
    block_bytes = block * spec.dtype.size
    pixel = block_bytes * outer if filters_inside else block_bytes
    plane = pixel * width * height * depth
    outer_stride = block_bytes if filters_inside else plane * -(-channels // block)
    view = View(address, spec.dtype, outer_stride, plane, block, (pixel, pixel * width, pixel * width * height), zero)
    if spec.layout is Layout.NHWC or plane == block_bytes:  # the blocks follow each other without a gap
        view = view._replace(block=1, block_stride=spec.dtype.size)
    return view.moved(halo)
