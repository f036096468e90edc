"""Number formats against gfloat, an implementation that shares no code with ml_dtypes."""

import gfloat
import numpy as np
import pytest
from gfloat import formats

from convdv_golden import DType, convert, decode, encode
from convdv_golden.tensors.fitting import fitted
from unit.golden.strategies import assert_same

GFLOAT = {
    DType.E4M3: formats.format_info_ocp_e4m3,
    DType.E5M2: formats.format_info_ocp_e5m2,
    DType.FLOAT16: formats.format_info_binary16,
    DType.BFLOAT16: formats.format_info_bfloat16,
}
narrow_floats = pytest.mark.parametrize("dtype", GFLOAT)


def every_code(dtype):
    return np.arange(256**dtype.size)


def around_every_tie(dtype, precision):
    """Return each value of the type, each midpoint up to one past the largest, and their neighbours in `precision`."""
    values = decode(every_code(dtype), dtype)
    values = np.unique(np.abs(values[np.isfinite(values)])).astype(np.float64)
    ties = (values + np.append(values[1:], 2 * values[-1] - values[-2])) / 2
    points = np.concatenate([values, ties]).astype(precision)
    points = np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, 0)])
    return np.concatenate([points, -points])


@np.errstate(all="ignore")
def rounded_by_gfloat(values, dtype):
    return gfloat.round_ndarray(GFLOAT[dtype], values.astype(np.float64), sat=dtype.size == 1).astype(np.float32)


@narrow_floats
def test_every_code_decodes_as_in_gfloat_and_encodes_back(dtype):
    codes = every_code(dtype)
    values = decode(codes, dtype)
    assert_same(gfloat.decode_ndarray(GFLOAT[dtype], codes).astype(np.float32), values)
    numbers = ~np.isnan(values)
    assert np.array_equal(encode(values, dtype)[numbers], codes[numbers])
    assert np.isnan(decode(encode(values, dtype), dtype)[~numbers]).all()


@narrow_floats
def test_conversion_rounds_as_in_gfloat(dtype):
    values = around_every_tie(dtype, np.float32)
    assert_same(rounded_by_gfloat(values, dtype), convert(values, dtype))


@narrow_floats
def test_float64_inputs_are_rounded_only_once(dtype):
    values = around_every_tie(dtype, np.float64)
    assert_same(rounded_by_gfloat(values, dtype), fitted(values, dtype)[0])


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        (DType.INT8, [0.5, 1.5, -2.5, 127.5, -1e9, np.inf, np.nan], [0, 2, -2, 127, -128, 127, 0]),
        (DType.INT32, [3e9, -3e9, 2.5], [2**31 - 1, -(2**31), 2]),
        (DType.E4M3, [465, np.inf, -np.inf, np.nan, -1e-9], [448, 448, -448, np.nan, -0.0]),
        (DType.E5M2, [1e6, np.inf, np.nan], [57344, 57344, np.nan]),
        (DType.FLOAT16, [65519, 65520, -np.inf], [65504, np.inf, -np.inf]),
        (DType.BFLOAT16, [3.4e38, np.nan], [np.inf, np.nan]),
    ],
)
def test_limits(dtype, values, expected):
    assert_same(np.array(expected, dtype.holder), convert(values, dtype))


def test_integers_encode_in_twos_complement():
    assert encode([-1, -128], DType.INT8).tolist() == [0xFF, 0x80]
    assert decode([0xFFFFFFFE], DType.INT32).tolist() == [-2]
