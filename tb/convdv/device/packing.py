"""A tensor that lies in memory in a format of the device's own."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Packed:
    """For `MemoryMappedDevice.stored`. An input needs `pack`, and a result `unpack`. Values are in logical order."""

    nbytes: int
    pack: Callable[[NDArray[Any]], bytes | NDArray[Any]] | None = None
    unpack: Callable[[NDArray[Any]], NDArray[Any]] | None = None  # gets the bytes as uint8
    writable: NDArray[Any] | None = None  # a boolean for each byte of a result; without it, all are

    def __post_init__(self) -> None:
        if not isinstance(self.nbytes, Integral) or self.nbytes < 0:
            raise ValueError(f"nbytes must be a whole number from 0, not {self.nbytes!r}")
        object.__setattr__(self, "nbytes", int(self.nbytes))
