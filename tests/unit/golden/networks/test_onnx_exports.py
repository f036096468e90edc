"""The ONNX reader on products of activations, other widths, dynamic quantisation, QONNX, and what cannot run."""

import sys

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from convdv_golden import JobError, read_model
from models.onnx_checks import checked, in_floats, jobs_of, untouched
from models.onnx_models import SHAPE, Builder, quantised, rounded, sample, small_network

WEIGHTED = ["stem", "depthwise", "head", "classes"]
QONNX = "qonnx.custom_op.general"


def weighted_jobs(model):
    return [layer.job for layer in model.layers if layer.job and layer.job.macs]


def assert_all_on_the_device(model):
    assert not [(layer.name, layer.why_host) for layer in model.layers if layer.macs != 0 and not layer.job]


@pytest.mark.parametrize("form", [None, "QDQ", "QOperator"])
@pytest.mark.parametrize(
    ("x_shape", "w_shape"),
    [
        ((4, 6), (6, 4)),
        ((2, 2, 2, 3), (2, 2, 3, 2)),
        ((2, 3, 4), (4, 6)),
        ((4, 6), (2, 6, 2)),
        ((2, 1, 3, 4), (3, 4, 2)),
        ((24,), (24, 1)),
        ((1, 24), (24,)),
    ],
    ids=str,
)
def test_a_product_of_two_activations(tmp_path, x_shape, w_shape, form):
    net = Builder((24,))
    a = net.node("Reshape", "x", net.constant(x_shape, np.int64))
    b = net.node("Reshape", net.node("Sin", "x"), net.constant(w_shape, np.int64))
    path = net.save(tmp_path / "product.onnx", net.node("MatMul", a, b))
    path = quantised(path, form, shape=(24,)) if form else path
    model, y = checked(path, sample((24,)))
    assert [(job.op, job.dtype) for job in weighted_jobs(model)] == [("matmul", "int8" if form else "float32")]
    np.testing.assert_allclose(y, untouched(path, sample((24,))), rtol=0, atol=0 if form else 1e-5)


@pytest.mark.parametrize(
    "build",
    [
        lambda net: net.node("Gemm", "x", "x", net.weights(7), transA=1, alpha=0.5),
        lambda net: net.node("Gemm", "x", "x", net.weights(3, 1), transB=1, beta=2.0),
        lambda net: net.node("Gemm", "x", net.weights(7, 7), "x"),
        lambda net: net.node("MatMul", net.weights(2, 5, 3), "x"),
        lambda net: net.node("MatMul", "x", net.weights(2, 7, 4)),
        lambda net: net.node("FusedMatMul", "x", "x", transB=1, alpha=0.25, domain="com.microsoft"),
    ],
)
def test_transposes_batches_of_weights_and_a_matrix_for_a_bias(tmp_path, build):
    net = Builder((3, 7))
    model, _ = checked(net.save(tmp_path / "product.onnx", build(net)), sample((3, 7)))
    assert model.layers[0].job.op == "matmul"


@pytest.mark.parametrize(
    ("options", "types"),
    [
        ({"activations": "QInt16"}, {("int16", "int8")}),
        ({"activations": "QUInt16", "weights": "QInt16", "per_channel": False}, {("uint16", "int16")}),
        ({"weights": "QInt4", "UseQDQContribOps": True}, {("int8", "int4")}),
        ({"weights": "QUInt4", "activations": "QUInt8", "per_channel": False}, {("uint8", "uint4")}),
        ({"weights": "QUInt8", "activations": "QUInt8"}, {("uint8", "uint8")}),
        ({"OpTypesToExcludeOutputQuantization": ["Gemm"]}, {("int8", "int8")}),
    ],
    ids=str,
)
def test_other_quantisations_are_integer_jobs(tmp_path, options, types):
    path = quantised(small_network(tmp_path / "net.onnx"), **options)
    model, y = checked(path, sample())
    assert_all_on_the_device(model)
    assert types <= {(job.dtype, job.w_dtype) for job in weighted_jobs(model)}
    np.testing.assert_allclose(y, in_floats(path, sample()), atol=1e-4)


