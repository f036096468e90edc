"""`convdv model` without a simulator."""

import json
import re

import numpy as np
import onnxruntime
import pytest
from junitparser import JUnitXml
from onnx import TensorProto, helper

from commands import CHECKOUT, entries
from convdv.config.sim_config import SimConfig
from convdv.flows.regress.models import ModelTest
from convdv_golden import JobError, Table, read_job, read_model
from models import onnx_models, tflite_models
from models.onnx_models import Builder

ON_DEVICE = ["stem", "depthwise", "project", "sum", "max", "up", "average", "mean", "logits"]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_a_run_lists_its_layers_and_saves_their_tensors(model, lite, tmp_path):
    outcome = model(lite, "--top=2")
    assert outcome.status == 0, outcome.out
    assert [(entry["job"], entry["status"]) for entry in entries(tmp_path / "out")] == [
        (name, "passed") for name in ON_DEVICE
    ]
    assert [entry["layer"] for entry in results(tmp_path / "out")["host"]] == ["leaky", "flat", "scores"]
    tensors = np.load(tmp_path / "out/tensors.npz")
    assert set(tensors) == {*ON_DEVICE, "leaky", "flat", "scores"}
    assert tensors["stem"].shape == (1, 5, 7, 5)
    assert f"TOP scores: {tensors['scores'].argmax()}: {tensors['scores'].max()}, " in outcome.out
    assert f": {len(ON_DEVICE)} tensors equal bit for bit" in outcome.out
    assert "NOTE no RTL ran" in outcome.out


def test_a_random_input_is_saved_and_serves_again(model, lite, tmp_path):
    stems = []
    for flags in (["--seed=1"], ["--seed=2"], ["--input=out/random-input.npz"]):
        assert model(lite, *flags).status == 0
        stems.append(np.load(tmp_path / "out/tensors.npz")["stem"].tolist())
    assert stems[0] != stems[1] == stems[2]


def test_a_float_model_gives_what_onnxruntime_does_at_any_batch(model, tmp_path):
    path = onnx_models.small_network(tmp_path / "net.onnx", batch="n")
    x = onnx_models.sample((3, 3, 13, 11))
    np.save(tmp_path / "x.npy", np.asfortranarray(x).astype(">f4"))
    outcome = model(path, "--input=x.npy")
    assert outcome.status == 0, outcome.out + outcome.err
    (wanted,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
    np.testing.assert_allclose(np.load(tmp_path / "out/tensors.npz")["classes_out"], wanted, atol=1e-5)
    assert "TOP classes_out[2]" in outcome.out


def test_any_name_serves(model, command, tmp_path):
    net = tflite_models.Net()
    names = ["file", "../../up;a b", "../../up a;b", "\x1b[2J<ü>", "allow_pickle", "n" * 300]
    x = net.input((1, 3, 3, 2))
    for name in names:
        x = net.conv(x, 2, name=name)
    outcome = model(net.save(tmp_path / "names.tflite"), "--emit=jobs")
    assert outcome.status == 0
    assert "\x1b" not in outcome.out
    assert list(np.load(tmp_path / "out/tensors.npz")) == names == [entry["job"] for entry in entries(tmp_path / "out")]
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).tests == len(names)
    assert len(list((tmp_path / "jobs").glob("*.toml"))) == len(names)


def test_emitted_layers_run_as_jobs_with_their_real_data(model, command, lite, tmp_path):
    assert model(lite, "--emit=jobs").status == model(lite, "--emit=jobs").status == 0
    assert command("run", "jobs", "--on=golden", "--out=again").status == 0
    assert len(entries(tmp_path / "again")) == len(ON_DEVICE)
    tensors = np.load(tmp_path / "out/tensors.npz")
    arrays = np.load(tmp_path / "jobs/004-project.npz")
    assert np.array_equal(np.moveaxis(arrays["x"], 1, -1), tensors["leaky"])
    assert np.array_equal(np.moveaxis(arrays["expect"], 1, -1), tensors["project"])

    (tmp_path / "jobs/001-stem.toml").write_text("mine")
    assert "would overwrite" in model(lite, "--emit=jobs").err
    assert (tmp_path / "jobs/001-stem.toml").read_text() == "mine"


