"""Whole models in a simulator."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto

from commands import CHECKOUT, convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.flows.regress.regression import prepare
from models import onnx_models, tflite_models
from models.onnx_models import Builder
from planted import switched_on

LINE_BUFFER = CHECKOUT / "examples/line_buffer/device.py"
WRONG_LAYER = "/block;2/conv <b>"
PLAN = """\
version = 1
[[model]]
name = "integers"
file = "integers.onnx"
stalls = true
[[model]]
name = "misled"
file = "integers.onnx"
input = "x.npy"
expect = "wrong.npz"
[[feature]]
name = "Networks"
tests = ["integers"]
[[feature]]
name = "Others"
tests = ["*"]
[[suite.smoke.runs]]
tests = ["integers", "misled"]
configs = ["default"]
"""


def hosted(out):
    return {entry["layer"]: entry["reason"] for entry in json.loads((out / "results.json").read_text())["host"]}


def integer_network(path):
    """line_buffer takes `first` and `last` whole, and the four filters of `wide` in two jobs."""
    net = Builder((1, 2, 11, 9), np.int8)
    x = "x"
    for name, shape in {"first": (3, 2), "wide": (4, 3), "last": (2, 4)}.items():
        weights = net.constant(net.rng.integers(-128, 128, (*shape, 3, 3)), np.int8)
        sums = net.node("ConvInteger", x, weights, name=name)
        if name != "last":
            x = net.node("Cast", net.node("Div", sums, net.constant(2048, np.int32)), to=TensorProto.INT8)
    return net.save(path, sums, dtype=TensorProto.INT32)


def with_fault(line):
    """Return line_buffer's adapter with another line to drive its pin `relu`."""
    text = LINE_BUFFER.read_text().replace("self.dut.relu.value = job.relu", line)
    return text.replace("line_buffer_conv.v", str(LINE_BUFFER.with_name("line_buffer_conv.v")))