@pytest.mark.parametrize("result", [None, np.int8, np.int16])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize(
    ("operator", "shape", "w_shape", "axis", "given"),
    [
        ("Conv", (2, 4, 5, 6), (6, 2, 3, 2), 0, {"group": 2, "pads": [1, 0, 1, 1]}),
        ("ConvTranspose", (1, 4, 5, 3), (4, 6, 3, 2), 1, {"strides": [2, 3]}),
        ("Gemm", (300, 5), (6, 300), 0, {"transA": 1, "transB": 1}),
        ("MatMul", (2, 5, 300), (300, 6), 1, {}),
    ],
)
def test_a_zero_point_for_each_channel(tmp_path, operator, shape, w_shape, axis, given, dtype, result):
    net = Builder(shape, opset=21)
    codes = net.constant(net.rng.integers(0, 256, w_shape), np.uint8)
    scales = net.constant(net.rng.uniform(0.001, 0.002, 6))
    w = net.node("DequantizeLinear", codes, scales, net.constant([3, 250, 128, 90, 0, 255], np.uint8), axis=axis)
    x_scale = 6 / 256 ** np.dtype(dtype).itemsize
    bias = [] if operator == "MatMul" or result else [net.weights(6)]
    y = net.node(operator, rounded(net, "x", x_scale, 120, dtype), w, *bias, **given)
    step = 20 / 256 ** np.dtype(result).itemsize if result else 0
    path = net.save(tmp_path / "one.onnx", rounded(net, y, step, -7, result) if result else y)
    model, y = checked(path, sample(shape))
    assert [job.w_dtype for job in weighted_jobs(model)] == ["int9"]
    # In floats, a sum beside a tie may round the other way.
    differences = np.abs(y - in_floats(path, sample(shape)))
    assert differences.max() < step + 1e-4
    assert np.mean(differences > 1e-4) < 0.02


@pytest.mark.parametrize("weights", [QuantType.QUInt8, QuantType.QInt8])
def test_dynamic_quantisation_settles_a_job_by_its_zero_point(tmp_path, weights):
    quantize_dynamic(small_network(tmp_path / "net.onnx"), path := tmp_path / "dynamic.onnx", weight_type=weights)
    model, y = checked(path, sample())
    assert_all_on_the_device(model)
    assert [layer.operator for layer in model.layers if layer.settled_job] == [*["ConvInteger"] * 3, "MatMulInteger"]
    np.testing.assert_allclose(y, untouched(path, sample(), unsigned_by_signed=True), atol=1e-4)


def test_an_integer_convolution_with_a_zero_point_for_each_filter(tmp_path):
    net = Builder((1, 1, 1, 2), np.uint8)
    w = net.constant([[[[255]]], [[[0]]]], np.uint8)
    y = net.node("ConvInteger", "x", w, net.constant(1, np.uint8), net.constant([5, 200], np.uint8))
    model, y = checked(net.save(tmp_path / "conv.onnx", y, dtype=TensorProto.INT32), np.uint8([[[[3, 0]]]]))
    assert (model.layers[0].job.w_dtype, y.ravel().tolist()) == ("int9", [500, -250, -400, 200])


def test_dynamic_quantisation_of_both_operands(tmp_path):
    net = Builder((2, 4, 4))
    net.nodes.append(helper.make_node("DynamicQuantizeLinear", ["x"], ["a", "a_scale", "a_zero"]))
    net.nodes.append(helper.make_node("DynamicQuantizeLinear", [net.node("Cos", "x")], ["b", "b_scale", "b_zero"]))
    y = net.node("MatMulInteger", "a", "b", "a_zero", "b_zero")
    model, _ = checked(net.save(tmp_path / "both.onnx", y, dtype=TensorProto.INT32), sample((2, 4, 4)))
    assert model.layers[-1].job.op == "matmul"


@pytest.mark.parametrize("zeros", [False, True])
def test_weights_in_blocks_of_four_bits(tmp_path, zeros):
    net = Builder((2, 40))
    packed = net.constant(net.rng.integers(0, 256, (5, 3, 8)), np.uint8)
    zero = [net.constant(net.rng.integers(0, 256, 10), np.uint8)] if zeros else []
    given = {"K": 40, "N": 5, "bits": 4, "block_size": 16, "domain": "com.microsoft"}
    y = net.node("MatMulNBits", "x", packed, net.weights(15), *zero, **given)
    model, _ = checked(net.save(tmp_path / "blocks.onnx", y), sample((2, 40)))
    assert model.layers[0].job.macs == 400


def test_float16_is_rounded_between_layers(tmp_path):
    net = Builder(dtype=np.float16)
    w, bias, v = (net.constant(sample(shape), np.float16) for shape in ((4, 3, 3, 3), (4,), (4, 2)))
    y = net.node("Relu", net.node("Conv", "x", w, bias))
    y = net.node("Add", net.node("MaxPool", y, kernel_shape=[2, 2]), net.node("AveragePool", y, kernel_shape=[2, 2]))
    y = net.node("MatMul", net.node("Flatten", net.node("GlobalAveragePool", y)), v)
    path = net.save(tmp_path / "half.onnx", y, dtype=TensorProto.FLOAT16)
    model, _ = checked(path, sample().astype(np.float16), tolerance=0)
    assert [layer.job.result.dtype for layer in model.layers if not layer.is_view] == ["float16"] * 6


