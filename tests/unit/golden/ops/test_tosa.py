"""Jobs against TOSA's reference model, on tests from TOSA's own generator."""

import json
import random
import subprocess
import venv

import numpy as np
import pytest

from convdv_golden import compute, make_job

# It pins versions of NumPy and ml_dtypes that ONNX refuses, so it gets an environment of its own.
TOSA_TOOLS = "tosa-tools==2026.11.0"
INTEGER_TESTS = "--profile tosa-pro-int --extension tosa-ext-int16 tosa-ext-int4 --tosa-version 1.0.2"
SHAPES = {
    "conv2d": "--target-shape 2,6,7,3 --conv-kernel 3,2",
    "depthwise_conv2d": "--target-shape 1,6,7,3 --conv-kernel 2,3",
    "conv3d": "--target-shape 1,3,4,5,2 --conv-kernel 2,1,3 --max-conv-dilation 1",
    "transpose_conv2d": "--target-shape 1,4,5,3 --conv-kernel 3,2",
    "avg_pool2d": "--target-shape 2,7,8,5",
    "max_pool2d": "--target-shape 2,7,8,5",
    "matmul": "--tensor-dim-range 2,12",
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tosa-tools")
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--no-compile", TOSA_TOOLS)
    return folder


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


class TosaTest:
    """Holds a generated test: its one operator, its arrays with the channels first, and the reference's result."""

    def __init__(self, folder, tools):
        schema = next(tools.glob("lib/*/site-packages/tosa_tools/bin/tosa.fbs"))
        run(schema.with_name("flatc"), "--json", "--strict-json", "-o", folder, schema, "--", folder / "test.tosa")
        run(tools / "bin/tosa_reference_model", "--test_desc", folder / "desc.json")
        block = json.loads((folder / "test.json").read_text())["regions"][0]["blocks"][0]
        operator = block["operators"][-1]
        types = {tensor["name"]: tensor["type"].lower() for tensor in block["tensors"]}
        self.kind = operator["op"]
        self.given = operator["attribute"]
        self.types = [types[name] for name in operator["inputs"]]
        self.out_type = types["result-0"]
        self.arrays = [np.load(folder / f"{name}.npy") for name in operator["inputs"]]
        self.result = np.load(folder / "ref-result-0.npy")


def channels_first(values):
    return np.moveaxis(values, -1, 1)


def sums(test):
    """Return the keys of the sums of a convolution or a product. A sum of 48 bits is requantised by a factor of 1."""
    *_, x_zero, w_zero = test.arrays
    keys = {"dtype": test.types[0], "w_dtype": test.types[1], "x_zero": x_zero.item(), "w_zero": w_zero.item()}
    return keys | {"acc_bits": 48, "requant": "floor", "out_dtype": "int48"} if test.out_type == "int48" else keys


def window(test, x, taps):
    given = test.given
    keys = {"n": len(x), "c": x.shape[-1], "size": x.shape[1:-1], "filter": taps, "stride": given["stride"]}
    pads = given["pad"] if "pad" in given else [-pad for pad in given["out_pad"]]
    return keys | {"dilation": given.get("dilation", 1), "pad": pads[::2], "pad_end": pads[1::2]}


def as_job(test):
    """Return the keys and the inputs of a test's job, and the result in the job's order."""
    x = test.arrays[0]
    if test.kind == "MATMUL":
        sizes = dict(zip(("batch", "m", "n"), test.result.shape, strict=True))
        return {"op": "matmul", "k": x.shape[2], **sizes, **sums(test)}, {"x": x, "w": test.arrays[1]}, test.result
    result = channels_first(test.result)
    if "POOL" in test.kind:
        keys = {"op": "pool_fwd", "pool": "max", "dtype": test.types[0], **window(test, x, test.given["kernel"])}
        if test.kind == "AVG_POOL2D":
            keys |= {"pool": "avg", "count_pad": False, "divide": "half_away", "requant": "floor"}
            keys |= {"x_zero": test.arrays[1].item(), "out_zero": test.arrays[2].item()}
        return keys, {"x": channels_first(x)}, result
    _, w, bias, *_ = test.arrays
    inputs = {"bias": np.broadcast_to(bias, result.shape[1])}
    keys = {"op": "conv_fprop", "k": result.shape[1], "bias": True, **sums(test)}
    if test.kind == "TRANSPOSE_CONV2D":
        keys |= {"op": "conv_dgrad", "k": x.shape[-1], **window(test, test.result, w.shape[1:3])}
        return keys, inputs | {"dy": channels_first(x), "w": np.moveaxis(w, -1, 0)}, result
    if test.kind == "DEPTHWISE_CONV2D":
        keys["groups"] = x.shape[-1]
        w = np.moveaxis(w.reshape(*w.shape[:2], -1, 1), 2, 0)
    return keys | window(test, x, w.shape[1:-1]), inputs | {"x": channels_first(x), "w": channels_first(w)}, result


@pytest.mark.parametrize(
    ("operator", "count"),
    [
        *(pytest.param(name, 12, marks=pytest.mark.slow) for name in ("transpose_conv2d", "avg_pool2d", "matmul")),
        *(pytest.param(name, 100, marks=pytest.mark.nightly) for name in SHAPES),
    ],
)
def test_a_job_gives_the_result_of_the_reference_model(operator, count, tools, tmp_path):
    flags = f"--seed 1 --filter ^{operator}$ --no-special-tests --dump-const-tensors {INTEGER_TESTS} {SHAPES[operator]}"
    run(tools / "bin/tosa_verif_build_tests", "-o", tmp_path, *flags.split())
    folders = sorted(path.parent for path in tmp_path.rglob("desc.json"))
    jobs = []
    for folder in random.Random(1).sample(folders, min(count, len(folders))):
        keys, inputs, result = as_job(TosaTest(folder, tools))
        jobs.append(make_job(**keys))
        np.testing.assert_array_equal(compute(jobs[-1], inputs)["out"], result, err_msg=folder.name)
    assert {job.dtype for job in jobs} == {"int8", "int16"}
    if operator == "transpose_conv2d":
        assert any(min(job.pad) < 0 for job in jobs)
    if operator == "avg_pool2d":
        assert any(job.x_zero and job.out_zero and any(job.pad) for job in jobs)