@pytest.mark.parametrize(("name", "left"), [("project", 6), ("leaky", 7), ("flat", 1)])
def test_one_wrong_value_in_expect_stops_the_run_at_its_layer(name, left, model, lite, tmp_path):
    model(lite)
    tensors = dict(np.load(tmp_path / "out/tensors.npz"))
    tensors[name].flat[3] ^= 1
    np.savez(tmp_path / "expect.npz", **tensors)
    outcome = model(lite, "--expect=expect.npz")
    assert outcome.status == 1
    assert f"FAIL {name}: 1 of {tensors[name].size} values differ from expect.npz" in outcome.out
    assert "AGREES" not in outcome.out
    found = results(tmp_path / "out")
    assert (found["not_run"], found["host"][-1]["status"]) == (left, "not run")
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == 1
    assert list(np.load(tmp_path / "out/tensors.npz"))[-1] == name


def test_a_reference_that_differs_from_the_runtime_is_named_at_its_first_layer(model, lite, tmp_path):
    (tmp_path / "adapter.py").write_text(
        "from conv_accel_dv import ConvAccel\n"
        "class Odd(ConvAccel):\n"
        "    def reference(self, job, inputs):\n"
        "        return {'out': super().reference(job, inputs)['out'] ^ (job.get('groups', 1) > 1)}\n"
    )
    outcome = model(lite, "--device=adapter.py")
    assert outcome.status == 1
    assert "FAIL depthwise: 175 of 175 outputs differ from LiteRT" in outcome.out
    unchecked = model(lite, "--device=adapter.py", "--no-runtime")
    assert unchecked.status == 0
    assert "NOTE the tensors were not compared with those of LiteRT" in unchecked.out
    assert "against the adapter's reference" in unchecked.out


