"""Whole models on devices that need their layers lowered, with the reference in place of the RTL."""

import json
import re
from dataclasses import replace

import pytest

from commands import CHECKOUT, entries
from convdv.config.sim_config import SimConfig
from convdv.flows.model.arrays import random_inputs
from convdv.flows.model.run import Checks, ModelRun
from convdv_golden import read_model
from models import onnx_models

LINE_BUFFER = CHECKOUT / "examples/line_buffer/device.py"
SHIFTER = """
import numpy as np
from conv_accel_dv import ConvAccel

class Shifter(ConvAccel):
    limits = {{"op": ["conv_fprop"], "dtype": ["int8"], "requant": ["half_up"], "multiplier": range(256)}}
    limits |= dict.fromkeys(["bias", "shift", "out_zero", "clamp", "per_channel", "stride", "groups"])
    max_distance = 2

    def requantiser(self, job, scales):
        shifts = {bits} - np.frexp(scales)[1]
        return {{"requant": "half_up", "multiplier": np.ldexp(scales, shifts).round().astype(int), "shift": shifts}}
"""


@pytest.mark.parametrize("example", ["line_buffer", "matrix_engine"])
def test_the_examples_do_all_multiply_adds_of_a_model(example, model, command, lite, tmp_path):
    device = ["--device", CHECKOUT / f"examples/{example}/device.py"]
    outcome = model(lite, *device, "--min-share=1", "--emit=jobs")
    assert outcome.status == 0, outcome
    assert "5 tensors equal bit for bit" in outcome.out
    assert re.search(r"^stem .* jobs? of .*raw sums$", outcome.out, re.MULTILINE)
    assert "NOTE for 5 layers the device gave raw sums" in outcome.out
    jobs = sum(entry["jobs"] for entry in entries(tmp_path / "out"))
    assert command("run", "jobs", "--on=golden", *device, "--out=again").status == 0
    assert len(entries(tmp_path / "again")) == jobs


@pytest.mark.parametrize("runtime", [True, False])
def test_a_lowered_layer_is_made_of_what_the_device_gave(lite, runtime):
    read = read_model(lite)
    device = SimConfig(device=LINE_BUFFER).load_device()
    run = ModelRun(read, random_inputs(read, 1), device, Checks(runtime), stalls=None)

    def wrong_in_one_job(case):
        result = run.on_reference(case)
        return replace(result, outputs={"out": result.outputs["out"] + 9000 * (case.name == "project, job 2")})

    *_, last = run.feed(wrong_in_one_job)
    assert (last.name, last.status) == ("project", "failed")


def test_a_devices_own_requantiser_is_held_to_a_distance(model, lite, tmp_path):
    (tmp_path / "close.py").write_text(SHIFTER.format(bits=7))
    outcome = model(lite, "--device=close.py")
    assert outcome.status == 0, outcome
    distances = [entry["distance"] for entry in entries(tmp_path / "out")]
    assert 0 < max(distances) <= 2
    assert f"DISTANCE 5 layers with the device's requantiser are at most {max(distances)} off" in outcome.out
    assert "DISTANCE the top result of scores is the same as in LiteRT" in outcome.out
    assert json.loads((tmp_path / "out/results.json").read_text())["top_agrees"] == {"scores": True}

    (tmp_path / "far.py").write_text(SHIFTER.format(bits=1))
    outcome = model(lite, "--device=far.py")
    assert outcome.status == 1
    assert re.search(r"FAIL stem: .* steps off LiteRT.*max_distance is 2", outcome.out)


def test_the_output_of_a_long_model_fits_a_screen_and_the_page_has_the_rest(model, tmp_path):
    net = onnx_models.Builder((1, 2, 3, 3))
    x = "x"
    for number in range(200):
        x = net.node("Tanh", net.node("Sin", net.conv(x, 2, 2, 1, 1, name=f"<b>conv{number}")))
    outcome = model(net.save(tmp_path / "long.onnx", x))
    assert outcome.status == 0, outcome
    assert len(outcome.out.splitlines()) <= 24
    assert re.search(r"HOST \S+ and 399 more \(Sin, Tanh\): there is no job for these", outcome.out)
    page = (tmp_path / "out/report.html").read_text()
    assert (page.count("&lt;b&gt;conv"), "<b>" in page) == (200, False)
