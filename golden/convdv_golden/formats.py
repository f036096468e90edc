"""Number formats: rounding values to them, and turning values into raw bits and back."""

from enum import StrEnum
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from .blocks import Array as Array
from .blocks import blockwise


class DType(StrEnum):
    """The type of a tensor's elements."""

    INT8 = "int8"
    INT32 = "int32"
    E4M3 = "e4m3"
    E5M2 = "e5m2"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"

    @property
    def size(self) -> int:
        """Bytes an element in device memory."""
        return _NATIVE[self].itemsize

    @property
    def is_float(self) -> bool:
        return self not in (DType.INT8, DType.INT32)

    @property
    def holder(self) -> np.dtype[Any]:
        """The NumPy type that holds values of this type: float32 for every float type."""
        return np.dtype(np.float32) if self.is_float else _NATIVE[self]


_NATIVE: dict[DType, np.dtype[Any]] = {
    DType.INT8: np.dtype(np.int8),
    DType.INT32: np.dtype(np.int32),
    DType.E4M3: np.dtype(ml_dtypes.float8_e4m3fn),
    DType.E5M2: np.dtype(ml_dtypes.float8_e5m2),
    DType.FLOAT16: np.dtype(np.float16),
    DType.BFLOAT16: np.dtype(ml_dtypes.bfloat16),
    DType.FLOAT32: np.dtype(np.float32),
}


def float_info(dtype: DType) -> Any:
    """The `finfo` of a float type."""
    return ml_dtypes.finfo(_NATIVE[dtype])  # type: ignore[no-untyped-call]


def largest(dtype: DType) -> float:
    """The largest finite value of a type."""
    return float(float_info(dtype).max if dtype.is_float else np.iinfo(dtype.holder).max)


@np.errstate(all="ignore")
def convert(values: ArrayLike, dtype: DType) -> Array:
    """Round float32 values to `dtype`, to nearest even, as the device does with a result.

    Integers and 8-bit floats saturate, and NaN gives an integer 0. 16-bit floats overflow to infinity.
    """
    return blockwise(lambda block: _converted(block, dtype), np.asarray(values))


def _converted(values: Array, dtype: DType) -> Array:
    floats = np.asarray(values, np.float32)
    limit = largest(dtype)
    if not dtype.is_float:
        # float32 cannot hold the upper limit of int32.
        whole = np.rint(floats, dtype=np.float64 if dtype is DType.INT32 else np.float32)
        return np.where(np.isnan(whole), 0, np.clip(whole, -limit - 1, limit)).astype(dtype.holder)
    if dtype.size == 1:
        floats = np.asarray(np.clip(floats, -limit, limit))
    return floats.astype(_NATIVE[dtype]).astype(np.float32, copy=False)


@np.errstate(all="ignore")
def encode(values: ArrayLike, dtype: DType) -> Array:
    """The raw bits, as unsigned integers, of values that are exact in `dtype`."""
    return np.asarray(values, dtype.holder).astype(_NATIVE[dtype]).view(f"u{dtype.size}")


@np.errstate(all="ignore")
def decode(bits: ArrayLike, dtype: DType) -> Array:
    """The values that raw bits stand for."""
    return np.asarray(bits).astype(f"u{dtype.size}").view(_NATIVE[dtype]).astype(dtype.holder, copy=False)
