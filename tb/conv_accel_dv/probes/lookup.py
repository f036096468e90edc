"""Looks up, in a job's tensors, the values that a launch's matrices stand for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.nests import Access, trips
from conv_accel_dv.driver.walk import Integers, Places, is_inside, walk
from convdv import Case, MemoryMappedDevice
from convdv_golden import DType, pack

Array = NDArray[Any]


class Focus(NamedTuple):
    """Says where one element of the result lies in a launch."""

    group: int
    row: int
    col: int
    address: int


class Line(NamedTuple):
    """Holds one line of an operand."""

    dtype: DType
    bits: Array  # all 0 for padding
    present: NDArray[np.bool_]  # false for padding
    zero: int = 0  # the zero point


class MemoryImage:
    """Holds the device's memory as the host left it."""

    def __init__(self, case: Case, device: MemoryMappedDevice) -> None:
        addresses = case.conditions.addresses
        self._by_base: dict[int, NDArray[np.uint8]] = {}
        for name, spec in device.stored(case.job).items():
            memory = np.zeros(spec.nbytes, np.uint8)
            values = case.inputs.get("prior" if name == "out" else name)
            if values is not None:
                pack(values, spec, memory)
            self._by_base[addresses[name]] = memory
        for name, table in device.tables(case.job).items():
            self._by_base[addresses[name]] = np.frombuffer(table.tobytes(), np.uint8)
        if size := device.workspace(case.job):
            self._by_base[addresses["workspace"]] = np.zeros(size, np.uint8)

    def read(self, addresses: Integers, dtype: DType) -> Array:
        """Return the bits of the elements at these addresses, and 0 outside every tensor."""
        bits = np.zeros(addresses.shape, f"u{dtype.size}")
        for base, memory in self._by_base.items():
            inside = (addresses >= base) & (addresses < base + memory.size)
            offsets = addresses[inside, None] - base + np.arange(dtype.size)
            bits[inside] = memory[offsets].view(bits.dtype).ravel()
        return bits

    def write(self, address: int, bits: int, dtype: DType) -> None:
        """Store the low bits of a word as one element."""
        base = max(base for base in self._by_base if base <= address)
        offset = address - base
        self._by_base[base][offset : offset + dtype.size] = list(bits.to_bytes(4, "little")[: dtype.size])


def line_of(access: Access, image: MemoryImage, group: int, line: int, depth: int) -> Line:
    """Return the first `depth` elements of one line of an operand."""
    fixed = np.array([line])
    running = np.arange(depth)
    by_pixel = _pixel_places(access, running if access.transposed else fixed)
    by_channel = _channel_places(access, group, fixed if access.transposed else running)
    view = access.view
    bits = image.read(view.base + by_pixel.offset + by_channel.offset, view.dtype)
    present = is_inside(access, by_pixel, by_channel)
    return Line(view.dtype, np.where(present, bits, 0), present, view.zero)


def find_focus(launch: Launch, address: int) -> Focus | None:
    """Return where the element at an address lies in a launch, or None if the launch does not write it."""
    result = launch.result
    pixel_offsets = _pixel_places(result, np.arange(trips(result.pixels))).offset
    channels = np.arange(trips(result.channels))
    for group in range(launch.groups):
        # For each channel, the offset that the pixel would need.
        needed = address - result.view.base - _channel_places(result, group, channels).offset
        hits = np.flatnonzero(np.isin(needed, pixel_offsets))
        if hits.size:
            channel = int(hits[0])
            pixel = int(np.argmax(pixel_offsets == needed[channel]))
            row, col = (channel, pixel) if result.transposed else (pixel, channel)
            return Focus(group, row, col, address)
    return None


def _pixel_places(access: Access, pixels: Integers) -> Places:
    return walk(access.pixels, pixels + access.first_pixel, access.view)


def _channel_places(access: Access, group: int, channels: Integers) -> Places:
    places = walk(access.channels, channels, access.view, access.first_channel + group * access.group.channels)
    return places._replace(offset=places.offset + group * access.group.stride)