def test_an_onnx_model_runs_in_one_simulator_under_stalls(tmp_path):
    path = onnx_models.quantised(onnx_models.small_network(tmp_path / "net.onnx"))
    outcome = convdv("model", path, "--config=tiny", "--stalls=1", "--no-debug", "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.out + outcome.err
    jobs = entries(tmp_path / "out")
    assert [entry["job"] for entry in jobs] == ["stem", "pool", "depthwise", "add", "head", "mean", "classes"]
    assert "sigmoid" in hosted(tmp_path / "out")
    assert f"{sum(entry['cycles'] for entry in jobs):,} cycles" in outcome.out
    assert [log.name for log in (tmp_path / "out").rglob("*.log")] == ["sim.log"]


@pytest.mark.parametrize("layouts", [None, pytest.param(["nchw_vect_c"], marks=pytest.mark.slow)])
def test_a_tflite_model_runs_in_the_layouts_that_the_device_takes(layouts, tmp_path):
    (tmp_path / "adapter.py").write_text(
        "from conv_accel_dv import ConvAccel\n"
        "class Narrow(ConvAccel):\n"
        "    def refusal(self, job):\n"
        f"        return super().refusal(job) if job.get('layout', '') in {layouts} else 'layout: not this one'\n"
    )
    path = tflite_models.small_network().save(tmp_path / "net.tflite")
    flags = ["--device=adapter.py"] if layouts else []
    outcome = convdv("model", path, "--config=tiny", "--no-debug", "--out=out", *flags, cwd=tmp_path)
    assert outcome.status == 0, outcome.out + outcome.err
    assert list(hosted(tmp_path / "out")) == ["leaky", "flat", "scores"]
    assert "9 tensors equal bit for bit" in outcome.out


@pytest.mark.slow
def test_a_planted_bug_is_pinned_to_its_layer(planted_rtl, tmp_path):
    net = Builder((1, 2, 5, 4))
    x = net.node("Sigmoid", net.conv(net.conv("x", 3, 2, 1, 1, name="first"), 3, 3, 1, 1, name="second"))
    x = net.node("Relu", net.conv(net.conv(x, 3, 3, 1, 1, name="third"), 8, 3, 2, 2, name=WRONG_LAYER))
    path = net.save(tmp_path / "net.onnx", net.conv(x, 2, 8, 1, 1, name="after"))
    environment = switched_on("relu_before_bias")
    failed = convdv("model", path, "--config=tiny", "--rtl", planted_rtl, "--out", tmp_path / "out", env=environment)
    assert failed.status == 1
    assert f"FAIL {WRONG_LAYER}: " in failed.out
    jobs = entries(tmp_path / "out")
    assert [entry["job"] for entry in jobs] == ["first", "second", "third", WRONG_LAYER]
    assert [entry["status"] for entry in jobs] == ["passed"] * 3 + ["failed"]
    assert failed.line("stage").startswith("epilogue")

    command, job, *flags, _ = failed.replay_arguments
    assert Path(job) == tmp_path / "out/failures/005-block-2-conv-b/job.toml"
    assert Path(job).with_name("min.toml").exists()
    path.unlink()
    assert convdv(command, job, *flags, "--no-debug", "--out", tmp_path / "again", env=environment).status == 1
    assert entries(tmp_path / "again")[0]["message"] == jobs[-1]["message"]


def test_a_streaming_device_gets_in_tiles_what_is_outside_its_limits(tmp_path):
    path = integer_network(tmp_path / "integers.onnx")
    outcome = convdv("model", path, "--device", LINE_BUFFER, "--stalls=1", "--out", tmp_path / "out")
    assert outcome.status == 0, outcome.out + outcome.err
    jobs = [(entry["job"], entry.get("jobs")) for entry in entries(tmp_path / "out")]
    assert jobs == [("first", None), ("wide", 2), ("last", None)]
    assert (tmp_path / "out/report.html").read_text().count("<rect") == 3


def test_a_tile_that_needs_the_one_before_it_replays(tmp_path):
    path = integer_network(tmp_path / "integers.onnx")
    fault = 'self.dut.relu.value, self.before = getattr(self, "before", None) == job, job'
    (tmp_path / "device.py").write_text(with_fault(fault))
    failed = convdv("model", path, "--device=device.py", "--no-debug", "--out=out", cwd=tmp_path)
    assert (failed.status, "FAIL wide: " in failed.out) == (1, True), failed
    assert failed.line("part").startswith("job 2 among the layer's 2 jobs")
    assert failed.line("needs").startswith("wide, job 1 to run first")
    assert convdv(*failed.replay_arguments[:-1], "--no-debug", "--out=again", cwd=tmp_path).status == 1


def test_a_wrong_layer_stops_the_run_and_replays_without_the_model(tmp_path):
    path = integer_network(tmp_path / "integers.onnx")
    (tmp_path / "device.py").write_text(with_fault("self.dut.relu.value = job.c == 4"))  # as in `last` alone
    failed = convdv("model", path, "--device=device.py", "--no-debug", "--out=out", cwd=tmp_path)
    assert (failed.status, "FAIL last: " in failed.out) == (1, True), failed
    jobs = entries(tmp_path / "out")
    assert [(job["job"], job["status"]) for job in jobs] == [
        ("first", "passed"),
        ("wide", "passed"),
        ("last", "failed"),
    ]

    path.unlink()
    assert convdv(*failed.replay_arguments[:-1], "--no-debug", "--out=again", cwd=tmp_path).status == 1
    assert entries(tmp_path / "again")[0]["message"] == jobs[-1]["message"]


def test_a_plan_lists_models_as_tests(tmp_path):
    folder = tmp_path / "plans"
    folder.mkdir()
    integer_network(folder / "integers.onnx")
    np.save(folder / "x.npy", np.ones((1, 2, 11, 9), np.int8))
    np.savez(folder / "wrong.npz", first_out=np.zeros((1, 3, 9, 7), np.int32))
    (folder / "plan.toml").write_text(PLAN)
    outcome = convdv(
        "regress", "--plan=plans/plan.toml", "--device", LINE_BUFFER, "--no-debug", "--out=out", cwd=tmp_path
    )
    assert outcome.status == 1, outcome.out + outcome.err
    results = json.loads((tmp_path / "out/results.json").read_text())
    runs = [(entry["test"], entry["status"], entry["passed"], entry["not_run"]) for entry in results["runs"]]
    assert runs == [("integers", "passed", 3, 0), ("misled", "failed", 0, 2)]
    assert results["features"][0]["status"] == "passed"
    assert "convdv model plans/integers.onnx --seed 1001 --stalls 1001" in (tmp_path / "out/report.html").read_text()
    assert "NOTE layers of integers that the host runs, on default: 2 Div, 2 Cast" in outcome.out
    replayed = convdv(*outcome.replay_arguments[:-1], "--no-debug", cwd=tmp_path)
    assert replayed.status == 1
    assert "differ from the job's expect" in replayed.out


@pytest.mark.slow
def test_conv_accels_nightly_suite_leaves_out_a_model_whose_runtime_is_missing(monkeypatch):
    def nightly():
        regression = prepare(None, "nightly", 1, False, SimConfig(), "tiny")
        return {run.test for run in regression.runs if run.model}, " ".join(regression.left_out)

    assert nightly()[0] == {"model_onnx", "model_tflite"}
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    models, said = nightly()
    assert models == {"model_onnx"}
    assert "the `models` extra is not installed: model_tflite" in said
