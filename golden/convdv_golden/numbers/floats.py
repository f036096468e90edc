"""Single float operations that may flush or truncate. Each is worked out exactly, and then rounded once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from convdv_golden.errors import JobError, located

from .formats import Array, DType, convert, float_info, largest, read_known_operand_type

_ROUNDED_STEPS = ("products", "sums", "result")
_STEPS = ("inputs", *_ROUNDED_STEPS)
_TINY = ("after", "before", "stored")


@np.errstate(all="ignore")
def sum_to_odd(a: ArrayLike, b: ArrayLike) -> Array:
    """Return a + b in float64. An inexact sum gets an odd last bit, so that rounding it again is like rounding once."""
    left = np.asarray(a, np.float64)
    right = np.asarray(b, np.float64)
    total = np.asarray(left + right)
    # Knuth's two-sum gives what the rounding lost.
    right_part = total - left
    lost = (left - (total - right_part)) + (right - right_part)
    moves = np.isfinite(total) & (lost != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _read_sum_type(given: object) -> DType:
    with located("Floats: sum_type"):
        dtype = given if isinstance(given, DType) else read_known_operand_type(given)
    if not dtype.is_float:
        raise JobError(f"Floats: sum_type must be a float type, not {given!r}")
    return dtype


def _read_steps(name: str, given: bool | Collection[str], steps: Sequence[str]) -> tuple[str, ...]:
    """Return the steps that `flush` or `truncate` names, in their usual order."""
    if isinstance(given, bool):
        return tuple(steps) if given else ()
    named = [given] if isinstance(given, str) else given
    if not (isinstance(named, Collection) and all(step in steps for step in named)):
        raise JobError(f"Floats: {name} must be True, False or some of {', '.join(steps)}, not {given!r}")
    return tuple(step for step in steps if step in named)


@dataclass(frozen=True, kw_only=True)
class Floats:
    """Says where a device's floats depart from IEEE 754, and does single operations as that device does.

    Attributes:
        flush: The steps at which a subnormal becomes a zero of its sign: some of "inputs", "products", "sums" and
            "result", or True for all.
        truncate: The steps that round toward zero. Inputs are not rounded, so they are not among them.
        tiny: When a value counts as subnormal: "after" rounding with no lower limit to the exponent, "before"
            rounding, or as IEEE 754 has "stored" it.
        sum_type: The type in which the terms of a sum are added, in the usual order.
        fused: Whether a product is added without being rounded first.
    """

    flush: bool | Collection[str] = False
    truncate: bool | Collection[str] = False
    tiny: Literal["after", "before", "stored"] = "after"
    sum_type: DType | str = DType.FLOAT32
    fused: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "sum_type", _read_sum_type(self.sum_type))
        if not isinstance(self.fused, bool):
            raise JobError(f"Floats: fused must be True or False, not {self.fused!r}")
        object.__setattr__(self, "flush", _read_steps("flush", self.flush, _STEPS))
        object.__setattr__(self, "truncate", _read_steps("truncate", self.truncate, _ROUNDED_STEPS))
        if self.tiny not in _TINY:
            raise JobError(f"Floats: tiny must be one of {', '.join(_TINY)}, not {self.tiny!r}")

    def __str__(self) -> str:
        phrases = []
        if flushed := ", ".join(filter(self.flushes, _STEPS)):
            phrases.append(f"flushes {flushed}")
        if truncated := ", ".join(filter(self.truncates, _STEPS)):
            phrases.append(f"truncates {truncated}")
        if self.sum_type is not DType.FLOAT32:
            phrases.append(f"adds in {self.sum_type}")
        if self.fused:
            phrases.append("fuses products and sums")
        return "; ".join(phrases) or "IEEE 754"

    def flushes(self, step: str) -> bool:
        """Return whether subnormals become zero at this step."""
        return isinstance(self.flush, Collection) and step in self.flush

    def truncates(self, step: str) -> bool:
        """Return whether this step rounds toward zero."""
        return isinstance(self.truncate, Collection) and step in self.truncate

    def read(self, values: Array, dtype: DType) -> Array:
        """Return an input of type `dtype` as the device takes it."""
        if not (dtype.is_float and self.flushes("inputs")):
            return values
        return np.where(np.abs(values) < float(float_info(dtype).smallest_normal), np.copysign(0, values), values)

    @np.errstate(all="ignore")
    def multiply(self, a: ArrayLike, b: ArrayLike) -> Array:
        """Return a * b in float32."""
        return self._rounded(np.multiply(a, b, dtype=np.float64), DType.FLOAT32, "products")

    @np.errstate(all="ignore")
    def add(self, a: ArrayLike, b: ArrayLike) -> Array:
        """Return a + b in float32."""
        return self._rounded(sum_to_odd(a, b), DType.FLOAT32, "sums")

    @np.errstate(all="ignore")
    def accumulate(self, sums: ArrayLike, a: ArrayLike, b: ArrayLike | None = None) -> Array:
        """Return sums in `sum_type` with one more term: `a`, or the product of `a` and `b`."""
        term = np.asarray(a, np.float64)
        if b is not None:
            term = np.multiply(a, b, dtype=np.float64)  # which holds it exactly
            if not self.fused:
                term = self._rounded(term, DType(self.sum_type), "products")
        return self._rounded(sum_to_odd(sums, term), DType(self.sum_type), "sums")

    @np.errstate(all="ignore")
    def store(self, values: Array, dtype: DType) -> Array:
        """Return a result converted to its own type, `dtype`."""
        return self._rounded(values.astype(np.float64), dtype, "result")

    def _rounded(self, exact: Array, dtype: DType, step: str) -> Array:
        """Round exact values to a type, flushing or truncating as the device does in this step."""
        info = float_info(dtype)
        exponent = np.frexp(exact)[1] - 1
        if not (self.flushes(step) and self.tiny == "after"):
            exponent = np.maximum(exponent, info.minexp)
        last_place = np.ldexp(1.0, exponent - info.nmant)
        if self.truncates(step):
            values = np.trunc(exact / last_place) * last_place
            # Toward zero, nothing finite overflows.
            values = np.where(np.isfinite(exact), np.clip(values, -largest(dtype), largest(dtype)), values)
        else:
            values = np.rint(exact / last_place) * last_place
        if self.flushes(step):
            is_tiny = np.abs(exact if self.tiny == "before" else values) < float(info.smallest_normal)
            values = np.where(is_tiny, np.copysign(0, exact), values)
        return convert(values, dtype)
