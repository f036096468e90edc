"""The TFLite reader: its jobs give LiteRT's bits, and a bad file gets its cause."""

import sys
from itertools import product

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from convdv_golden import JobError, compute, error_bound, is_model_file, read_model
from models.tflite_models import Net, random_array, small_network

TYPES = ("int8", "uint8", "int16", "float32")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.tflite"


def check(model, on_host=(), inputs=None):
    """Check that each layer, as a job and by itself in the runtime, writes what it does in the whole model."""
    rng = np.random.default_rng(1)
    inputs = inputs or {name: random_array(rng, *model.tensors[name]) for name in model.inputs}
    tensors = inputs | model.runtime.run(inputs)
    assert {name: (values.shape, values.dtype) for name, values in tensors.items()} == model.tensors
    hosted = {layer.operator: layer.why_host for layer in model.layers if not layer.job}
    assert set(hosted) == set(on_host) and all(hosted.values()), hosted
    for layer in (layer for layer in model.layers if not layer.is_stopped):
        reads = {name: tensors[name] for name in layer.reads}
        expected = tensors[layer.writes[0]]
        np.testing.assert_array_equal(model.runtime.run_layer(layer, reads)[layer.writes[0]], expected)
        if job := layer.job:
            arrays = model.job_inputs(layer, job, reads)
            out = model.written_by(layer, compute(job, arrays))[layer.writes[0]]
            bound = layer.bindings["out"].for_model(error_bound(job, arrays), out.shape) if job.dtype.is_float else 0
            assert (np.abs(out.astype(float) - expected) <= bound).all(), job
    return tensors


def pair(rng, low, high):
    return tuple(rng.integers(low, high, 2, endpoint=True).tolist())


def random_activation(net):
    if net.dtype == "float32":
        return net.rng.choice(["NONE", "RELU"])
    return net.rng.choice(["NONE", "RELU", "RELU6", "RELU_N1_TO_1"])


def random_filter(net):
    rng = net.rng
    return {"act": random_activation(net), "per_channel": rng.random() < 0.6, "bias": bool(rng.random() < 0.8)}


def random_window(net):
    return {"taps": pair(net.rng, 1, 4), "stride": pair(net.rng, 1, 3), "padding": net.rng.choice(["SAME", "VALID"])}


def conv(net, x):
    groups = 1 if net.dtype == "uint8" else int(net.rng.choice([1, 2, 3]))
    net.conv(x, 3 * groups, groups=groups, dilation=pair(net.rng, 1, 2), **random_window(net), **random_filter(net))


def depthwise(net, x):
    times = int(net.rng.integers(1, 4))
    net.depthwise(x, times, dilation=pair(net.rng, 1, 2), **random_window(net), **random_filter(net))


def transpose_conv(net, x):
    window = random_window(net)
    extra = net.rng.integers(window["stride"]) * (-1 if window["padding"] == "SAME" else 1)
    net.transpose_conv(x, 3, extra=extra.tolist(), **window, **random_filter(net))


def dense(net, x):
    shape = [{}, {"keep_dims": True}, {"depth": 6 * net.shape(x)[2]}][net.rng.integers(3)]
    net.dense(x, 5, **shape, **random_filter(net))


def pool(net, x):
    net.pool(x, net.rng.choice(["MAX", "AVERAGE"]), **random_window(net))


def mean(net, x):
    n, height, width, c = net.shape(x)
    axes = [(1, 2), (2, 1), (-2, -3), (1,), (2,), None][net.rng.integers(6)]
    if axes is None:
        x, axes = net.input((n, height * width, c), f"row{x}-{len(net.graph.tensors)}"), (1,)
    net.mean(x, axes, bool(net.rng.integers(2)), net.rng.choice([0, 1, net.rng.uniform(0.3, 20)]))


def reduction(net, x):
    axes = net.rng.permutation(4)[: net.rng.integers(1, 5)].tolist()
    kind, ratio = [("REDUCE_MAX", None), ("MEAN", None), ("MEAN", 2.3)][net.rng.integers(3)]
    net.mean(x, axes, bool(net.rng.integers(2)), ratio, kind=kind)


