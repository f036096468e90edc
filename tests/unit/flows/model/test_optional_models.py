"""A plan's model that may be left out where its runtime is not installed."""

import sys

from commands import CHECKOUT
from convdv.config.sim_config import SimConfig
from convdv.flows.regress.regression import prepare
from models import onnx_models

PLAN = """\
version = 1
[[model]]
name = "from_onnx"
file = "net.onnx"
optional = true
[[model]]
name = "from_tflite"
file = "net.tflite"
optional = true
[[feature]]
name = "All"
tests = ["*"]
[[suite.smoke.runs]]
tests = ["from_onnx", "from_tflite"]
configs = ["default"]
"""


def test_an_optional_model_is_left_out_without_its_runtime_and_the_report_says_so(lite, tmp_path, monkeypatch):
    onnx_models.small_network(tmp_path / "net.onnx")
    (tmp_path / "plan.toml").write_text(PLAN)
    sim_config = SimConfig(device=CHECKOUT / "examples/line_buffer/device.py")

    def prepared():
        return prepare(tmp_path / "plan.toml", "smoke", 1, False, sim_config, None)

    assert {run.test for run in prepared().runs} == {"from_onnx", "from_tflite"}
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    regression = prepared()
    assert {run.test for run in regression.runs} == {"from_onnx"}
    assert "the `models` extra is not installed: from_tflite" in " ".join(regression.left_out)