def test_brevitas_clips_its_codes(tmp_path):
    def clipped(name, scale, low, high, dtype):
        parameters = net.constant(scale), net.constant(0, dtype)
        codes = net.node("QuantizeLinear", name, *parameters)
        codes = net.node("Clip", codes, net.constant(low, dtype), net.constant(high, dtype))
        return net.node("DequantizeLinear", codes, *parameters)

    net = Builder()
    y = net.node("Conv", clipped("x", 0.5, -4, 3, np.int8), clipped(net.weights(4, 3, 3, 3), 2**-4, -7, 7, np.int8))
    y = net.node("MaxPool", clipped(net.node("Relu", y), 0.5, 0, 3, np.uint8), kernel_shape=[8, 8])
    y = net.node("Resize", y, "", net.constant([1, 1, 2, 1]))
    w = net.node("Transpose", clipped(net.weights(5, 64), 0.25, -1, 1, np.int8))
    path = net.save(tmp_path / "clipped.onnx", net.node("MatMul", net.node("Flatten", y), w))
    model, y = checked(path, sample())
    assert [(job.dtype, job.w_dtype) for job in weighted_jobs(model)] == [("int3", "int4"), ("uint2", "int2")]
    np.testing.assert_array_equal(y, in_floats(path, sample()))


def test_activations_of_four_bits(tmp_path):
    net = Builder(opset=21)
    net.constants.append(helper.make_tensor("zero", TensorProto.INT4, [], [1]))

    def nibbles(name, scale):
        parameters = net.constant(scale), "zero"
        return net.node("DequantizeLinear", net.node("QuantizeLinear", name, *parameters), *parameters)

    y = nibbles(net.node("Conv", nibbles("x", 0.25), nibbles(net.weights(4, 3, 3, 3), 2**-4)), 0.25)
    model, y = checked(path := net.save(tmp_path / "nibbles.onnx", y), sample())
    assert [(job.dtype, job.w_dtype, job.clamp) for job in weighted_jobs(model)] == [("int4", "int4", (-8, 7))]
    np.testing.assert_array_equal(y, in_floats(path, sample()))


def quant(net, name, scale, bits, zero=0, **given):
    given = {"signed": 1, "narrow": 0, **given}
    return net.node("Quant", name, net.constant(scale), net.constant(zero), net.constant(bits), domain=QONNX, **given)


@pytest.mark.parametrize(
    ("mode", "codes"),
    [
        ("ROUND", [-3, -2, -1, 0, 0, 1, 2, 2, 3]),
        ("FLOOR", [-3, -3, -2, -1, 0, 1, 1, 2, 3]),
        ("CEIL", [-3, -2, -1, 0, 1, 2, 2, 3, 3]),
        ("UP", [-3, -3, -2, -1, 1, 2, 2, 3, 3]),
        ("DOWN", [-3, -2, -1, 0, 0, 1, 1, 2, 3]),
        ("HALF_UP", [-3, -3, -1, -1, 1, 1, 2, 3, 3]),
        ("HALF_DOWN", [-3, -2, -1, 0, 0, 1, 1, 2, 3]),
    ],
)
def test_the_rounding_modes_of_qonnx(tmp_path, mode, codes):
    net = Builder((9,), opset=9)
    x = np.float32([-9, -2.5, -1.25, -0.5, 0.5, 1.25, 1.5, 2.5, 9]) / 4 - 0.25
    model, y = checked(net.save(tmp_path / "q.onnx", quant(net, "x", 0.25, 3, 1, narrow=1, rounding_mode=mode)), x)
    assert [layer.operator for layer in model.layers] == ["Quant", "DequantizeLinear"]
    np.testing.assert_array_equal(y * 4 + 1, codes)


def test_both_versions_of_trunc(tmp_path):
    net = Builder((5,))
    x = np.float32([-9, -1, 3, 7, 40]) / 2
    first = net.node("Trunc", "x", *map(net.constant, (0.5, 0, 8, 6)), domain=QONNX, rounding_mode="FLOOR")
    second = net.node("Trunc", "x", *map(net.constant, (0.5, 0, 8, 2, 3)), domain=QONNX, rounding_mode="FLOOR")
    _, y = checked(net.save(tmp_path / "trunc.onnx", net.node("Concat", first, second, axis=0)), x)
    assert y.tolist() == [-1.5, -0.5, 0, 0.5, 5, -6, -2, 0, 2, 6]


