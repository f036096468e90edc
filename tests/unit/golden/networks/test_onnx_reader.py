"""The ONNX reader's jobs, computed by the golden model, against onnxruntime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from convdv_golden import JobError, read_model
from convdv_golden.networks.onnx import loading
from models.onnx_checks import checked, jobs_of, untouched
from models.onnx_models import SHAPE, Builder, quantised, rounded, sample, small_network

JOBS = ["stem", "pool", "depthwise", "add", "head", "mean", "classes"]
POOLS_IN_FLOAT = {"form": "QOperator", "ActivationSymmetric": True}  # the quantiser leaves Relu and MaxPool alone


def test_a_float_network_with_a_dynamic_batch(tmp_path):
    path = small_network(tmp_path / "net.onnx", batch="n")
    x = sample((3, *SHAPE[1:]))
    model, y = checked(path, x)
    assert jobs_of(model) == JOBS
    assert [layer.name for layer in model.layers if layer.job and layer.job.get("relu", False)] == ["stem", "add"]
    assert [(layer.name, layer.is_view) for layer in model.layers if not layer.job] == [
        ("sigmoid", False),
        ("flatten", True),
    ]
    np.testing.assert_allclose(y, untouched(path, x), atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per_channel": False, "activations": "QUInt8"},
        {"per_channel": False, "activations": "QUInt8", "weights": "QUInt8"},
        {"ActivationSymmetric": True},
        {"QDQKeepRemovableActivations": True},
        {"DedicatedQDQPair": True},
        {"AddQDQPairToWeight": True},
        {"QuantizeBias": False},
        {"UseQDQContribOps": True},
        {"form": "QOperator", "activations": "QUInt8"},
        POOLS_IN_FLOAT,
    ],
    ids=str,
)
def test_a_quantised_network_gives_the_bits_of_the_untouched_file(tmp_path, options):
    path = quantised(small_network(tmp_path / "net.onnx"), **options)
    x = sample((1, *SHAPE[1:]))
    model, y = checked(path, x)
    assert jobs_of(model) == JOBS
    if options != POOLS_IN_FLOAT:
        assert all(layer.job.dtype in ("int8", "uint8") for layer in model.layers if layer.job)
        assert "Relu" not in [layer.operator for layer in model.layers]
    is_mixed = options.get("activations") == "QUInt8" and "weights" not in options
    np.testing.assert_array_equal(y, untouched(path, x, is_mixed))


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_an_old_operator_set(tmp_path, form):
    net = Builder(opset=11)
    y = net.node("Clip", net.conv("x", 4, 3, 3, 3), net.constant(0), net.constant(1))
    y = net.node("MatMul", net.node("Squeeze", net.node("GlobalAveragePool", y), axes=[2, 3]), net.weights(4, 3))
    path = quantised(net.save(tmp_path / "old.onnx", y), form, "QUInt8", per_channel=False)
    model, y = checked(path, sample())
    assert len(jobs_of(model)) == 3
    np.testing.assert_array_equal(y, untouched(path, sample(), unsigned_by_signed=True))


def window(operator, shape, weights=None, **attributes):
    def build(net):
        if not weights:
            return net.node(operator, "x", **attributes)
        channels = weights[1] * attributes.get("group", 1) if operator == "ConvTranspose" else weights[0]
        return net.node(operator, "x", net.weights(*weights), net.weights(channels), **attributes)

    return pytest.param(shape, build, id=f"{operator} {shape} {attributes}")


IMAGE = (2, 4, 9, 8)
OPERATORS = [
    window("Conv", (2, 3, 17), (5, 3, 4), strides=[2], dilations=[2], pads=[3, 1]),
    window("Conv", (1, 2, 5, 6, 7), (4, 1, 2, 3, 2), group=2, auto_pad="SAME_UPPER"),
    window("Conv", IMAGE, (3, 4, 2, 3), strides=[1, 2], auto_pad="SAME_LOWER"),
    window("Conv", IMAGE, (3, 4, 1, 1), strides=[2, 2], auto_pad="SAME_UPPER"),
    window("Conv", IMAGE, (3, 4, 1, 1), strides=[2, 2], auto_pad="SAME_LOWER"),
    window("ConvTranspose", IMAGE, (4, 3, 3, 2), strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2]),
    window("ConvTranspose", IMAGE, (4, 3, 3, 3), strides=[2, 2], group=2, dilations=[1, 2], pads=[3, 0, 1, 1]),
    window("ConvTranspose", IMAGE, (4, 3, 3, 3), strides=[2, 2], auto_pad="SAME_UPPER"),
    window("ConvTranspose", IMAGE, (4, 3, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    window("ConvTranspose", IMAGE, (4, 3, 3, 3), strides=[2, 2], output_shape=[18, 14]),
    window("ConvTranspose", (1, 4, 7), (4, 2, 4), strides=[2]),
    window("MaxPool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1),
    window("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3]),
    window("MaxPool", (1, 3, 11), kernel_shape=[4], strides=[3], auto_pad="SAME_LOWER"),
    window("AveragePool", IMAGE, kernel_shape=[2, 2], strides=[2, 2]),
    window("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 1, 0, 2]),
    window("AveragePool", IMAGE, kernel_shape=[3, 2], auto_pad="SAME_UPPER", count_include_pad=1),
    window("AveragePool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
    window(
        "AveragePool", IMAGE, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1], ceil_mode=1, count_include_pad=1
    ),
    window("AveragePool", (8, 64, 2, 3), kernel_shape=[2, 3]),
    window("AveragePool", (1, 3, 4, 5, 6), kernel_shape=[2, 2, 2]),
    window("GlobalAveragePool", (2, 5, 7)),
    pytest.param((3, 7), lambda net: net.node("Gemm", "x", net.weights(7, 5), net.weights(5)), id="Gemm"),
    pytest.param((2, 3, 7), lambda net: net.node("MatMul", "x", net.weights(7, 5)), id="MatMul"),
    pytest.param(IMAGE, lambda net: net.node("Add", net.weights(4, 1, 1), "x"), id="constant + x"),
    pytest.param((3, 7), lambda net: net.node("Add", "x", net.weights(7)), id="x + constant"),
    pytest.param((1, 70_000), lambda net: net.node("Gemm", "x", net.weights(3, 70_000), transB=1), id="deep Gemm"),
    pytest.param((70_000, 2), lambda net: net.node("MatMul", "x", net.weights(2, 3)), id="tall MatMul"),
    pytest.param((1, 70_000), lambda net: net.node("Add", "x", net.weights(70_000)), id="long Add"),
    window("GlobalAveragePool", (2, 3, 1000)),
]


@pytest.mark.parametrize(("shape", "build"), OPERATORS)
def test_an_operator_is_a_job_in_float_and_quantised(tmp_path, shape, build):
    net = Builder(shape)
    x = sample(shape, seed=1)
    path = net.save(tmp_path / "one.onnx", build(net))
    model, _ = checked(path, x)
    assert [layer.why_host for layer in model.layers] == [""]
    is_grouped_dgrad = model.layers[0].operator == "ConvTranspose" and model.layers[0].job.groups > 1
    path = quantised(path, shape=shape, per_channel=not is_grouped_dgrad, ForceQuantizeNoInputCheck=True)
    model, y = checked(path, x)
    assert [layer.job.dtype for layer in model.layers if layer.job] == ["int8"]
    expected = untouched(path, x)
    if model.layers[1].operator == "ConvTranspose":  # which onnxruntime computes in float
        assert np.mean(y != expected) < 0.002
    else:
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        window("GlobalMaxPool", IMAGE),
        pytest.param(IMAGE, lambda net: net.node("ReduceMean", "x", net.constant([-1, 2], np.int64))),
        pytest.param(IMAGE, lambda net: net.node("ReduceMean", "x", net.constant([1, 2], np.int64), keepdims=0)),
        pytest.param(IMAGE, lambda net: net.node("ReduceMean", "x", net.constant([1], np.int64))),
        pytest.param(IMAGE, lambda net: net.node("ReduceMax", "x", net.constant([2, 3], np.int64))),
        pytest.param(IMAGE, lambda net: net.node("ReduceMax", "x")),
        pytest.param(IMAGE, lambda net: net.node("Sum", "x", "x")),
        pytest.param(
            (3, 7), lambda net: net.node("Gemm", "x", net.weights(7, 5), net.weights(1, 5), alpha=2.0, beta=0.5)
        ),
    ],
)
def test_a_float_operator_is_a_job(tmp_path, shape, build):
    net = Builder(shape)
    model, _ = checked(net.save(tmp_path / "one.onnx", build(net)), sample(shape))
    assert len(jobs_of(model)) == 1


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        window("Conv", IMAGE, (3, 4, 1, 1), strides=[3, 4], auto_pad="SAME_UPPER"),
        window("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3], auto_pad="SAME_UPPER"),
    ],
)
def test_padding_in_which_onnxruntime_leaves_the_standard_stays_on_the_host(tmp_path, shape, build):
    net = Builder(shape)
    model, _ = checked(net.save(tmp_path / "one.onnx", build(net)), sample(shape))
    assert "auto_pad" in model.layers[0].why_host


def codes(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize("window", [[2, 2], [4, 8]])
def test_an_average_with_channels_last(tmp_path, window):
    net = Builder((2, 4, 8, 9), np.uint8)
    x = codes((2, 4, 8, 9))
    parameters = [net.constant(0.1), net.constant(7, np.uint8), net.constant(0.11), net.constant(3, np.uint8)]
    y = net.node("QLinearAveragePool", "x", *parameters, domain="com.microsoft", kernel_shape=window, channels_last=1)
    model, _ = checked(net.save(tmp_path / "pool.onnx", y, dtype=TensorProto.UINT8), x)
    assert model.layers[0].job.layout == "nhwc"


def test_a_convolution_with_channels_last(tmp_path):
    net = Builder((2, 6, 5, 3), np.uint8)
    x = codes((2, 6, 5, 3))
    scale = net.constant(0.002)
    zero = net.constant(128, np.uint8)
    w = net.constant(codes((4, 3, 2, 3)), np.uint8)
    y = net.node("QLinearConv", "x", scale, zero, w, *[scale, zero] * 2, domain="com.microsoft", channels_last=1)
    model, _ = checked(net.save(tmp_path / "conv.onnx", y, dtype=TensorProto.UINT8), x)
    assert model.layers[0].job.layout == "nhwc"


@pytest.mark.parametrize("form", [None, "QDQ", "QOperator"])
def test_adds_that_broadcast_activations(tmp_path, form):
    net = Builder(IMAGE)
    means = net.node("GlobalAveragePool", "x")
    row = net.node("AveragePool", "x", kernel_shape=[9, 1])
    column = net.node("AveragePool", "x", kernel_shape=[1, 8])
    pairs = [("x", means), (means, "x"), (row, "x"), (row, column), (column, row)]
    path = net.save(tmp_path / "adds.onnx", *(net.node("Add", *pair) for pair in pairs))
    model, _ = checked(quantised(path, form, shape=IMAGE) if form else path, sample(IMAGE))
    assert [layer.job.op for layer in model.layers if layer.job].count("add") == len(pairs)


def test_quantisation_on_one_side_of_a_max_pool_serves_both(tmp_path):
    def conv(x, c, name):
        w = net.node("DequantizeLinear", net.constant(codes((4, c, 2, 2)), np.int8), net.constant(0.003))
        return net.node("Relu", net.node("Conv", x, w, net.weights(4), name=name))

    net = Builder()
    y = net.node("MaxPool", rounded(net, "x", 0.03, -5, np.int8), kernel_shape=[2, 2], name="first")
    y = net.node(
        "MaxPool", conv(net.node("Transpose", y, perm=[0, 1, 3, 2]), 3, "a"), kernel_shape=[2, 2], name="second"
    )
    y = rounded(net, conv(rounded(net, y, 0.02, -128, np.int8), 4, "b"), 0.02, -128, np.int8)
    model, y = checked(path := net.save(tmp_path / "trained.onnx", y), sample())
    assert [(layer.name, layer.job.dtype) for layer in model.layers if layer.job] == [
        (name, "int8") for name in ("first", "a", "second", "b")
    ]
    np.testing.assert_array_equal(y, untouched(path, sample()))


def test_an_add_or_a_maximum_without_an_integer_kernel_is_a_float_job(tmp_path):
    net = Builder()
    y = rounded(net, net.node("Add", rounded(net, "x", 0.03, 128), "x"), 0.05, 120)
    y = rounded(net, net.node("MaxPool", y, kernel_shape=[2, 2]), 0.04, 3)
    model, y = checked(path := net.save(tmp_path / "mixed.onnx", y), sample())
    assert [(layer.operator, layer.job.dtype) for layer in model.layers if layer.job] == [
        ("Add", "float32"),
        ("MaxPool", "float32"),
    ]
    np.testing.assert_array_equal(y, untouched(path, sample()))


def test_a_dilated_quantised_average_runs_on_the_host(tmp_path):
    net = Builder()
    y = net.node("AveragePool", rounded(net, "x", 0.03, 128), kernel_shape=[2, 2], dilations=[2, 1])
    model, _ = checked(net.save(tmp_path / "dilated.onnx", rounded(net, y, 0.02, 120)), sample())
    assert not jobs_of(model)


def test_large_products_of_uint8_and_int8_do_not_saturate(tmp_path):
    net = Builder((1, 64, 3, 3), np.uint8)
    x = np.full((1, 64, 3, 3), 255, np.uint8)
    y = net.node("ConvInteger", "x", net.constant(np.full((2, 64, 1, 1), 127), np.int8))
    model, y = checked(net.save(tmp_path / "sum.onnx", y, dtype=TensorProto.INT32), x)
    assert model.layers[0].job
    assert (y == 64 * 255 * 127).all()


def test_constant_nodes_a_cast_and_a_clip_before_the_quantiser(tmp_path):
    net = Builder()

    def constant(values, dtype):
        value = onnx.numpy_helper.from_array(np.asarray(values, dtype))
        return net.node("Identity", net.node("Constant", value=value))

    def cast(name, scale, zero):
        parameters = constant(scale, np.float32), constant(zero, np.uint8)
        same = net.node("Cast", net.node("QuantizeLinear", name, *parameters), to=TensorProto.UINT8)
        return net.node("DequantizeLinear", same, *parameters)

    y = net.node("Conv", cast("x", 0.03, 120), cast(net.weights(4, 3, 2, 2), 0.01, 128), name="conv")
    y = cast(net.node("Clip", y, constant(-0.5, np.float32), constant(1, np.float32)), 0.02, 101)
    model, y = checked(net.save(tmp_path / "clip.onnx", y), sample())
    assert [(layer.name, layer.job.clamp) for layer in model.layers if layer.job] == [("conv", (76, 151))]
    assert (y.min(), y.max()) == (-0.5, 1)


def test_quantised_host_operators_keep_their_fusion(tmp_path):
    net = Builder()
    y = net.conv("x", 4, 3, 3, 3)
    y = net.node("Concat", net.node("Mul", y, net.node("LeakyRelu", y)), y, axis=1)
    y = net.node("Softmax", net.node("MatMul", y, net.node("Transpose", y, perm=[0, 1, 3, 2])))
    path = quantised(net.save(tmp_path / "host.onnx", y))
    model, y = checked(path, sample())
    assert [layer.operator for layer in model.layers if layer.slack] == ["Softmax"]
    np.testing.assert_array_equal(y, untouched(path, sample()))


def test_a_float_sum_that_is_quantised_later_stays_on_the_host(tmp_path):
    net = Builder()
    y = net.node("QuantizeLinear", net.conv("x", 4, 3, 3, 3), net.constant(0.1))
    model, _ = checked(net.save(tmp_path / "mixed.onnx", y, dtype=TensorProto.UINT8), sample())
    assert "quantised later" in model.layers[0].why_host


def test_subgraphs_sequences_and_computed_shapes_run_on_the_host(tmp_path):
    net = Builder()
    y = net.conv("x", 4, 3, 3, 3, name="conv")

    def branch(operator):
        result = helper.make_tensor_value_info(operator, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(operator, [y, net.weights(1)], [operator])], operator, [], [result])

    is_positive = net.node("Greater", net.node("ReduceMax", "x", keepdims=0), net.constant(2))
    chosen = net.node("If", is_positive, then_branch=branch("Mul"), else_branch=branch("Sub"), name="if")
    first = net.node("SequenceAt", net.node("SplitToSequence", chosen), net.constant(0, np.int64))
    path = net.save(tmp_path / "if.onnx", net.node("Reshape", net.node("Relu", y), net.node("Shape", first)), first)
    model, result = checked(path, sample())
    assert next(layer.reads for layer in model.layers if layer.name == "if") == (is_positive, y)
    assert not model.layers[0].job.relu  # another node reads what is in front of it
    np.testing.assert_allclose(result, untouched(path, sample()), atol=1e-5)


@pytest.fixture
def split(tmp_path):
    """Write a model with external data."""
    (tmp_path / "model").mkdir()
    net = Builder()
    options = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    return net.save(tmp_path / "model" / "split.onnx", net.conv("x", 4, 3, 3, 3), **options)


def refusal(path, shapes=None):
    with pytest.raises(JobError) as caught:
        read_model(path, shapes)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value)


def test_external_data_is_read_within_the_limit(split, monkeypatch):
    assert jobs_of(checked(split, sample())[0])
    monkeypatch.setattr(loading, "MAX_MODEL_BYTES", split.stat().st_size + 100)
    assert "with its external data" in refusal(split)


def test_a_model_and_its_data_may_be_links_into_one_folder(split, tmp_path):
    for name in (split.name, "weights"):
        (tmp_path / name).symlink_to(split.with_name(name))
    assert jobs_of(checked(tmp_path / split.name, sample())[0])
    (split.parent / "inner").mkdir()
    (split.parent / "inner/weights").symlink_to(split.with_name("weights"))
    assert "outside the model's folder" in refusal(split.rename(split.parent / "inner" / split.name))


def test_external_data_that_is_short_missing_or_elsewhere(split):
    data = split.with_name("weights")
    whole = data.read_bytes()
    data.write_bytes(whole[:-1])
    assert "too few" in refusal(split)
    data.unlink()
    assert "'weights' is missing" in refusal(split)
    (split.parent.parent / "data").write_bytes(whole)
    split.write_bytes(split.read_bytes().replace(b"weights", b"../data"))
    assert "outside the model's folder" in refusal(split)


def test_bad_files_and_shapes_are_refused(tmp_path):
    path = small_network(tmp_path / "net.onnx", batch="n")
    assert "dynamic shape [n, 3, 13, 11]" in refusal(path)
    assert "not [1, 3, 11, 13]" in refusal(path, (1, 3, 11, 13))
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], b"some text\n", whole.replace(b"stem", b"st\xffm")):
        path.write_bytes(damaged)
        assert "damaged" in refusal(path, SHAPE)
    path.write_bytes(whole.replace(b"head", b"he\0d"))
    assert "NUL" in refusal(path, SHAPE)
    path.write_bytes(whole.replace(b"\x22\x07Sigmoid", b"\x22\x07Reshape"))
    assert "Reshape" in refusal(path, SHAPE)
