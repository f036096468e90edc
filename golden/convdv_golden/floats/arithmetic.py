"""Single float operations that may flush or truncate. Each is worked out exactly, and then rounded once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from convdv_golden.errors import JobError, located
from convdv_golden.formats import Array, DType, convert, float_info, largest
from convdv_golden.keys import DTYPE
from convdv_golden.scaling import sum_to_odd

_STEPS = ("inputs", "products", "sums", "result")
_TINY = ("after", "before", "stored")


def _float_type(given: object) -> DType:
    with located("Floats: sum_type"):
        dtype: DType = given if isinstance(given, DType) else DTYPE.read(given)
    if not dtype.is_float:
        raise JobError(f"Floats: sum_type must be a float type, not {given!r}")
    return dtype


@dataclass(frozen=True, kw_only=True)
class Floats:
    """Where a device departs from IEEE 754: everywhere (True), or at some of inputs, products, sums and result."""

    flush: bool | Collection[str] = False  # a subnormal becomes a zero of its sign
    truncate: bool | Collection[str] = False  # rounds toward zero
    tiny: Literal["after", "before", "stored"] = "after"  # when a value that is rounded counts as subnormal
    sum_type: DType | str = DType.FLOAT32  # in which the terms of a sum are added, in the usual order
    fused: bool = False  # a product is added without being rounded first

    def __post_init__(self) -> None:
        object.__setattr__(self, "sum_type", _float_type(self.sum_type))
        if not isinstance(self.fused, bool):
            raise JobError(f"Floats: fused must be True or False, not {self.fused!r}")
        for name, steps in (("flush", _STEPS), ("truncate", _STEPS[1:])):
            given = getattr(self, name)
            named = (
                steps[: len(steps) * given] if isinstance(given, bool) else [given] if isinstance(given, str) else given
            )
            if not (isinstance(named, Collection) and all(step in steps for step in named)):
                raise JobError(f"Floats: {name} must be True, False or some of {', '.join(steps)}, not {given!r}")
            object.__setattr__(self, name, tuple(step for step in steps if step in named))
        if self.tiny not in _TINY:
            raise JobError(f"Floats: tiny must be one of {', '.join(_TINY)}, not {self.tiny!r}")

    def __str__(self) -> str:
        does = {"flushes": filter(self.flushes, _STEPS), "truncates": filter(self.truncates, _STEPS)}
        phrases = [f"{verb} {named}" for verb, steps in does.items() if (named := ", ".join(steps))]
        if self.sum_type is not DType.FLOAT32:
            phrases.append(f"adds in {self.sum_type}")
        if self.fused:
            phrases.append("fuses products and sums")
        return "; ".join(phrases) or "IEEE 754"

    def flushes(self, step: str) -> bool:
        return isinstance(self.flush, Collection) and step in self.flush

    def truncates(self, step: str) -> bool:
        return isinstance(self.truncate, Collection) and step in self.truncate

    def read(self, values: Array, dtype: DType) -> Array:
        """An input, as the device takes it."""
        if not (dtype.is_float and self.flushes("inputs")):
            return values
        return np.where(np.abs(values) < float(float_info(dtype).smallest_normal), np.copysign(0, values), values)

    @np.errstate(all="ignore")
    def multiply(self, a: ArrayLike, b: ArrayLike) -> Array:
        return self._rounded(np.multiply(a, b, dtype=np.float64), DType.FLOAT32, "products")

    @np.errstate(all="ignore")
    def add(self, a: ArrayLike, b: ArrayLike) -> Array:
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
        """A result in its own type."""
        return self._rounded(values.astype(np.float64), dtype, "result")

    def _rounded(self, exact: Array, dtype: DType, step: str) -> Array:
        info, flushes = float_info(dtype), self.flushes(step)
        exponent = np.frexp(exact)[1] - 1
        if not (flushes and self.tiny == "after"):
            exponent = np.maximum(exponent, info.minexp)
        unit = np.ldexp(1.0, exponent - info.nmant)
        values = (np.trunc if self.truncates(step) else np.rint)(exact / unit) * unit
        if self.truncates(step):  # toward zero, nothing finite overflows
            values = np.where(np.isfinite(exact), np.clip(values, -largest(dtype), largest(dtype)), values)
        if flushes:
            is_tiny = np.abs(exact if self.tiny == "before" else values) < float(info.smallest_normal)
            values = np.where(is_tiny, np.copysign(0, exact), values)
        return convert(values, dtype)
