"""Comparing results: bit for bit, in last places, by norms, and against a bound."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .blocks import BLOCK_ELEMENTS, blockwise, boxes
from .formats import Array, DType, encode


@dataclass(frozen=True)
class ErrorNorms:
    """Holds LIBXSMM's norms of d = |expected - actual|, worked out in float64."""

    l1_ref: float  # sum |expected|
    l1_tst: float  # sum |actual|
    l2_abs: float  # sqrt(sum d^2)
    l2_rel: float  # the same of d / |expected|, where expected is not 0
    linf_abs: float  # max d
    linf_rel: float  # the same of d / |expected|, where expected is not 0
    normf_rel: float  # sqrt(sum d^2 / sum expected^2)


@np.errstate(all="ignore")
def mismatches(expected: Array, actual: Array) -> NDArray[np.bool_]:
    """Return where two arrays of one shape differ bit for bit: -0 differs from +0, and any NaN equals any other."""
    _check_shapes(expected, actual)
    return blockwise(_differs, expected, actual)


def _differs(expected: Array, actual: Array) -> Array:
    differs = expected != actual
    if expected.dtype.kind == "f" or actual.dtype.kind == "f":
        signs_differ = np.signbit(expected) != np.signbit(actual)
        both_are_nan = np.isnan(expected) & np.isnan(actual)
        differs = (differs | signs_differ) & ~both_are_nan
    return np.asarray(differs)


def ulp_distance(expected: Array, actual: Array, dtype: DType) -> NDArray[np.float64]:
    """Return, for each element of two arrays, how many steps of `dtype` lie between its values.

    The two zeros are 0 apart. NaN and a number are infinitely far apart.
    """
    _check_shapes(expected, actual)
    return blockwise(lambda *blocks: _steps_between(dtype, *blocks), expected, actual)


def _steps_between(dtype: DType, expected: Array, actual: Array) -> Array:
    distance = np.abs(_rank(expected, dtype) - _rank(actual, dtype))
    one_is_nan = np.isnan(expected) ^ np.isnan(actual)
    both_are_nan = np.isnan(expected) & np.isnan(actual)
    return np.where(one_is_nan, np.inf, np.where(both_are_nan, 0, distance))


@np.errstate(all="ignore")
def error_norms(expected: Array, actual: Array) -> ErrorNorms:
    """Return the norms of the difference between two arrays.

    Infinities and NaNs that agree are left out. Any other makes the errors infinite.
    """
    _check_shapes(expected, actual)
    l1_ref = l1_tst = 0.0
    error_squares = relative_squares = reference_squares = np.float64(0)
    linf_abs = linf_rel = np.float64(0)
    specials_agree = True
    for box in boxes(expected.shape, BLOCK_ELEMENTS) if expected.size else ():
        wanted = np.asarray(expected[box])
        got = np.asarray(actual[box])
        l1_ref += _finite_l1(wanted)
        l1_tst += _finite_l1(got)
        finite = np.isfinite(wanted) & np.isfinite(got)
        if _differs(wanted[~finite], got[~finite]).any():
            specials_agree = False
        reference = wanted[finite].astype(np.float64)
        error = np.abs(reference - got[finite])
        relative = error[reference != 0] / np.abs(reference[reference != 0])
        error_squares += error.dot(error)
        relative_squares += relative.dot(relative)
        reference_squares += reference.dot(reference)
        linf_abs = np.maximum(linf_abs, error.max(initial=0))
        linf_rel = np.maximum(linf_rel, relative.max(initial=0))
    if not specials_agree:
        return ErrorNorms(l1_ref, l1_tst, math.inf, math.inf, math.inf, math.inf, math.inf)
    l2_abs = np.sqrt(error_squares)
    return ErrorNorms(
        l1_ref=l1_ref,
        l1_tst=l1_tst,
        l2_abs=float(l2_abs),
        l2_rel=float(np.sqrt(relative_squares)),
        linf_abs=float(linf_abs),
        linf_rel=float(linf_rel),
        normf_rel=float(l2_abs / np.sqrt(reference_squares)) if l2_abs else 0.0,
    )


def _finite_l1(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)], dtype=np.float64).sum())


@np.errstate(all="ignore")
def outside_bound(expected: Array, actual: Array, bound: Array) -> NDArray[np.bool_]:
    """Return where two arrays lie further apart than `bound`.

    The two zeros are equal, and an infinite bound allows any value.
    """
    _check_shapes(expected, actual)
    return blockwise(_outside, expected, actual, bound)


def _outside(expected: Array, actual: Array, bound: Array) -> Array:
    within = np.abs(np.subtract(expected, actual, dtype=np.float64)) <= bound
    return np.asarray(_differs(expected, actual) & ~within & ~np.isinf(bound))


def _check_shapes(expected: Array, actual: Array) -> None:
    if expected.shape != actual.shape:
        raise ValueError(f"cannot compare shape {expected.shape} with shape {actual.shape}")


def _rank(values: Array, dtype: DType) -> Array:
    """Return each value's place among all values of the type, counted from zero."""
    if not dtype.is_float:
        return np.asarray(values, np.float64)
    magnitude = encode(np.abs(values), dtype).astype(np.float64)
    return np.where(np.signbit(values), -magnitude, magnitude)
