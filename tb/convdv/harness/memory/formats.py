"""How a tensor's elements map to its bytes: by a layout of the golden model, or by the adapter's own functions."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.errors import SetupError
from convdv.device.packing import Packed
from convdv_golden import Role, TensorSpec, byte_roles, element_offset, mismatches, pack, unpack

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]


class LayoutFormat:
    """A tensor in one of the golden model's layouts."""

    def __init__(self, spec: TensorSpec) -> None:
        self._spec = spec

    def pack(self, values: NDArray[Any], into: Bytes) -> None:
        pack(values, self._spec, into)

    def unpack(self, data: Bytes) -> NDArray[Any]:
        return unpack(data, self._spec)

    def roles(self) -> NDArray[Any]:
        return byte_roles(self._spec)

    def elements_in(self, marked: Flags, data: Bytes) -> Flags:
        """Return the elements that have a marked byte."""
        found: Flags = unpack(marked.view(np.uint8), self._spec) != 0
        return found

    def offset(self, index: tuple[int, ...], data: Bytes) -> int:
        return element_offset(self._spec, index)


class OwnFormat:
    """A tensor that the adapter packs. Its functions are opaque, so an element's bytes are found by changing them."""

    def __init__(self, key: str, packed: Packed, spec: TensorSpec) -> None:
        self._key = key
        self._packed = packed
        self._spec = spec

    def pack(self, values: NDArray[Any], into: Bytes) -> None:
        given = self._call("pack", self._packed.pack, values)
        if not isinstance(given, bytes | bytearray | np.ndarray):
            raise self._fault(f"pack must return bytes or an array, not {type(given).__name__}")
        data = np.frombuffer(given.tobytes() if isinstance(given, np.ndarray) else given, np.uint8)
        if data.size != into.size:
            raise self._fault(f"pack returned {data.size:,} bytes, and nbytes is {into.size:,}")
        into[:] = data

    def unpack(self, data: Bytes) -> NDArray[Any]:
        values = np.asarray(self._call("unpack", self._packed.unpack, data))
        holder = self._spec.dtype.holder
        if values.shape != tuple(self._spec.shape):
            raise self._fault(f"unpack returned the shape {values.shape}, and the result has {self._spec.shape}")
        if values.dtype.kind not in ("f" if holder.kind == "f" else "iub"):
            raise self._fault(f"unpack returned {values.dtype}, and the result is {self._spec.dtype}")
        # A wider integer that is out of range stays as it is: cut down, it might equal the expected one.
        held = values.astype(holder)
        return held if holder.kind == "f" or (held == values).all() else values

    def roles(self) -> NDArray[Any]:
        size = self._packed.nbytes
        writable = np.ones(size, bool) if self._packed.writable is None else np.ravel(self._packed.writable)
        if writable.size != size:
            raise self._fault(f"writable has {writable.size:,} entries, and nbytes is {size:,}")
        return np.where(writable, np.uint8(Role.ELEMENT), np.uint8(Role.HALO))

    def elements_in(self, marked: Flags, data: Bytes) -> Flags:
        """Return the elements that depend on a marked byte. It tries several changes, since any one may cancel out."""
        values = self.unpack(data)
        found = np.zeros(self._spec.shape, bool)
        for other in (~data, np.zeros_like(data), np.ones_like(data)):
            found |= mismatches(values, self.unpack(np.where(marked, other, data)))
        return found

    def offset(self, index: tuple[int, ...], data: Bytes) -> int:
        """Return the first byte that an element depends on."""
        offsets = np.arange(data.size)
        return bisect_left(range(data.size - 1), True, key=lambda last: self.elements_in(offsets <= last, data)[index])

    def _call(self, name: str, function: Callable[[NDArray[Any]], Any] | None, argument: NDArray[Any]) -> Any:
        if function is None:
            raise self._fault(f"it needs `{name}`")
        try:
            return function(argument.copy())
        except Exception as error:
            raise self._fault(f"{name} raised {type(error).__name__}: {error}") from None

    def _fault(self, words: str) -> SetupError:
        return SetupError(f"the adapter's Packed for '{self._key}': {words}")