def add(net, x):
    shape = net.shape(x)[net.rng.integers(4) :]
    scale = net.rng.uniform(0.002, 0.1)
    name = f"b{len(net.graph.tensors)}"
    if shape == net.shape(x):
        other = x if net.rng.random() < 0.3 else net.input(shape, name, scale)
    elif net.rng.random() < 0.5:
        other = net.input([size if net.rng.random() < 0.5 else 1 for size in shape], name, scale)
    else:
        other = net.tensor(shape, name, scale, net.zero(), values=net.random(shape))
    net.add(*net.rng.permutation([x, other]).tolist(), random_activation(net))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("operator", [conv, depthwise, transpose_conv, dense, pool, mean, reduction, add])
def test_random_operators_give_the_runtimes_results(operator, dtype, path):
    net = Net(dtype, seed=len(operator.__name__))
    for case in range(16):
        shape = (1 + case % 2, *pair(net.rng, 7, 11), 6)
        operator(net, net.input(shape, f"x{case}", net.rng.uniform(0.005, 0.05)))
    check(read_model(net.save(path)))


@pytest.mark.parametrize(
    ("operator", "dtype", "types"),
    [
        *((operator, "int8", {"w_dtype": "int4"}) for operator in (conv, depthwise, dense)),
        *((operator, "int16", {"w_dtype": "int4"}) for operator in (conv, dense)),
        (dense, "int8", {"w_dtype": "int2"}),
        *((operator, "int16", {"bias_dtype": "int32"}) for operator in (conv, transpose_conv, dense)),
    ],
)
def test_narrow_weights_and_a_narrow_bias(operator, dtype, types, path):
    net = Net(dtype, **types)
    for case in range(8):
        operator(net, net.input((1, 9, 7, 6), f"x{case}"))
    model = read_model(net.save(path))
    check(model)
    assert {layer.job.w_dtype for layer in model.layers} == {net.w_dtype}


def test_a_fully_connected_layer_of_16_bits_is_right_beside_every_tie(path):
    net = Net("int16")
    x_scale, w_scale, out_scale = np.float32([0.0213, 0.00731, 171.3]).tolist()
    bias = np.rint((np.arange(-32_000, 32_000, 97) + 0.5) * out_scale / x_scale / w_scale)
    x = net.input((9, 1), scale=x_scale)
    net.dense(x, len(bias), w=np.ones(len(bias)), bias=bias, w_scale=w_scale, out_scale=out_scale)
    check(read_model(net.save(path)), inputs={"input": np.arange(-4, 5, dtype=np.int16)[:, None]})


@pytest.mark.parametrize("shifts_only", [False, True])
def test_an_add_of_16_bits_whose_scales_are_powers_of_two(shifts_only, path):
    net = Net("int16")
    net.add(net.input((9, 40), "a", 2**-10), net.input((9, 40), "b", 2**-12), out_scale=2**-10)
    net.graph.operators[-1].builtinOptions.potScaleInt16 = shifts_only
    check(read_model(net.save(path)))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_products_of_two_activations(dtype, path):
    net = Net(dtype)
    batches = [((), ()), ((2, 3), (2, 3)), ((2, 3), ()), ((), (3,)), ((2, 1), (1, 3))]
    out_scale = 10 if dtype == "int16" else 0.1
    for case, ((x_batch, w_batch), adj_x, adj_y) in enumerate(product(batches, (False, True), (False, True))):
        x = net.input((*x_batch, *((7, 5) if adj_x else (5, 7))), f"x{case}")
        w = net.input((*w_batch, *((4, 7) if adj_y else (7, 4))), f"w{case}")
        y = net.tensor((*np.broadcast_shapes(x_batch, w_batch), 5, 4), None, out_scale, net.zero())
        net.operator("BATCH_MATMUL", [x, w], y, schema.BatchMatMulOptionsT(adj_x, adj_y))
    if dtype != "int16":
        operands = [net.input((2, 5, 7), "rows"), net.input((4, 7), "weights", zero=0), -1]
        net.operator("FULLY_CONNECTED", operands, net.tensor((10, 4), None, 0.1), schema.FullyConnectedOptionsT())
    model = read_model(net.save(path))
    check(model)
    assert {layer.job.op for layer in model.layers} == {"matmul"}


