"""Number formats. A `DType` is the name of one, and its `number_format` is the value that says what it is."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from convdv_golden.errors import JobError, shown
from convdv_golden.names import OpenEnum
from convdv_golden.values import read_name, suggestion, usual_spelling

from .blocks import Array as Array
from .blocks import blockwise

Arrays = Mapping[str, Array]

WIDEST_OPERAND = 32
WIDEST_NARROW = 16
WIDEST_INTEGER = 64
FLOAT32_DIGITS = 24  # float32 holds every integer of so many bits
FLOAT64_DIGITS = 53


@dataclass(frozen=True)
class IntFormat:
    """Describes unsigned or two's complement integers. In memory they are extended to 1, 2, 4 or 8 bytes.

    Attributes:
        name: What jobs call the format.
        bits: Its width, up to 64, with the sign.
        signed: Whether it has negative values.
    """

    name: str
    bits: int
    signed: bool = True

    def __post_init__(self) -> None:
        fewest = 2 if self.signed else 1
        if not isinstance(self.bits, int) or not fewest <= self.bits <= WIDEST_INTEGER:
            raise JobError(f"format {self.name}: bits must be from {fewest} to {WIDEST_INTEGER}, not {self.bits!r}")

    @cached_property
    def size(self) -> int:
        """The bytes of an element in memory."""
        return next(size for size in (1, 2, 4, 8) if self.bits <= 8 * size)

    @cached_property
    def holder(self) -> np.dtype[Any]:
        """The narrowest NumPy type that holds every value."""
        return np.dtype(f"{'i' if self.signed else 'u'}{self.size}")

    @property
    def low(self) -> int:
        """The lowest value."""
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        """The highest value."""
        return self.low + (1 << self.bits) - 1

    def round(self, floats: Array) -> Array:
        """Round floats to nearest even, and saturate them. NaN gives 0."""
        whole = np.rint(floats, dtype=np.float32 if self.bits <= FLOAT32_DIGITS else np.float64)
        whole = np.where(np.isnan(whole), 0, np.clip(whole, float(self.low), float(self.high)))
        if self.bits <= FLOAT64_DIGITS:
            return whole.astype(self.holder)
        over = whole == float(self.high)  # which float64 rounds up, to past the range
        return np.where(over, self.holder.type(self.high), np.where(over, 0, whole).astype(self.holder))

    def encode(self, values: Array) -> Array:
        """Return the raw bits of values, as unsigned integers."""
        return values.astype(self.holder).view(f"u{self.size}")

    def decode(self, bits: Array) -> Array:
        """Return the values of raw bits. Every bit counts, so a wrong extension shows as a wrong value."""
        return bits.view(self.holder)


@dataclass(frozen=True)
class FloatFormat:
    """Describes floats as a type of NumPy or ml_dtypes stores them. Their values are held as float32.

    Attributes:
        name: What jobs call the format.
        native: The type of NumPy or ml_dtypes, of up to 32 bits.
        saturates: Whether a result past the range becomes the largest value, and not infinity.
    """

    name: str
    native: DTypeLike
    _: KW_ONLY
    saturates: bool = False

    def __post_init__(self) -> None:
        try:
            fits = self.size <= 4 and self.low < 0
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise JobError(f"format {self.name}: needs a signed float type of up to 32 bits, not {self.native!r}")

    @cached_property
    def info(self) -> Any:
        """The type's `finfo`: `nexp`, `nmant`, `eps`, `smallest_subnormal` and so on."""
        return ml_dtypes.finfo(np.dtype(self.native))  # type: ignore[no-untyped-call]

    @cached_property
    def size(self) -> int:
        """The bytes of an element in memory."""
        return np.dtype(self.native).itemsize

    @property
    def bits(self) -> int:
        return int(self.info.bits)

    @property
    def signed(self) -> bool:
        return True

    @property
    def holder(self) -> np.dtype[Any]:
        return np.dtype(np.float32)

    @property
    def low(self) -> float:
        return float(self.info.min)

    @property
    def high(self) -> float:
        return float(self.info.max)

    @cached_property
    def has_infinity(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isinf(np.float32(np.inf).astype(self.native).astype(np.float32)))

    def round(self, floats: Array) -> Array:
        """Round floats to nearest even."""
        if self.saturates:
            floats = np.asarray(np.clip(floats, self.low, self.high))
        return floats.astype(self.native).astype(np.float32, copy=False)

    def encode(self, values: Array) -> Array:
        """Return the raw bits of values, as unsigned integers."""
        return values.astype(self.native).view(f"u{self.size}")

    def decode(self, bits: Array) -> Array:
        """Return the values of raw bits."""
        return bits.view(self.native).astype(np.float32, copy=False)


Format = IntFormat | FloatFormat
_UNSIGNED = {f"uint{bits}": IntFormat(f"uint{bits}", bits, signed=False) for bits in range(1, WIDEST_INTEGER + 1)}
_SIGNED = {f"int{bits}": IntFormat(f"int{bits}", bits) for bits in range(2, WIDEST_INTEGER + 1)}
_EVERY_WIDTH = _UNSIGNED | _SIGNED


