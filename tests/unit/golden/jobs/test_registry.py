"""Number formats and operations that are registered from outside the golden model."""

import copy
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np
import pytest

import convdv_golden as golden
from commands import CHECKOUT
from convdv.config.sim_config import SimConfig
from convdv.testlib.discovery import find_test
from convdv_golden import DType, FloatFormat, IntFormat, Job, JobError, Key, Op, Operation, TensorSpec, make_job, names
from convdv_golden.jobs.keys import ExtentKey, keys_of

ADAPTER = CHECKOUT / "tests/system/own_arithmetic/unsigned_mac.py"
CONV = {"op": "conv_fprop", "n": 1, "c": 4, "k": 1, "size": [1, 1], "filter": 1, "dtype": "ubyte"}
ADD = {"op": "shifted_add", "n": 1, "c": 2, "size": [1, 1], "dtype": "ubyte", "right_shift": 1}


@pytest.fixture(scope="module", autouse=True)
def device():
    """Load the adapter. What it and these tests register must not reach the tests that follow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(names, "_DEFINITIONS", {enum: dict(known) for enum, known in names._DEFINITIONS.items()})
        yield SimConfig(device=ADAPTER).load_device()


def column(*values):
    return np.array(values).reshape(1, -1, 1, 1)


def test_limits_hold_the_operations_own_key(device):
    assert {find_test("adds", ADAPTER)().case(1, number, device).job.right_shift for number in range(40)} == {0, 1, 2}
    assert device.refusal(make_job(**ADD | {"right_shift": 3})) == "right_shift: the device takes 0 to 2, not 3"
    assert device.refusal(make_job(**CONV)) is None


def test_such_a_job_is_a_value_like_any_other():
    job = make_job(**ADD)
    assert golden.job_keys(job) == ADD
    assert (job.dtype, job.op) == (DType("ubyte"), Op("shifted_add"))
    assert len({job, pickle.loads(pickle.dumps(job)), copy.deepcopy(job), replace(job, n=1)}) == 1
    assert job != make_job(**ADD | {"right_shift": 2})
    assert "right_shift=1" in repr(job) and "pool" not in repr(make_job(**CONV))
    code = "import pickle, sys; assert pickle.load(sys.stdin.buffer).dtype == 'ubyte'"
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(job), check=True, timeout=60)


@pytest.mark.parametrize(("bits", "signed"), [(1, False), (4, True), (8, False), (12, True), (16, False), (16, True)])
@pytest.mark.parametrize("channels", [3, 1100])  # a loop, and BLAS
def test_integer_sums_are_exact(bits, signed, channels):
    form = IntFormat(f"test_{bits}_{signed:d}", bits, signed)
    job = make_job(**CONV | {"dtype": golden.register_format(form), "c": channels, "k": 2, "size": [2, 2]})
    for style in golden.DATA_STYLES:
        inputs = golden.random_inputs(job, np.random.default_rng(bits), style)
        assert all(form.low <= values.min() and values.max() <= form.high for values in inputs.values())
        exact = np.einsum("nchw,kcrs->nkhw", inputs["x"].astype(np.int64), inputs["w"].astype(np.int64))
        assert np.array_equal(golden.compute(job, inputs)["out"], exact.astype(np.int32))
    with pytest.raises(JobError, match=f"{form.low} to {form.high}"):
        golden.compute(job, inputs | {"x": np.full(job.inputs["x"].shape, form.high + 1)})


@pytest.mark.parametrize(("bits", "signed"), [(4, True), (8, False), (32, False), (64, True), (64, False)])
def test_integers_saturate_and_survive_memory(bits, signed):
    form = IntFormat(f"test_{bits}_{signed:d}", bits, signed)
    dtype = golden.register_format(form)
    values = golden.convert([-np.inf, 2.0**bits, np.nan, 2.5, 3.5], dtype)
    assert values.tolist() == [form.low, form.high, 0, 2, 4]
    assert np.array_equal(golden.decode(golden.encode(values, dtype), dtype), values)


def test_a_float_format():
    dtype = golden.register_format(FloatFormat("test_e3m4", ml_dtypes.float8_e3m4, saturates=True))
    job = make_job(**CONV | {"dtype": dtype, "out_dtype": dtype})
    assert golden.compute(job, {"x": column(1.0, 2, 3, 4), "w": column(*[4.0] * 4)})["out"].item() == 15.5


def test_wrong_definitions_are_refused():
    def operation(**members):
        return type("Mine", (Operation,), {"name": "mine", "compute": lambda *_: {"out": column(1, 300)}} | members)

    for message, attempt in {
        "built in": lambda: golden.register_format(IntFormat("int8", 8, signed=False)),
        "bits must be": lambda: IntFormat("wide", 65),
        "float type": lambda: FloatFormat("odd", np.int8),
        "lower-case": lambda: golden.register_format(IntFormat("Q8.8", 16)),
        "'result' is taken": lambda: golden.register_operation(
            operation(keys={**Operation.keys, "result": Key.flag()})
        ),
        "'add' is built in": lambda: golden.register_operation(operation(name="add")),
        "keys lack": lambda: golden.register_operation(operation(keys={})),
        "is for shifted_add, not for conv_fprop": lambda: make_job(**CONV, right_shift=1),
        "does not take float32": lambda: make_job(**ADD | {"dtype": "float32"}),
    }.items():
        with pytest.raises(JobError, match=message):
            attempt()
    golden.register_operation(operation())
    with pytest.raises(JobError, match=r"the result of mine: 300 at .* is not a ubyte"):
        golden.compute(make_job(op="mine", n=1, c=2, size=[1, 1], dtype="ubyte"), {"x": column(1, 2)})


def test_an_operation_with_a_job_class_and_sizes_of_its_own_takes_one_definition(tmp_path):
    @dataclass(frozen=True, kw_only=True, repr=False)
    class ProductJob(Job):
        m: ExtentKey
        n: ExtentKey
        k: ExtentKey

    @golden.register_operation
    class Product(Operation):
        name = "product"
        job_class = ProductJob
        keys = keys_of(ProductJob)
        required = ("op", "dtype")

        def operands(self, job):
            x = TensorSpec("x", (job.m, job.k), ("m", "k"), job.dtype)
            w = TensorSpec("w", (job.k, job.n), ("k", "n"), job.dtype)
            return x, w

        def result(self, job):
            return TensorSpec("y", (job.m, job.n), ("m", "n"), DType.INT32)

        def compute(self, job, inputs):
            return {"out": inputs["x"].astype(np.int32) @ inputs["w"]}

    job = make_job(op="product", m=2, n=3, k=4, dtype="int8")
    golden.save_job(tmp_path / "product.toml", job)
    loaded = golden.load_job(tmp_path / "product.toml")
    assert isinstance(loaded.job, ProductJob)
    assert loaded.job == job
    exact = loaded.inputs["x"].astype(int) @ loaded.inputs["w"]
    assert np.array_equal(golden.compute(job, loaded.inputs)["out"], exact)
    with pytest.raises(JobError, match=r"key 'c' is for .*, not for product"):
        golden.edit_job(job, c=4)
