"""A tensor that lies in memory in a format of the device's own."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Packed:
    """A format in memory that an adapter's `stored` gives for a tensor.

    Args:
        nbytes: The tensor's size in memory.
        pack: Turns the values, in logical order, into bytes. An input needs it.
        unpack: Turns the bytes, as an array of uint8, into the values. A result needs it.
        writable: A boolean for each byte of a result, which says whether the device may write it. By default all are.
    """

    nbytes: int
    pack: Callable[[NDArray[Any]], bytes | NDArray[Any]] | None = None
    unpack: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    writable: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.nbytes, Integral) or self.nbytes < 0:
            raise ValueError(f"nbytes must be a whole number from 0, not {self.nbytes!r}")
        object.__setattr__(self, "nbytes", int(self.nbytes))