def test_a_custom_operator_stops_only_what_depends_on_it(path):
    net = Net()
    x = net.conv(net.input((1, 5, 5, 2)), 3, name="before")
    custom = net.operator("CUSTOM", [x], net.like(x, name="custom"))
    net.model.operatorCodes[-1].customCode = "Mine"
    net.graph.outputs = [net.conv(custom, 2, name="after"), net.conv(x, 2, name="beside")]
    model = read_model(net.save(path))
    check(model, on_host=["Mine", "CONV_2D"])
    assert [(layer.name, layer.macs) for layer in model.layers if layer.is_stopped] == [("custom", 0), ("after", 1350)]
    assert "depends on Mine" in model.layers[-1].why_host
    assert model.outputs == ("beside",)


def test_the_stored_shapes_serve_where_the_runtime_refuses_a_model(path):
    net = Net()
    x = net.conv(net.input((1, 4, 4, 2)), 2)
    net.operator("SIN", [x], net.tensor((1, 4, 4, 2), dtype="int32"))
    with pytest.raises(JobError, match="LiteRT"):
        read_model(net.save(path))
    model = read_model(path, needs_runtime=False)
    assert model.layers[0].job.size == (4, 4)
    with pytest.raises(JobError, match="LiteRT"):
        model.runtime.run({})


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
def test_a_whole_network(dtype, path, capfd):
    model = read_model(small_network(dtype).save(path))
    tensors = check(model, on_host=["LEAKY_RELU", "RESHAPE", "SOFTMAX"])
    assert len(np.unique(tensors["logits"])) > 3
    assert (model.inputs, model.outputs) == (("input",), ("scores",))
    assert [layer.name for layer in model.layers if layer.is_view] == ["flat"]
    assert [layer.name for layer in model.layers if layer.slack] == ([] if dtype == "float32" else ["scores"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("dtype", "scales"), [("int8", 1), ("int8", 765), ("uint8", 1)])
@pytest.mark.parametrize("kind", ["conv", "depthwise", "transpose_conv", "dense"])
def test_sums_at_and_beside_every_tie(kind, dtype, scales, path):
    """Random data seldom tells one rounding rule from another, or a factor from its neighbour."""
    net = Net(dtype)
    middle = 128 * (dtype == "uint8")
    cases = [(0.5, 0.25, 1), (0.5, 0.5, 1.5), (0.5, 0.5, 2.5), (0.0213, 0.00731, 0.137), (0.5, 3, 0.25)]
    if kind != "dense":
        cases.append((0.0213, 0.00731, 713.7))
    cases += [(1e-5, 1e-5, 1), (1e-5, 3e-5, 1)]
    for case, (x_scale, w_scale, out_scale) in enumerate(np.float32(cases).tolist()):
        ties = np.rint((np.arange(-127, 128) - 0.5) * out_scale / x_scale / w_scale)
        bias = np.clip(ties[:, None] + [-1, 0, 1], 1 - 2**31, 2**31 - 1).ravel()
        x = net.input((1, 1, 1, 1), f"x{case}", x_scale, middle)
        window = {} if kind == "dense" else {"taps": (1, 1), "stride": (1, 1)}
        getattr(net, kind)(
            x, 765, bias=bias, w_scale=[w_scale] * scales, out_scale=out_scale, out_zero=middle, **window
        )
    model = read_model(net.save(path))
    check(model, inputs={name: np.full((1, 1, 1, 1), middle, dtype) for name in model.inputs})


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("keep_dims", [False, True])
def test_a_mean_of_every_sum(dtype, keep_dims, path):
    net = Net(dtype)
    x = net.input((1, 2, 3, 1531))
    for ratio in (None, 1, 0.5, 1.37, 40, 1e-9, 1e-11):
        net.mean(x, keep_dims=keep_dims, ratio=ratio)
    codes = (np.arange(1531) + np.arange(6)[:, None]) // 6 + np.iinfo(dtype).min
    check(read_model(net.save(path)), inputs={"input": codes.astype(dtype).reshape(1, 2, 3, -1)})


def test_pools_with_an_activation(path):
    net = Net()
    net.pool(net.input((1, 9, 9, 8), "positive", zero=-128), act="RELU")
    x = net.input((2, 13, 12, 16), scale=0.05)
    for taps in ((2, 2), (2, 3), (3, 3), (1, 1)):
        net.pool(x, "AVERAGE", taps, (1, 1), act="RELU_N1_TO_1")
    check(read_model(net.save(path)))


@pytest.mark.parametrize(
    ("dtype", "build", "activation"),
    [
        ("int8", lambda net, x, **given: net.pool(x, **given), "RELU"),
        ("uint8", lambda net, x, **given: net.pool(x, "AVERAGE", (3, 3), padding="SAME", **given), "RELU_N1_TO_1"),
        ("float32", lambda net, x, **given: net.pool(x, "AVERAGE", **given), "RELU"),
        ("float32", lambda net, x, **given: net.conv(x, 2, **given), "RELU6"),
        ("float32", lambda net, x, **given: net.add(x, x, **given), "RELU_N1_TO_1"),
    ],
)
def test_an_activation_that_no_job_has_runs_after_the_job(dtype, build, activation, path):
    net = Net(dtype)
    build(net, net.input((1, 8, 9, 5)), act=activation, name="y")
    model = read_model(net.save(path))
    assert [(layer.name, bool(layer.job)) for layer in model.layers] == [("y", True), (f"y {activation}", False)]
    tensors = check(model, on_host=[activation])
    assert (tensors["y"] != tensors[f"y before {activation}"]).any()


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_convolutions_in_three_dimensions(padding, path):
    net = Net("float32")
    x = net.input((2, 5, 6, 7, 3))
    for transposed in (False, True):
        net.conv_3d(x, 4, (2, 3, 4), (2, 1, 3), padding, transposed=transposed)
        net.conv_3d(x, 2, (3, 2, 1), (1, 1, 2), padding, (2, 3, 1), transposed)
    check(read_model(net.save(path)))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_product_by_a_constant_matrix(dtype, path):
    net = Net(dtype)
    x = net.input((2, 40, 7), scale=0.5)
    for transposed in (False, True):
        net.product(x, 9, transposed)
    check(read_model(net.save(path)))


@pytest.mark.parametrize("scales", [(0.5, 0.25, 1), (0.0213, 0.00731, 13.7), (0.0177, 0.00911, 29.3)])
def test_products_at_and_beside_every_tie(scales, path):
    """A product has no bias, so its weights make up each sum."""
    net = Net()
    x_scale, w_scale, out_scale = np.float32(scales).tolist()
    depth = 1500
    ties = np.rint((np.arange(-127, 128) - 0.5) * out_scale / x_scale / w_scale)
    whole, left = np.divmod((ties[:, None] + [-1, 0, 1]).ravel(), 127)
    w = np.vstack([(whole + np.arange(depth)[:, None]) // depth, left])
    x = net.input((1, depth + 1), scale=x_scale, zero=0)
    net.product(x, 765, w=w, w_scale=w_scale, out_scale=out_scale, out_zero=0)
    check(read_model(net.save(path)), inputs={"input": np.int8([[127] * depth + [1]])})


def test_axes_too_long_for_a_job_are_folded(path):
    net = Net()
    x = net.input((1, 70_000, 2))
    net.dense(x, 3, depth=140_000)
    net.dense(x, 3, keep_dims=True)
    net.add(x, net.input((2,), "b"))
    net.mean(x, (1,), ratio=40)
    check(read_model(net.save(path)))


def test_a_float_sum_that_is_quantised_later_stays_on_the_host(path):
    net = Net("float32")
    x = net.mean(net.conv(net.input((1, 5, 5, 2)), 3))
    net.operator("QUANTIZE", [x], net.tensor((1, 3), scale=0.1, dtype="int8"))
    check(read_model(net.save(path)), on_host=["MEAN", "QUANTIZE"])


@pytest.mark.parametrize(
    ("dtype", "build", "cause"),
    [
        ("int8", lambda net, x: net.mean(x), "771 values"),
        ("int8", lambda net, x: net.pool(x, taps=(1, 256), act="RELU"), "activation RELU"),
        ("int8", lambda net, x: net.conv(x, 2, out_scale=1e-10), "wrap"),
    ],
)
def test_what_no_job_expresses_stays_on_the_host(dtype, build, cause, path):
    net = Net(dtype)
    build(net, net.input((1, 3, 257, 2)))
    model = read_model(net.save(path))
    assert cause in model.layers[0].why_host
    check(model, on_host=[model.layers[0].operator])


def test_float_ends_and_a_dynamic_batch(path):
    small_network(dynamic_batch=True, float_ends=True).save(path)
    model = read_model(path, (3, 9, 7, 3))
    check(
        model,
        on_host=["SHAPE", "GATHER", "CONCATENATION", "QUANTIZE", "LEAKY_RELU", "RESHAPE", "SOFTMAX", "DEQUANTIZE"],
    )
    assert model.tensors["probabilities"] == ((3, 7), np.float32)
    assert read_model(path).tensors["probabilities"] == ((1, 7), np.float32)
    with pytest.raises(JobError, match=r"must have the shape \[\?, 9, 7, 3\], not \[1, 3, 9, 7\]"):
        read_model(path, {"input": (1, 3, 9, 7)})
    with pytest.raises(JobError, match="no input 'image'"):
        read_model(path, {"image": (1, 9, 7, 3)})
    with pytest.raises(JobError, match=r"must be float32 \[3, 9, 7, 3\], not int8"):
        model.runtime.run({"input": np.zeros((3, 9, 7, 3), np.int8)})


def test_a_shape_that_the_model_computes(path):
    net = Net()
    x = net.input((1, 3, 2, 4), dynamic=(0,))
    sizes = net.operator("SHAPE", [x], net.tensor([4], dtype="int32"), schema.ShapeOptionsT(schema.TensorType.INT32))
    shape = net.operator("GATHER", [sizes, net.integers([0, 3, 1, 2])], net.tensor([4], dtype="int32"))
    net.conv(net.operator("RESHAPE", [x, shape], net.like(x, (1, 4, 3, 2))), 3, name="y")
    model = read_model(net.save(path), (5, 3, 2, 4))
    check(model, on_host=["SHAPE", "GATHER", "RESHAPE"])
    assert (model.layers[2].is_view, model.layers[2].reads) == (True, ("input",))
    assert model.tensors["y"].shape == (5, 4, 3, 3)


def test_float16_weights_are_constants(path):
    net = Net("float32")
    x = net.input((2, 5))
    w = net.dequantize(net.tensor((3, 5), dtype="float16", values=net.random((3, 5))))
    net.operator("FULLY_CONNECTED", [x, w, -1], net.tensor((2, 3)), schema.FullyConnectedOptionsT())
    check(read_model(net.save(path)))


def test_a_recurrent_layer_starts_from_its_first_state_in_every_run(path):
    net = Net("float32")
    x = net.input((2, 5))
    state = net.tensor((2, 3))
    net.graph.tensors[state].isVariable = True
    weights = [net.tensor(shape, values=net.random(shape)) for shape in ((3, 5), (3, 3), (3,))]
    net.dense(net.operator("RNN", [x, *weights, state], net.tensor((2, 3)), schema.RNNOptionsT()), 4)
    check(read_model(net.save(path)), on_host=["RNN"])


def test_a_detectors_last_operator_runs_on_the_host(path):
    net = Net("float32")
    x = net.input((1, 20, 6))
    operands = [*(net.dense(x, k, keep_dims=True) for k in (4, 3)), net.tensor((20, 4), values=net.rng.random(80))]
    net.operator("CUSTOM", operands, -1)
    net.graph.operators[-1].outputs = net.graph.outputs = [net.tensor(()) for _ in range(4)]
    net.model.operatorCodes[-1].customCode = "TFLite_Detection_PostProcess"
    given = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 2, "nms_iou_threshold": 0.5}
    given |= {f"{axis}_scale": 10.0 for axis in "yxhw"}
    net.graph.operators[-1].customOptions = list(flexbuffers.Dumps(given))
    model = read_model(net.save(path))
    assert check(model, on_host=["TFLite_Detection_PostProcess"])[model.outputs[0]].shape == (1, 5, 4)


def test_a_loop_with_a_result_that_nothing_reads(path):
    net = Net("float32")
    x = net.dense(net.input((2, 5)), 3)

    def state():
        return [net.tensor((), dtype="int32"), net.tensor((2, 3)), net.tensor((2, 3))]

    first = [net.integers(0), x, x]
    last = state()
    net.operator("WHILE", first, -1, schema.WhileOptionsT(1, 2))
    net.graph.operators[-1].outputs = last
    net.dense(last[1], 4)
    for kind, limit, result in (("LESS", 3, "bool"), ("ADD", 1, "int32")):  # the condition and the body
        net.graph = schema.SubGraphT([], [], [], [])
        net.model.subgraphs.append(net.graph)
        count, value, kept = net.graph.inputs = state()
        step = net.operator(kind, [count, net.integers(limit)], net.tensor((), dtype=result))
        net.graph.outputs = [step] if kind == "LESS" else [step, net.leaky_relu(value), kept]
    check(read_model(net.save(path)), on_host=["WHILE"])


def test_names_become_unique(path):
    net = Net()
    x = net.input((1, 4, 4, 2), "x")
    for name in ("", "x", "x_2", "y", "y"):
        x = net.pool(x, stride=(1, 1), padding="SAME", name=name)
    model = read_model(net.save(path))
    assert [layer.name for layer in model.layers] == ["tensor_1", "x_2_", "x_2", "y_4", "y"]
    check(model)


def test_an_old_bias_axis_and_weights_after_the_flatbuffer(path):
    net = Net()
    net.depthwise(net.input((1, 5, 5, 3)), name="y")
    expected = check(read_model(net.save(path)))["y"]
    net.graph.tensors[2].quantization.quantizedDimension = 3
    weights, net.model.buffers[1] = net.model.buffers[1].data.tobytes(), schema.BufferT(None, 4096, 27)
    path.write_bytes(net.content().ljust(4096, b"\0") + weights)
    np.testing.assert_array_equal(check(read_model(path))["y"], expected)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(JobError, match="cut short"):
        read_model(path)


def test_a_truncated_file(path):
    content = small_network().content()
    for length in (0, 7, 20, *range(100, len(content) - 64, 499)):
        path.write_bytes(content[:length])
        with pytest.raises(JobError, match=r"net.tflite: .*(damaged|not a TFLite model)"):
            read_model(path)


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        (lambda net: net.model.operatorCodes[0], "builtinCode", 32, "custom operator"),
        (lambda net: net.model.operatorCodes[0], "builtinCode", 9999, "operator code 9999"),
        (lambda net: net.graph.operators[0], "inputs", [0, 77, 2], "refers to tensor 77"),
        (lambda net: net.graph.operators[0].builtinOptions, "strideH", 0, "LiteRT"),
        (lambda net: net.graph.tensors[1], "shape", [9, 3, 3, 2], "has 36 bytes"),
        (lambda net: net.graph.tensors[1], "buffer", 0, "has no data"),
        (lambda net: net.graph.tensors[0], "type", schema.TensorType.STRING, "string"),
        (lambda net: net.graph.tensors[0], "shape", [1, 4, 4], "LiteRT cannot run it"),
    ],
)
def test_a_wrong_model(part, field, value, cause, path):
    net = Net()
    net.conv(net.input((1, 4, 4, 2)), 2)
    setattr(part(net), field, value)
    with pytest.raises(JobError, match=f"net.tflite: .*{cause}"):
        read_model(net.save(path))


def test_an_abort_in_the_runtime_is_an_error_and_the_next_model_runs(path, capfd):
    net = Net()
    x = net.input((1, 4))
    net.add(x, x, out_scale=1e-12)
    with pytest.raises(JobError, match="LiteRT"):
        read_model(net.save(path))
    assert read_model(small_network().save(path)).layers
    assert capfd.readouterr() == ("", "")


def test_the_file_is_checked_first(path, monkeypatch):
    assert is_model_file("A.TFLite") and is_model_file("a.onnx") and not is_model_file("a.toml")
    with pytest.raises(JobError, match="No such file"):
        read_model(path)
    with pytest.raises(JobError, match="must end in"):
        read_model(path.with_suffix(".pb"))
    with path.open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(JobError, match="1 GiB"):
        read_model(path)
    monkeypatch.setitem(sys.modules, "convdv_golden.networks.tflite", None)
    with pytest.raises(JobError, match="`models` extra"):
        read_model(small_network().save(path))
