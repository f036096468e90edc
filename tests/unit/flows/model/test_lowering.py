"""Layers that are lowered onto devices with narrow limits give what the golden model gives for the whole layer."""

import math

import numpy as np
import pytest

from convdv import Estimate, MemoryMappedDevice, Window
from convdv.device.base import refusal_of
from convdv.flows.model.lowering.search import lowering_of
from convdv_golden import Layer, checked_inputs, compute, make_job, random_inputs
from devices import device_with

CONV = {"op": ["conv_fprop"], "dtype": ["int8"]}
REQUANT = dict.fromkeys(("multiplier", "shift", "out_zero", "clamp")) | {"requant": ["double"], "bias": [True]}


def only_squares(self, job):
    return None if job.size[0] == job.size[1] and job.c % 4 == 0 and job.c * job.size[0] <= 64 else "no"


DEVICES = {
    "three by three": (
        CONV | {"filter": [3], "n": [1, 2], "c": range(1, 5), "k": range(1, 4), "size": range(3, 9)},
        {},
    ),
    "one size": (CONV | {"filter": [2], "n": [2], "c": [3], "k": [2], "size": ([4], [7]), "mode": ["conv"]}, {}),
    "always padded": (CONV | {"filter": [3], "stride": [1, 2], "pad": [1], "size": range(4, 9), "bias": [True]}, {}),
    "same padding": (CONV | {"filter": [3, 5], "stride": [1, 2], "pad": ["same"], "layout": ["nhwc"]}, {}),
    "pointwise": (CONV | {"filter": [1], "size": ([1], range(1, 17)), "n": [1], "c": [8]}, {}),
    "groups": (CONV | dict.fromkeys(("groups", "stride", "dilation")) | {"c": range(1, 7)}, {}),
    "products": ({"op": ["matmul"], "dtype": ["int8"], "k": range(4, 13, 4), "w_transposed": [True]}, {}),
    "batches": ({"op": ["matmul"], "dtype": ["uint8"], "w_dtype": ["int8"], "batch": [1, 2], "m": [5], "n": [3]}, {}),
    "nibbles": ({"op": ["matmul"], "dtype": ["uint4"], "w_dtype": ["int4"]}, {}),
    "narrow sums": (CONV | {"acc_bits": [18], "filter": [1, 2]}, {}),
    "always requantised": (
        CONV | {"dtype": ["int16"], "requant": ["floor"], "out_dtype": ["int32"], "acc_bits": [40]},
        {},
    ),
    "own refusal": (CONV | {"filter": [3]}, {"refusal": only_squares}),
}
QUANTISED = {"dtype": "int8", "bias": True, "requant": "double", "per_channel": True, "x_zero": -128, "out_zero": 3}
IMAGE = {"op": "conv_fprop", "n": 1, "c": 6, "k": 4, "size": [7, 9]}
LAYERS = {
    "padded": IMAGE | QUANTISED | {"filter": 3, "pad": 1},
    "strided": IMAGE | QUANTISED | {"filter": [5, 4], "stride": [2, 3], "pad": [2, 1], "pad_end": [0, -1], "n": 3},
    "dilated": IMAGE
    | {"dtype": "int8", "filter": 3, "dilation": [2, 3], "stride": [2, 1], "mode": "conv", "relu": True},
    "depthwise": IMAGE | QUANTISED | {"filter": 3, "groups": 6, "k": 12, "pad": 1, "clamp": [3, 90]},
    "unsigned": IMAGE | {"dtype": "uint8", "x_zero": 7, "w_zero": 130, "filter": 2, "pad": 1, "groups": 2},
    "sixteen by eight": IMAGE | QUANTISED | {"dtype": "int16", "w_dtype": "int8", "filter": 1, "acc_bits": 48},
    "transposed": IMAGE | QUANTISED | {"op": "conv_dgrad", "filter": 3, "stride": 2, "pad": 1, "groups": 2},
    "volume": IMAGE | {"dtype": "int8", "size": [5, 3, 4], "filter": 2, "stride": [2, 1, 1], "pad": 1, "n": 2},
    "transposed volume": IMAGE | {"op": "conv_dgrad", "dtype": "int8", "size": [5, 3, 4], "filter": 2, "stride": 2},
    "attention": {"op": "matmul", "batch": 3, "m": 7, "n": 5, "k": 14, **QUANTISED, "w_zero": -5},
    "dense": {"op": "matmul", "batch": 2, "m": 4, "n": 5, "k": 9, "shared_w": True, **QUANTISED},
}