class DType(OpenEnum):
    """Names the type of a tensor's elements. `DType("uint4")` and every other width exist without being `known`."""

    INT8 = "int8"
    INT32 = "int32"
    E4M3 = "e4m3"
    E5M2 = "e5m2"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"

    @classmethod
    def _implicit(cls) -> Mapping[str, Any]:
        return _EVERY_WIDTH

    @cached_property
    def number_format(self) -> Format:
        """The format that this name stands for."""
        definition: Format = self._definition
        return definition

    @property
    def int_format(self) -> IntFormat:
        """The `number_format` of an integer type."""
        assert isinstance(self.number_format, IntFormat)
        return self.number_format

    @cached_property
    def size(self) -> int:
        """The bytes of an element in device memory."""
        return self.number_format.size

    @cached_property
    def is_float(self) -> bool:
        return isinstance(self.number_format, FloatFormat)

    @cached_property
    def holder(self) -> np.dtype[Any]:
        """The NumPy type that holds values of this type: float32 for every float type."""
        return self.number_format.holder

    @property
    def is_operand(self) -> bool:
        """Whether it can be a job's `dtype`. Wider integers are only for results."""
        return self.is_float or self.number_format.bits <= WIDEST_OPERAND

    @property
    def is_narrow(self) -> bool:
        """Whether it is a float type, or an integer type that is far narrower than a sum."""
        return self.is_float or self.number_format.bits <= WIDEST_NARROW

    @property
    def sum_type(self) -> "DType":
        """The type in which products of this type are added."""
        return DType.FLOAT32 if self.is_float else DType.INT32

    @property
    def epilogue_type(self) -> "DType":
        """The type in which a result of this type is scaled, and which its bias has."""
        return self if self is self.sum_type else DType.FLOAT32


def register_format(definition: Format) -> DType:
    """Make a format's name a type that jobs, job files and limits take.

    Args:
        definition: The format. Its name may be registered again, unless it is built in.

    Returns:
        The new type.
    """
    if not isinstance(definition, Format):
        raise JobError(f"register_format takes an IntFormat or a FloatFormat, not {definition!r}")
    return DType._define(definition.name, definition)


register_format(IntFormat("int8", 8))
register_format(IntFormat("int32", 32))
register_format(FloatFormat("e4m3", ml_dtypes.float8_e4m3fn, saturates=True))
register_format(FloatFormat("e5m2", ml_dtypes.float8_e5m2, saturates=True))
register_format(FloatFormat("float16", np.float16))
register_format(FloatFormat("bfloat16", ml_dtypes.bfloat16))
register_format(FloatFormat("float32", np.float32))


def operand_types() -> list[DType]:
    """Return the known types that can be a job's `dtype`."""
    return [dtype for dtype in DType.known() if dtype.is_operand]


def read_known_operand_type(value: object) -> DType:
    """Read the name of one of the `operand_types`."""
    return read_name(operand_types(), value)


def read_type(value: object, widest: int = WIDEST_INTEGER) -> DType:
    """Read the name of a float type, or of any integer type of up to `widest` bits."""
    name = usual_spelling(value)
    with suppress(ValueError):
        dtype = DType(name)
        if dtype.is_float or dtype.number_format.bits <= widest:
            return dtype
    known = [dtype for dtype in DType.known() if dtype.is_float or dtype.number_format.bits <= widest]
    raise JobError(
        f"must be one of {', '.join(known)}, not {shown(value)}{suggestion(name, [*known, 'uint8'])}"
        f" (int2 to int{widest} and uint1 to uint{widest} serve too)"
    )


def float_info(dtype: DType) -> Any:
    """Return the `finfo` of a float type."""
    assert isinstance(dtype.number_format, FloatFormat)
    return dtype.number_format.info


def largest(dtype: DType) -> float:
    """Return the largest finite value of a type."""
    return float(dtype.number_format.high)


@np.errstate(all="ignore")
def convert(values: ArrayLike, dtype: DType) -> Array:
    """Round float32 values to `dtype`, to nearest even, as the device does with a result.

    Integers and 8-bit floats saturate, and NaN gives an integer 0. 16-bit floats overflow to infinity.

    Returns:
        An array of the type's `holder`.
    """
    return blockwise(lambda block: dtype.number_format.round(np.asarray(block, np.float32)), np.asarray(values))


def as_input(values: Array, dtype: DType) -> Array:
    """Round as `convert` does, but keep infinities in a type that has them, even if its results saturate."""
    rounded = convert(values, dtype)
    number_format = dtype.number_format
    if isinstance(number_format, FloatFormat) and number_format.saturates and number_format.has_infinity:
        return np.where(np.isinf(values), values, rounded)
    return rounded


@np.errstate(all="ignore")
def encode(values: ArrayLike, dtype: DType) -> Array:
    """Return the raw bits, as unsigned integers, of `values` that are exact in `dtype`."""
    return dtype.number_format.encode(np.asarray(values, dtype.holder))


@np.errstate(all="ignore")
def decode(bits: ArrayLike, dtype: DType) -> Array:
    """Return the values of `dtype` that raw `bits` stand for, in an array of the type's `holder`."""
    return dtype.number_format.decode(np.asarray(bits).astype(f"u{dtype.size}"))
