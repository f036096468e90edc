"""Looks up, in a job's tensors, the values that a launch's matrices stand for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv import Case, MemoryMappedDevice
from convdv_golden import DType, pack

from .launch import Launch
from .nests import Access, Loop, Loops, trips

Integers = NDArray[np.int64]


class Focus(NamedTuple):
    """Where one element of the result lies in a launch."""

    group: int
    row: int
    col: int
    address: int


class Line(NamedTuple):
    """One line of an operand. Padding has no bits set."""

    dtype: DType
    bits: NDArray[Any]
    present: NDArray[np.bool_]
    zero: int = 0


class Image:
    """Device memory as the host left it."""

    def __init__(self, case: Case, device: MemoryMappedDevice) -> None:
        self._tensors: dict[int, NDArray[np.uint8]] = {}
        addresses, specs = case.conditions.addresses, device.stored(case.job)
        for key, spec in specs.items():
            memory = self._tensors[addresses[key]] = np.zeros(spec.nbytes, np.uint8)
            if (values := case.inputs.get("prior" if key == "out" else key)) is not None:
                pack(values, spec, memory)
        for key, table in device.tables(case.job).items():
            self._tensors[addresses[key]] = np.frombuffer(table.tobytes(), np.uint8)
        if size := device.workspace(case.job):
            self._tensors[addresses["workspace"]] = np.zeros(size, np.uint8)

    def read(self, addresses: Integers, dtype: DType) -> NDArray[Any]:
        bits = np.zeros(addresses.shape, f"u{dtype.size}")
        for base, memory in self._tensors.items():
            inside = (addresses >= base) & (addresses < base + memory.size)
            bits[inside] = memory[addresses[inside, None] - base + np.arange(dtype.size)].view(bits.dtype).ravel()
        return bits

    def write(self, address: int, bits: int, dtype: DType) -> None:
        base = max(base for base in self._tensors if base <= address)
        self._tensors[base][address - base :][: dtype.size] = list(bits.to_bytes(4, "little")[: dtype.size])


def _walked(loops: Loops, index: Integers) -> Mapping[str, Integers]:
    """The bytes, channels and coordinates that a nest has moved by after `index` trips."""
    moved = {"bytes": 0 * index, "channels": 0 * index, "coordinates": np.zeros((3, len(index)), np.int64)}
    for loop in loops:
        index, trip = np.divmod(index, loop.count)
        moved["bytes"] += trip * loop.stride
        moved["channels"] += trip * loop.channels
        if loop.axis is not None:
            moved["coordinates"][loop.axis] += trip * loop.step
    return moved


def _located(access: Access, group: int, pixel: Integers, channel: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Each element's address, and whether it is inside the tensor."""
    view, by_pixel = access.view, _walked(access.pixels, pixel + access.first_pixel)
    by_channel = _walked(access.channels, channel)
    blocks, lane = np.divmod(access.first_channel + group * access.group.channels + by_channel["channels"], view.block)
    offset = group * access.group.stride + by_pixel["bytes"] + by_channel["bytes"]
    at = np.array(access.origin)[:, None] + by_pixel["coordinates"] + by_channel["coordinates"]
    inside = ((at >= 0) & (at < np.array(access.extent)[:, None])).all(axis=0)
    return view.base + offset + blocks * view.block_stride + lane * view.dtype.size, inside


def line_of(access: Access, image: Image, group: int, line: int, depth: int) -> Line:
    fixed, running = np.array([line]), np.arange(depth)
    addresses, inside = _located(access, group, *((running, fixed) if access.transposed else (fixed, running)))
    view = access.view
    return Line(view.dtype, np.where(inside, image.read(addresses, view.dtype), 0), inside, view.zero)


def find_focus(launch: Launch, address: int) -> Focus | None:
    """None if the launch does not write that address."""
    result, zero = launch.result, np.array([0])
    by_pixel = _located(result._replace(channels=(Loop(1),)), 0, np.arange(trips(result.pixels)), zero)[0]
    channels = np.arange(trips(result.channels))
    for group in range(result.group.count):
        wanted = address - (_located(result, group, zero, channels)[0] - result.view.base)
        if (hits := np.flatnonzero(np.isin(wanted, by_pixel))).size:
            pixel, channel = int(np.argmax(by_pixel == wanted[hits[0]])), int(hits[0])
            return Focus(group, *((channel, pixel) if result.transposed else (pixel, channel)), address)
    return None