def test_a_network_in_qonnx(tmp_path):
    net = Builder((4, 6), opset=11)
    x, w, v = sample((4, 6)), sample((5, 6), 1), sample((5, 3), 2)
    scales = np.float32([0.3, 0.4, 0.5, 0.6, 0.7])[:, None]
    weights = net.node("Transpose", quant(net, net.constant(w), scales, 3, narrow=1))
    y = net.node("MatMul", quant(net, "x", 0.2, 4, zero=8, signed=0), weights)
    signs = [net.node("BipolarQuant", name, net.constant(0.7), domain=QONNX) for name in (y, net.constant(v))]
    model, y = checked(net.save(tmp_path / "net.onnx", net.node("Gemm", *signs, net.constant([1, 2, 3]))), x)
    assert [(job.dtype, job.w_dtype) for job in weighted_jobs(model)] == [("uint4", "int3"), ("int2", "int2")]
    hidden = np.rint(x / 0.2).clip(-8, 7) @ np.rint(w / scales).clip(-3, 3).T
    np.testing.assert_allclose(y, 0.49 * np.where(hidden < 0, -1, 1) @ np.sign(v) + [1, 2, 3], atol=1e-6)


def branch(node):
    result = helper.make_tensor_value_info(node.output[0], TensorProto.FLOAT, None)
    return helper.make_graph([node], node.output[0], [], [result])


@pytest.mark.parametrize("in_a_branch", [False, True])
def test_a_custom_operator_stops_only_what_depends_on_it(tmp_path, in_a_branch):
    net = Builder()
    x = net.conv("x", 4, 3, 3, 3, name="before")
    if in_a_branch:
        own = branch(helper.make_node("Mine", [x], ["own"], domain="mine"))
        plain = branch(helper.make_node("Neg", [x], ["plain"]))
        custom = net.node("If", net.constant(True, bool), then_branch=own, else_branch=plain, name="custom")
    else:
        custom = net.node("Mine", x, domain="mine", name="custom")
    outputs = net.conv(custom, 2, 4, 1, 1, name="after"), net.conv(net.node("Relu", x), 2, 4, 1, 1, name="beside")
    model, _ = checked(net.save(tmp_path / "custom.onnx", *outputs), sample())
    assert jobs_of(model) == ["before", "beside"]
    assert not model.layers[0].job.relu  # the custom operator reads what is in front of it
    assert [(layer.name, layer.macs) for layer in model.layers if layer.is_stopped] == [("custom", 0), ("after", None)]
    assert "custom operator Mine" in model.layers[-2].why_host
    assert model.outputs == ("beside_out",)


def hide_onnxruntime(monkeypatch):
    monkeypatch.setitem(sys.modules, "convdv_golden.networks.onnx.trial", None)


@pytest.mark.parametrize("form", [None, "QDQ", "QOperator", "dynamic"])
def test_the_jobs_are_the_same_without_a_runtime(tmp_path, monkeypatch, form):
    path = small_network(tmp_path / "net.onnx", batch="n")
    if form == "dynamic":
        quantize_dynamic(path, path := tmp_path / "dynamic.onnx")
    elif form:
        path = quantised(path, form, activations="QUInt8")
    expected = [(layer.name, layer.job) for layer in read_model(path, SHAPE).layers]
    hide_onnxruntime(monkeypatch)
    assert [(layer.name, layer.job) for layer in read_model(path, needs_runtime=False).layers] == expected
    with pytest.raises(JobError, match="`models` extra"):
        read_model(path, SHAPE)


def test_without_a_runtime_a_shape_that_only_a_run_tells_stops_what_depends_on_it(tmp_path, monkeypatch):
    net = Builder(("n", 3, "side", "side"), opset=11)
    x = net.conv("x", 4, 3, 3, 3, name="before")
    branches = {
        "then_branch": branch(helper.make_node("Squeeze", [x], ["squeezed"])),
        "else_branch": branch(helper.make_node("Identity", [x], ["same"])),
    }
    chosen = net.node("If", net.node("IsNaN", net.node("ReduceMax", x, keepdims=0)), name="if", **branches)
    shape = net.node("Squeeze", net.node("Unsqueeze", net.node("Shape", x), axes=[0]), axes=[0])
    beside = net.conv(net.node("Reshape", x, shape), 2, 4, 1, 1, name="beside")
    path = net.save(tmp_path / "if.onnx", net.node("NonZero", chosen, name="after"), beside)
    hide_onnxruntime(monkeypatch)
    model = read_model(path, {"side": (9,)}, needs_runtime=False)
    assert [(job.n, job.size) for job in weighted_jobs(model)] == [(1, (9, 9)), (1, (7, 7))]
    assert [layer.name for layer in model.layers if layer.is_stopped] == ["if", "after"]