def test_the_default_plug_ins_limits_apply_once_it_is_named(model, tmp_path):
    net = tflite_models.Net()
    net.conv(net.input((1, 6, 5, 3)), 4)
    path = net.save(tmp_path / "net.tflite")
    (tmp_path / "adapter.py").write_text("from conv_accel_dv import ConvAccel\n")

    def refused(*flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(type(SimConfig().load_device()), "refusal", lambda device, job: "it takes nothing")
            return "it takes nothing" in model(path, *flags).out

    assert [refused(), refused("--device=conv_accel"), refused("--device=adapter.py")] == [False, True, True]


def test_a_layer_is_said_in_the_way_that_the_device_takes(model, tmp_path):
    (tmp_path / "adapter.py").write_text(
        "from conv_accel_dv import ConvAccel\n"
        "class Narrow(ConvAccel):\n"
        "    limits = {'op': ['conv_fprop', 'pool_fwd'], 'dtype': ['int8'], 'layout': ['nchw'],\n"
        "        'filter_layout': ['nchw_vect_c'],\n"
        "        'out_layout': ['nhwc'], 'per_channel': [True]} | dict.fromkeys(['filter', 'stride', 'bias', 'relu',\n"
        "        'requant', 'x_zero', 'out_zero', 'out_dtype', 'pool', 'count_pad'])\n"
    )
    net = tflite_models.Net()
    x = net.conv(net.input((1, 6, 5, 3)), 4, padding="VALID", act="RELU", per_channel=False, out_zero=-9)
    net.pool(x)
    outcome = model(net.save(tmp_path / "net.tflite"), "--device=adapter.py", "--emit=jobs")
    assert outcome.status == 0, outcome.out + outcome.err
    assert "HOST" not in outcome.out
    conv, pool = (read_job(file)[0] for file in sorted((tmp_path / "jobs").glob("*.toml")))
    assert (conv.layout, conv.out_layout, conv.relu, conv.per_channel, pool.mask) == ("nchw", "nhwc", True, True, True)


def test_a_model_with_no_layer_on_the_device_fails(command, lite, tmp_path):
    outcome = command("model", lite, "--device", CHECKOUT / "examples/conv_pool/device.py", "--out=out")
    assert outcome.status == 1
    assert re.search(r"HOST stem and \d more \(CONV_2D.*\): outside the device's limits", outcome.out)
    assert re.search("nothing was compared, .*with no layer on the device", outcome.out)
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--input=shape.npy", "must have the shape [1, 9, 7, 3], not [1, 3, 9, 7]"),
        ("--input=type.npy", "type.npy: 'input' must be int8 [1, 9, 7, 3], and is float32"),
        ("--input=unknown.npz", "no input 'inputs'"),
        ("--input=empty.npz", "empty.npz: lacks the input 'input'"),
        ("--input=cut.npy", "cut.npy: is not a readable"),
        ("--input=pickled.npy", "pickled.npy: is not a readable"),
        ("--input=absent.npy", "absent.npy: cannot be read"),
        ("--expect=unknown.npz", "no layer of the model writes 'inputs'"),
        ("--expect=empty.npz", "holds no array"),
        ("--expect=shape.npy", "'scores' must be int8 [1, 7]"),
        ("--expect=out/tensors.npz", "is an input, and the run would overwrite it"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(flags, cause, model, lite, tmp_path):
    x = np.zeros((1, 9, 7, 3), np.int8)
    np.save("shape.npy", np.moveaxis(x, -1, 1))
    np.save("type.npy", x.astype(np.float32))
    np.save("pickled.npy", x.astype(object))
    np.savez("unknown.npz", inputs=x)
    np.savez("empty.npz")
    (tmp_path / "cut.npy").write_bytes((tmp_path / "shape.npy").read_bytes()[:-5])
    model(lite)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    outcome = model(lite, flags)
    assert outcome.status == 2
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_bad_models_are_refused(model, lite, tmp_path):
    lite.write_bytes(lite.read_bytes()[:200])
    onnx_models.small_network(tmp_path / "dynamic.onnx", batch="n")
    net = Builder()
    outside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    net.save(tmp_path / "external.onnx", net.conv("x", 2, 3, 1, 1), **outside)
    (tmp_path / "weights").unlink()
    for name, cause in {lite.name: "damaged", "dynamic.onnx": "dynamic", "external.onnx": "weights"}.items():
        outcome = model(name)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert name in outcome.err
        assert cause in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_tflite_model_with_an_open_batch_runs_at_its_stored_shape(model, tmp_path, caplog):
    assert model(tflite_models.small_network(dynamic_batch=True).save(tmp_path / "open.tflite")).status == 0
    assert np.load(tmp_path / "out/random-input.npz")["input"].shape == (1, 9, 7, 3)
    assert "gets its stored shape, [1, 9, 7, 3]" in caplog.text


def test_several_inputs_go_by_name(model, tmp_path):
    net = Builder()
    net.inputs.append(helper.make_tensor_value_info("other", TensorProto.FLOAT, onnx_models.SHAPE))
    net.save(tmp_path / "two.onnx", net.node("Add", "x", "other", name="sum"))
    x = onnx_models.sample()
    other = onnx_models.sample(seed=1)
    np.savez("both.npz", other=other, x=x)
    np.savez("one.npz", x=x)
    assert model("two.onnx", "--input=both.npz").status == 0
    assert np.array_equal(np.load("out/tensors.npz")["sum_out"], x + other)
    assert "lacks the input 'other'" in model("two.onnx", "--input=one.npz").err


def test_shapes_may_depend_on_the_inputs_values(model, new_run, tmp_path):
    net = Builder()
    places = net.node("Cast", net.node("NonZero", net.node("Relu", "x")), to=TensorProto.FLOAT)
    path = net.save(tmp_path / "some.onnx", net.node("Add", net.node("Flatten", places), net.constant(1), name="sum"))
    np.save("x.npy", x := onnx_models.sample())
    assert all(model(path, given, "--min-share=0.25").status == 0 for given in ("--seed=5", "--input=x.npy"))
    assert np.array_equal(np.load("out/tensors.npz")["sum_out"], np.add(np.nonzero(x > 0), 1))
    assert [entry["job"] for entry in entries(tmp_path / "out")] == ["sum"]
    (result,) = new_run(path).on_golden()  # read for other values
    assert "depends on the input's values" in result.invalid

    lite = tflite_models.Net("float32")
    lite.operator("WHERE", [lite.conv(lite.input((1, 4, 5, 3)), 2, act="RELU")], lite.tensor((1, 4), dtype="int64"))
    assert model(lite.save(tmp_path / "some.tflite")).status == 0


def test_random_operators_and_unread_indices(model, tmp_path):
    net = Builder()
    y = net.node("MaxPool", net.node("RandomNormalLike", "x"), kernel_shape=[2, 2], name="pool")
    net.nodes[-1].output.append("indices")
    assert model(net.save(tmp_path / "noise.onnx", y)).status == 0
    assert [entry["job"] for entry in entries(tmp_path / "out")] == ["pool"]


def test_a_failure_tells_of_nan_in_the_layers_input(model, tmp_path):
    net = Builder()
    outcome = model(net.save(tmp_path / "nan.onnx", net.node("MaxPool", net.node("Log", "x"), kernel_shape=[2, 2])))
    assert (outcome.status, "input holds NaN" in outcome.out) == (1, True)


def test_the_profiler_takes_a_models_layers(command, tmp_path):
    path = onnx_models.small_network(tmp_path / "net.onnx", batch="n")
    outcome = command("profile", "--from", path, "--batch=3", "--emit=jobs")
    assert outcome.status == 0, outcome.err
    assert "SKIP sigmoid (Sigmoid)" in outcome.out
    files = sorted((tmp_path / "jobs").iterdir())
    assert [file.stem[4:] for file in files] == ["stem", "pool", "depthwise", "add", "head", "mean", "classes"]
    assert {read_job(file)[0].n for file in files} == {3}
    unfit = command("profile", "--from", path, "--device", CHECKOUT / "examples/conv_pool/device.py", "--emit=none")
    assert unfit.status == 2
    assert "no layer of the model can run on the device" in unfit.err


def test_the_profiler_takes_dynamic_sizes_from_an_input_or_a_shape(command, tmp_path):
    net = Builder(("n", 3, "side", "side"))
    path = net.save(tmp_path / "net.onnx", net.conv("x", 2, 3, 1, 1))
    np.save("x.npy", onnx_models.sample((1, 3, 7, 7)))
    for number, flag in enumerate(["--input=x.npy", "--shape=1x3x7x7", "--shape=x=1,3,7,7", "--shape=side=7"]):
        assert command("profile", "--from", path, flag, f"--emit=jobs{number}").status == 0
        assert [read_job(file)[0].size for file in (tmp_path / f"jobs{number}").iterdir()] == [(7, 7)]
    refusals = {
        "dynamic shape": [path],
        "no input 'sid'": [path, "--shape=sid=7"],
        "is 8 here and 7 before": [path, "--shape=1x3x7x8"],
        "a name of its own": [path, "--shape=1x3x7x7", "--shape=side=7"],
        "cannot go with --input": [path, "--shape=side=7", "--input=x.npy"],
        "is for a model": ["jobs0", "--shape=side=7"],
    }
    for cause, arguments in refusals.items():
        outcome = command("profile", "--estimate", "--from", *arguments)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome


def test_what_depends_on_a_custom_operator_is_not_the_devices_share(model, tmp_path):
    net = tflite_models.Net()
    x = net.conv(net.input((1, 5, 5, 2)), 2)
    x = net.operator("CUSTOM", [x], net.like(x))
    net.model.operatorCodes[-1].customCode = "Mine"
    net.conv(x, 6)
    path = net.save(tmp_path / "custom.tflite")
    outcome = model(path)
    assert (outcome.status, "25% of the multiply-adds" in outcome.out) == (1, True)
    outcome = model(path, "--min-share=0.25")
    assert (outcome.status, "custom operator Mine" in outcome.out) == (0, True)


@pytest.mark.parametrize("types", [{"dtype": "int16"}, {"dtype": "int8", "w_dtype": "int4"}], ids=str)
def test_conv_accel_does_the_multiply_adds_of_other_widths(model, tmp_path, types):
    net = tflite_models.Net(**types)
    net.dense(net.conv(net.input((1, 5, 5, 2)), 3), 4)
    (tmp_path / "adapter.py").write_text("from conv_accel_dv import ConvAccel\nclass Same(ConvAccel): ...")
    outcome = model(net.save(tmp_path / "net.tflite"), "--device=adapter.py", "--min-share=1")
    assert all(entry["lowering"] for entry in entries(tmp_path / "out"))
    assert (outcome.status, "2 tensors equal bit for bit" in outcome.out) == (0, True), outcome


def test_a_model_fails_if_the_host_does_most_of_its_multiply_adds(model, tmp_path):
    net = Builder((4, 8))
    x = net.node("MatMul", "x", net.weights(8, 8))
    square = net.node("Einsum", x, x, equation="ki,kj->ij", name="square")
    path = net.save(tmp_path / "net.onnx", net.node("Einsum", square, square, equation="ij,jk->ik", name="cube"))
    outcome = model(path)
    assert outcome.status == 1
    assert "AGREES" not in outcome.out
    assert "cube (Einsum): there is no job for Einsum" in outcome.out.partition("reason")[2].splitlines()[0]
    assert "; 25% of the multiply-adds on the device;" in outcome.out.splitlines()[-1]
    assert (results(tmp_path / "out")["device_macs"], results(tmp_path / "out")["macs"]) == (256, 1024)
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == 1
    assert model(path, "--min-share=0.25").status == 0

    for keys, status in (({}, "failed"), ({"min_share": 0.25}, "passed")):
        test = ModelTest(Table("plan", {"name": "net", "file": path.name, **keys}), tmp_path)
        assert list(test.run(SimConfig(), 1).on_golden())[-1].status == status


def test_multiply_adds_that_cannot_be_counted_are_no_pass(model, tmp_path):
    net = Builder((4, 4))
    x = net.node("MatMul", "x", net.weights(4, 4))
    result = helper.make_tensor_value_info("inner", TensorProto.FLOAT, None)
    branch = helper.make_graph([helper.make_node("MatMul", [x, x], ["inner"])], "branch", [], [result])
    chosen = net.node("If", net.constant(True, bool), then_branch=branch, else_branch=branch)
    path = net.save(tmp_path / "net.onnx", chosen)
    outcome = model(path)
    assert (outcome.status, "cannot be counted" in outcome.out) == (1, True)
    assert model(path, "--min-share=0").status == 0


def test_a_model_without_multiply_adds_is_judged_by_its_layers(model, tmp_path):
    net = Builder()
    x = net.node("Sigmoid", net.node("MaxPool", "x", kernel_shape=[2, 2]))
    assert model(net.save(tmp_path / "half.onnx", x)).status == 0
    outcome = model(net.save(tmp_path / "third.onnx", net.node("Tanh", x)))
    assert (outcome.status, "33% of the layers on the device" in outcome.out) == (1, True)


def test_a_layer_counts_the_same_multiply_adds_on_the_host(lite, tmp_path, monkeypatch):
    def refuse(*_):
        raise JobError("refused")

    paths = lite, onnx_models.small_network(tmp_path / "net.onnx")
    as_jobs = [[layer.macs for layer in read_model(path).layers] for path in paths]
    monkeypatch.setattr("convdv_golden.networks.onnx.with_job", refuse)
    monkeypatch.setattr("convdv_golden.networks.tflite.layers._with_job", refuse)
    assert [[layer.macs for layer in read_model(path).layers] for path in paths] == as_jobs
