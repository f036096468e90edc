"""Where a tensor's elements lie in device memory.

Every layout is one scheme: channels are cut into blocks of lanes, and the lanes go last.
`nchw` has one lane a block, and `nhwc` has one block.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from convdv_golden.numbers.blocks import blockwise
from convdv_golden.numbers.formats import Array, DType, decode, encode

VECTOR_BYTES = 4


class Layout(StrEnum):
    """Names the order of a tensor's elements in device memory."""

    NCHW = "nchw"
    NCHW_VECT_C = "nchw_vect_c"
    NHWC = "nhwc"
    NC32HW32 = "nc32hw32"
    NC64HW64 = "nc64hw64"


class Role(IntEnum):
    """Says what a byte of a tensor's memory is for."""

    HALO = 0
    UNUSED_LANE = 1
    ELEMENT = 2


_INTERLEAVED_LANES = {Layout.NC32HW32: 32, Layout.NC64HW64: 64}


@dataclass(frozen=True)
class TensorSpec:
    """Describes one tensor of a job: its logical shape, and how it is stored.

    Attributes:
        name: What the operation calls it, such as "x" or "dw".
        shape: Its shape in logical order, whatever the layout.
        axes: A letter for each axis, for messages.
        dtype: The type of its elements.
        layout: The order of its elements in memory.
        halo: For each spatial axis, the unused border that is stored on both sides.
        is_filter: Whether it is a filter, which the interleaved layouts store in an order of its own.
        lanes: The channels in a block, if not as many as the layout has.
        channel_axis: The axis along which a bias and per-channel scales go. Layouts always cut axis 1 into blocks.
    """

    name: str
    shape: tuple[int, ...]
    axes: tuple[str, ...]
    dtype: DType
    layout: Layout = Layout.NCHW
    halo: tuple[int, ...] = ()
    is_filter: bool = False
    lanes: int | None = None
    channel_axis: int = 1

    @property
    def channels(self) -> int:
        """The length of `channel_axis`."""
        return self.shape[self.channel_axis]

    @cached_property
    def nbytes(self) -> int:
        """The bytes of device memory, halos and unused lanes included."""
        return math.prod(_blocked_shape(self)) * self.dtype.size


def pack(values: Array, spec: TensorSpec, memory: NDArray[np.uint8]) -> None:
    """Write a tensor into memory. Halos and unused lanes keep what they held.

    Args:
        values: The tensor in logical order.
        spec: How it is stored.
        memory: Exactly `spec.nbytes` bytes.
    """
    if values.shape != spec.shape:
        raise ValueError(f"{spec.name} has shape {spec.shape}, but the values have {values.shape}")
    for stored, logical in _matching_views(_words(memory, spec), encode(values, spec.dtype), spec):
        stored[...] = logical


def unpack(memory: NDArray[np.uint8], spec: TensorSpec) -> Array:
    """Return a tensor's values, in logical order, from exactly `spec.nbytes` bytes of `memory`."""
    bits = np.empty(spec.shape, f"u{spec.dtype.size}")
    for stored, logical in _matching_views(_words(memory, spec), bits, spec):
        logical[...] = stored
    return blockwise(lambda block: decode(block, spec.dtype), bits)


def byte_roles(spec: TensorSpec) -> NDArray[np.uint8]:
    """Return the `Role` of each byte of a tensor's memory. An unused lane inside a halo counts as halo."""
    roles = np.full(spec.nbytes, Role.HALO, np.uint8)
    inside = _interior(_words(roles, spec), spec)
    in_every_byte = int.from_bytes(b"\x01" * spec.dtype.size)
    inside[...] = Role.ELEMENT * in_every_byte
    if tail := _channels(spec) % _lanes(spec):
        inside[:, -1, tail:] = Role.UNUSED_LANE * in_every_byte
    return roles


def element_offset(spec: TensorSpec, index: Sequence[int]) -> int:
    """Return the distance in bytes from the start of a tensor's memory to the element at a logical `index`."""
    if len(index) != len(spec.shape) or not all(0 <= i < size for i, size in zip(index, spec.shape, strict=True)):
        raise IndexError(f"{tuple(index)} is outside {spec.name}, which has shape {spec.shape}")
    outer, *rest = map(int, index)
    channel, *position = rest or [0]
    block, lane = divmod(channel, _lanes(spec))
    stored_position = [place + halo for place, halo in zip(position, _halo(spec), strict=True)]
    blocked = (outer, block, lane, *stored_position)
    shape = _blocked_shape(spec)
    offset = 0
    for axis in _memory_order(spec):
        offset = offset * shape[axis] + blocked[axis]
    return offset * spec.dtype.size


def _channels(spec: TensorSpec) -> int:
    return spec.shape[1] if len(spec.shape) > 1 else 1


def _halo(spec: TensorSpec) -> tuple[int, ...]:
    return spec.halo or (0,) * len(spec.shape[2:])


def _lanes(spec: TensorSpec) -> int:
    if spec.lanes:
        return spec.lanes
    if spec.layout is Layout.NHWC:
        return _channels(spec)
    if spec.layout is Layout.NCHW_VECT_C:
        return VECTOR_BYTES // spec.dtype.size
    return _INTERLEAVED_LANES.get(spec.layout, 1)


def _blocked_shape(spec: TensorSpec) -> tuple[int, ...]:
    """Return the shape [N or K, blocks, lanes, *spatial axes with their halos]."""
    lanes = _lanes(spec)
    spatial = (size + 2 * halo for size, halo in zip(spec.shape[2:], _halo(spec), strict=True))
    return (spec.shape[0], -(-_channels(spec) // lanes), lanes, *spatial)


def _memory_order(spec: TensorSpec) -> tuple[int, ...]:
    """Return the axes of the blocked shape, from slowest to fastest in memory."""
    outer, block, lane, *spatial = range(3 + len(spec.shape[2:]))
    if spec.is_filter and spec.layout in _INTERLEAVED_LANES:
        return (block, *spatial, outer, lane)
    return (outer, block, *spatial, lane)


def _words(memory: NDArray[np.uint8], spec: TensorSpec) -> Array:
    """Return a view of memory with one unsigned word for each element."""
    if memory.dtype != np.uint8 or memory.shape != (spec.nbytes,):
        raise ValueError(f"{spec.name} needs {spec.nbytes} uint8 bytes, not {memory.dtype} of shape {memory.shape}")
    return memory.view(f"<u{spec.dtype.size}")


def _interior(words: Array, spec: TensorSpec) -> Array:
    """Return a view of memory in the blocked shape, without the halos."""
    shape = _blocked_shape(spec)
    order = _memory_order(spec)
    blocked = words.reshape([shape[axis] for axis in order]).transpose(
        [order.index(axis) for axis in range(len(order))]
    )
    inside = (slice(halo, halo + size) for size, halo in zip(spec.shape[2:], _halo(spec), strict=True))
    return blocked[:, :, :, *inside]


def _matching_views(words: Array, logical: Array, spec: TensorSpec) -> Iterator[tuple[Array, Array]]:
    """Yield views of the same elements in memory and in a logical array: the whole blocks, then a partial one."""
    stored = _interior(words, spec)
    lanes = _lanes(spec)
    logical = logical.reshape(spec.shape[0], _channels(spec), *spec.shape[2:])
    blocks, tail = divmod(_channels(spec), lanes)
    whole = stored[:, :blocks]
    yield whole, logical[:, : blocks * lanes].reshape(whole.shape)
    if tail:
        yield stored[:, blocks, :tail], logical[:, blocks * lanes :]
