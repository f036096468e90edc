"""Matrix products, against NumPy, onnxruntime and the equal 1 x 1 convolution."""

import numpy as np
import pytest

import convdv_golden as golden
from convdv_golden import DType, Floats, JobError, compute, make_job, matmul, random_inputs

SHAPE = {"op": "matmul", "batch": 3, "m": 5, "n": 7, "k": 19}
ARITHMETICS = [
    {"dtype": "int8"},
    {"dtype": "int8", "alpha": 3, "beta": -2, "bias": True, "relu": True},
    {"dtype": "uint8", "w_dtype": "int4", "x_zero": 100, "w_zero": -2, "out_dtype": "uint8", "alpha": 0.01},
    {"dtype": "int8", "requant": "double", "per_channel": True, "bias": True, "out_zero": 3, "clamp": [-90, 100]},
    {"dtype": "int32", "requant": "half_even", "shift": 40, "acc_bits": 64, "overflow": "wrap", "out_dtype": "int16"},
    {"dtype": "int8", "acc_bits": 12},
    {"dtype": "e4m3", "out_dtype": "e5m2", "bias": True},
    {"dtype": "float16", "out_dtype": "float16", "alpha": 0.3, "beta": 1.5, "bias": True, "relu": True},
    {"dtype": "bfloat16"},
]


def drawn(style="normal", **keys):
    job = make_job(**SHAPE | keys)
    return job, random_inputs(job, np.random.default_rng(1), style)


def by_convolutions(result_of, job, inputs, arithmetic):
    """Return an array like the result, from one 1 x 1 fprop for each product."""
    conv = make_job(op="conv_fprop", n=job.m, c=job.k, k=job.n, size=[1, 1], filter=1, **arithmetic)
    products = []
    for b in range(job.batch):
        arrays = {name: inputs[name][b][..., None, None] for name in ("x", "prior") if name in inputs}
        arrays["w"] = inputs["w"][0 if job.shared_w else b].T[..., None, None]
        products.append(result_of(conv, inputs | arrays)[..., 0, 0])
    return np.stack(products)


@pytest.mark.parametrize("shared_w", [False, True])
@pytest.mark.parametrize("arithmetic", ARITHMETICS, ids=str)
def test_each_product_equals_a_pointwise_convolution(arithmetic, shared_w):
    truncating = Floats(flush=True, truncate=True)
    for result_of in (
        lambda job, inputs: compute(job, inputs)["out"],
        lambda job, inputs: golden.float_results(job, inputs, truncating)["out"],
        lambda job, inputs: golden.float_bound(job, inputs, truncating, DType.FLOAT32),
        golden.error_bound,
    ):
        job, inputs = drawn(shared_w=shared_w, **arithmetic)
        np.testing.assert_array_equal(result_of(job, inputs), by_convolutions(result_of, job, inputs, arithmetic))


@pytest.mark.parametrize("keys", [{}, {"shared_w": True}, {"m": 90, "n": 70, "k": 300}, {"batch": 700, "k": 100}])
def test_integers_equal_numpy(keys):
    job, inputs = drawn(dtype="uint8", w_dtype="int8", x_zero=7, w_zero=-3, bias=True, **keys)
    exact = (inputs["x"].astype(int) - 7) @ (inputs["w"].astype(int) + 3) + inputs["bias"]
    np.testing.assert_array_equal(compute(job, inputs)["out"], exact)


def test_floats_are_added_in_order_of_k_and_any_order_is_within_the_bound():
    job, inputs = drawn("cancel", dtype="float32", k=64)
    sums = np.zeros(job.result.shape, np.float32)
    for k in range(job.k):
        sums += inputs["x"][:, :, k, None] * inputs["w"][:, None, k]
    assert not golden.mismatches(sums, compute(job, inputs)["out"]).any()
    other_order = (inputs["x"].astype(float) @ inputs["w"]).astype(np.float32)
    assert golden.mismatches(sums, other_order).any()
    assert not golden.outside_bound(sums, other_order, golden.error_bound(job, inputs)).any()
    assert not golden.exact_sums(job, inputs).any()
    assert golden.exact_sums(job, {name: np.rint(values) for name, values in inputs.items()}).all()


