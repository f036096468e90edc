"""The ONNX package's own tests of convolutions, pools, products and adds, as models on conv_accel."""

import importlib
import re

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases

from commands import convdv, entries
from convdv import cli

pytestmark = pytest.mark.slow

OPERATORS = [
    *("Conv", "ConvInteger", "ConvTranspose", "QLinearConv"),
    *("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"),
    *("Gemm", "MatMul", "MatMulInteger", "QLinearMatMul", "Add"),
]
LEAST_ON_THE_DEVICE = 88
# What the command says of each test that the device does not run.
REASONS = {
    r"test_add_u?int\d+": "it computes in u?int",  # they wrap, and a job saturates
    r"test_maxpool_with_argmax_.*": "its indices are used",  # a mask counts within a plane, and they across planes
    r"test_averagepool_1d_dilations_same_.*": "'y' must be",  # onnxruntime gives them another shape than ONNX
    # The device agrees with onnxruntime, which does not count what the last windows overhang. The test does.
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "differ from expect.npz",
    r"test_gemm_linear_empty_.*": "is empty",
    r"test_gemm_(linear_(vector|rank)|high_rank)_?.*": "onnxruntime cannot run it",  # they are newer than it is
}


def node_tests():
    # Importing a module registers its cases. collect_testcases() would import every operator's, which is slow.
    for operator in OPERATORS:
        importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
    single = (case for case in node_cases._NodeTestCases if len(case.model.graph.node) == 1)
    return [case for case in single if case.model.graph.node[0].op_type in OPERATORS]


def write_files(case, folder):
    """Write a case's model with all inputs but the first as constants, that input, and the expected outputs."""
    inputs, outputs = case.data_sets[0]
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for value, array in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "input.npy", inputs[0])
    np.savez(folder / "expect.npz", **{value.name: y for value, y in zip(model.graph.output, outputs, strict=True)})


def test_the_device_runs_them_or_the_command_says_why_not(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    # With --on golden, only an adapter's file brings its limits.
    (tmp_path / "adapter.py").write_text("from conv_accel_dv import ConvAccel\nclass Same(ConvAccel): ...")
    on_the_device = []
    for case in node_tests():
        write_files(case, tmp_path / case.name)
        files = ["model.onnx", "--input=input.npy", "--expect=expect.npz", "--emit=jobs"]
        monkeypatch.chdir(tmp_path / case.name)
        status = cli.main(["model", *files, "--on=golden", "--device=../adapter.py", "--out=out"])
        printed = "".join(capsys.readouterr())
        if status == 0:
            on_the_device.append(case.name)
            continue
        reasons = [reason for pattern, reason in REASONS.items() if re.fullmatch(pattern, case.name)]
        assert reasons and re.search(reasons[0], printed), (case.name, printed)
    assert len(on_the_device) >= LEAST_ON_THE_DEVICE

    # The job file of a whole layer expects what onnxruntime gave.
    (tmp_path / "jobs").mkdir()
    for name in on_the_device:
        (tmp_path / name / "jobs").rename(tmp_path / "jobs" / name)
    outcome = convdv("run", "jobs", "--config=tiny", "--no-debug", "--out=out", cwd=tmp_path)
    assert outcome.status == 0, outcome
    assert {entry["job"].split("/")[0] for entry in entries(tmp_path / "out")} == set(on_the_device)