def lowered(keys, device, style="normal"):
    """Return a layer's lowering, its result on a device that is right, and the result that it should have."""
    job = make_job(**keys)
    inputs = random_inputs(job, np.random.default_rng(1), style)
    lowering = lowering_of(Layer("layer", "Conv", (), (), job, constants=inputs), device)
    assert lowering
    ran = []

    def run_job(part, arrays):
        assert not refusal_of(device, part, arrays)
        ran.append(part)
        return compute(part, checked_inputs(part, arrays))["out"]

    out = lowering.run(job, inputs, run_job)
    assert len(ran) == lowering.job_count
    if job.op != "conv_dgrad":  # whose count includes taps that meet nothing
        assert sum(part.macs for part in ran) >= job.macs
    return lowering, out, compute(job, inputs)["out"]


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("name", DEVICES)
def test_each_layer_is_exact_on_each_device(name, layer):
    limits, members = DEVICES[name]
    _, out, wanted = lowered(LAYERS[layer], device_with(limits, **members))
    assert out.dtype == wanted.dtype
    assert np.array_equal(out, wanted)


def test_no_tile_can_overflow_a_narrow_accumulator():
    keys = IMAGE | {"dtype": "int8", "c": 64, "filter": 2}
    lowering, out, wanted = lowered(keys, device_with(DEVICES["narrow sums"][0]), "extreme")
    assert np.array_equal(out, wanted)
    assert lowering.tiling.steps.channels * math.prod(lowering.tiling.job.filter) * 128 * 128 < 1 << 17


def test_tiles_fit_the_address_windows():
    device = device_with(CONV, MemoryMappedDevice, address_windows=Window(0, 700), estimate=lambda *_: Estimate(1))
    lowering, out, wanted = lowered(LAYERS["padded"], device)
    assert np.array_equal(out, wanted)
    assert 1 < lowering.job_count <= 8  # the tensors of the whole take 1,818 bytes


@pytest.mark.parametrize("per_channel", [[False], [True]])
@pytest.mark.parametrize("layer", ["padded", "depthwise", "dense"])
def test_a_device_with_the_runtimes_rule_finishes_its_own_tiles(layer, per_channel):
    limits = CONV | REQUANT | {"size": range(1, 6), "k": [2], "per_channel": per_channel}
    lowering, out, wanted = lowered(LAYERS[layer], device_with(limits))
    assert lowering.requantiser.is_exact
    assert np.array_equal(out, wanted)


def test_a_hook_converts_the_scales_for_a_device_with_a_rule_of_its_own():
    def requantiser(self, job, scales):
        shifts = 7 - np.frexp(scales)[1]
        return {"requant": "floor", "multiplier": np.ldexp(scales, shifts).round().astype(int), "shift": shifts}

    limits = CONV | REQUANT | {"requant": ["floor"], "multiplier": range(256), "per_channel": [True]}
    lowering, out, wanted = lowered(LAYERS["padded"], device_with(limits, requantiser=requantiser))
    assert "its own requantiser" in str(lowering)
    assert 1 <= np.abs(out.astype(int) - wanted).max() <= 2


def test_floats_are_lowered_too():
    keys = IMAGE | {"dtype": "float32", "filter": 3, "pad": 1, "bias": True, "relu": True}
    _, out, wanted = lowered(keys, device_with({"op": ["matmul"], "dtype": ["float32"], "k": [16]}))
    np.testing.assert_allclose(out, wanted, atol=1e-4)


def test_a_device_that_can_only_saturate_gets_nothing():
    job = make_job(**LAYERS["dilated"])
    assert not lowering_of(Layer("layer", "Conv", (), (), job), device_with(CONV | {"out_dtype": ["int8"]}))