def test_the_float_rule_equals_onnxruntime():
    onnxruntime = pytest.importorskip("onnxruntime")
    from onnx import TensorProto, helper, numpy_helper

    job, inputs = drawn(dtype="uint8", x_zero=120, w_zero=131, out_zero=99, requant="float", scale=0.00137)
    scales = {"xs": np.float32(job.scale), "ws": np.float32(1), "ys": np.float32(1)}
    constants = scales | {"xz": np.uint8(120), "wz": np.uint8(131), "yz": np.uint8(99)}
    graph = helper.make_graph(
        [helper.make_node("QLinearMatMul", ["x", "xs", "xz", "w", "ws", "wz", "ys", "yz"], ["y"])],
        "product",
        [helper.make_tensor_value_info(name, TensorProto.UINT8, inputs[name].shape) for name in "xw"],
        [helper.make_tensor_value_info("y", TensorProto.UINT8, job.result.shape)],
        [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    assert len(np.unique(expected)) > 30
    np.testing.assert_array_equal(compute(job, inputs)["out"], expected)


@pytest.mark.parametrize("name", ["x", "w"])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_an_operand_is_dense_and_may_have_its_last_axes_swapped(name, is_transposed):
    job, inputs = drawn(dtype="int16", **{f"{name}_transposed": is_transposed})
    memory = np.zeros(job.inputs[name].nbytes, np.uint8)
    golden.pack(inputs[name], job.inputs[name], memory)
    assert memory.tobytes() == (inputs[name].swapaxes(1, 2) if is_transposed else inputs[name]).tobytes()


def test_a_job_file_reads_back_and_the_job_has_no_image(tmp_path):
    job, inputs = drawn(dtype="int8", shared_w=True, w_transposed=True, bias=True)
    golden.save_job(tmp_path / "job.toml", job, inputs)
    loaded = golden.load_job(tmp_path / "job.toml")
    assert loaded.job == job
    assert {name: values.shape for name, values in loaded.inputs.items()} == {
        "x": (3, 5, 19),
        "w": (1, 19, 7),
        "bias": (7,),
    }
    assert job.macs == 3 * 5 * 7 * 19
    with pytest.raises(AttributeError, match="'c' is a key of conv_fprop"):
        _ = job.c


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"m": 65_536}, "m: .*65"),
        ({"layout": "nhwc"}, "key 'layout' is for .*not for matmul"),
        ({"op": "gemm"}, "did you mean 'matmul'"),
        ({"transb": True}, "did you mean 'w_transposed'"),
        ({"dtype": "float16", "x_zero": 1}, "only for integer jobs"),
        ({"requant": "floor", "alpha": 2}, "cannot stand beside requant"),
        ({"m": 65_535, "n": 65_535}, "over the limit of 2 GiB"),
    ],
)
def test_a_wrong_job_is_refused(keys, message):
    with pytest.raises(JobError, match=message):
        make_job(**SHAPE | {"dtype": "int8"} | keys)


def test_the_function_takes_single_matrices_and_batches():
    _, inputs = drawn(dtype="int8")
    x, w = inputs["x"], inputs["w"]
    for left, right in ((x, w), (x, w[0]), (x[0], w[0])):
        np.testing.assert_array_equal(matmul(left, right), left.astype(int) @ right)
    shifts = np.arange(7) + 9
    np.testing.assert_array_equal(
        matmul(x, w, requant="floor", shift=shifts, out_dtype="int16"), matmul(x, w) >> shifts
    )
    with pytest.raises(JobError, match="array 'w'"):
        matmul(x, w[:, 1:])
