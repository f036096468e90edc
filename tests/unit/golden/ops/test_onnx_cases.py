"""The model against the cases that ONNX ships for its own operators."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases

import convdv_golden as golden


def cases_of(operator):
    # Importing a module registers its cases. collect_testcases() would import every operator's, which is slow.
    importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
    cases = [case for case in node_cases._NodeTestCases if [n.op_type for n in case.model.graph.node] == [operator]]
    assert cases
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


class Case:
    """Holds a case's arrays and attributes, with 1-D lifted to [1, W]."""

    def __init__(self, case):
        self.attributes = {a.name: onnx.helper.get_attribute_value(a) for a in case.model.graph.node[0].attribute}
        inputs, outputs = case.data_sets[0]
        self.rank = inputs[0].ndim - 2
        self.inputs, self.outputs = ([a[:, :, None] if a.ndim == 3 else a for a in side] for side in (inputs, outputs))
        self.stride = self.per_axis("strides", 1)
        self.dilation = self.per_axis("dilations", 1)

    def per_axis(self, name, default):
        values = self.attributes.get(name, [default] * self.rank)[: self.rank]
        return np.array([default, *values] if self.rank == 1 else values)

    def window(self, size, taps, out):
        """Our keys for a window from `size` to `out`. pad_end absorbs ceil_mode and output_padding."""
        total = (np.array(out) - 1) * self.stride + (np.array(taps) - 1) * self.dilation + 1 - size
        same = {b"SAME_UPPER": total // 2, b"SAME_LOWER": total - total // 2}
        pad = same.get(self.attributes.get("auto_pad"), self.per_axis("pads", 0))
        return {"stride": self.stride, "dilation": self.dilation, "pad": pad, "pad_end": total - pad}


@cases_of("Conv")
def test_conv(case):
    case = Case(case)
    x, w = case.inputs
    (y,) = case.outputs
    np.testing.assert_array_equal(golden.conv_fprop(x, w, **case.window(x.shape[2:], w.shape[2:], y.shape[2:])), y)


@cases_of("ConvInteger")
def test_conv_integer(case):
    case = Case(case)
    x, w, x_zero, *w_zero = case.inputs
    (y,) = case.outputs
    x = (x.astype(int) - x_zero).astype(np.int8)
    w = (w.astype(int) - np.reshape(w_zero or 0, (-1, 1, 1, 1))).astype(np.int8)
    sums = golden.conv_fprop(x, w, **case.window(x.shape[2:], w.shape[2:], y.shape[2:]))
    np.testing.assert_array_equal(sums, y, strict=True)


@cases_of("ConvTranspose")
def test_conv_transpose_is_dgrad(case):
    case = Case(case)
    dy, w = case.inputs
    (dx,) = case.outputs
    window = case.window(dx.shape[2:], w.shape[2:], dy.shape[2:])
    groups = case.attributes.get("group", 1)
    np.testing.assert_array_equal(golden.conv_dgrad(dy, w, dx.shape[2:], groups=groups, **window), dx)


@cases_of("MaxPool")
def test_max_pool(case):
    case = Case(case)
    (x,) = case.inputs
    y, *indices = case.outputs
    taps = case.per_axis("kernel_shape", 1)
    out, mask = golden.max_pool(x, taps, **case.window(x.shape[2:], taps, y.shape[2:]))
    np.testing.assert_array_equal(out, y)
    if indices:
        order = "F" if case.attributes.get("storage_order") else "C"
        coordinates = np.unravel_index(indices[0], x.shape[2:], order=order)
        np.testing.assert_array_equal(mask, np.ravel_multi_index(coordinates, x.shape[2:]))


@cases_of("AveragePool")
def test_average_pool(case):
    case = Case(case)
    (x,) = case.inputs
    (y,) = case.outputs
    taps = case.per_axis("kernel_shape", 1)
    window = case.window(x.shape[2:], taps, y.shape[2:])
    count_pad = bool(case.attributes.get("count_include_pad"))
    np.testing.assert_allclose(golden.avg_pool(x, taps, count_pad=count_pad, **window), y, rtol=1e-3, atol=1e-6)
