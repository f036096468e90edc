"""The examples that declare their streams."""

import shutil

import pytest

from commands import CHECKOUT, convdv, entries

NIBBLES = CHECKOUT / "examples/nibble_conv"
PLAN = """\
version = 1
[[feature]]
name = "all"
tests = ["*"]
[[suite.smoke.runs]]
tests = ["conv_fprop", "back_pressure", "reset_mid_job"]
configs = ["default"]
jobs = 6
"""


def regress(folder, adapter, *more):
    (folder / "plan.toml").write_text(PLAN)
    return convdv("regress", "--device", adapter, "--plan=plan.toml", "--suite=smoke", "--out=out", *more, cwd=folder)


@pytest.mark.slow
def test_the_nibble_convolution_passes_with_a_short_adapter(tmp_path):
    assert len((NIBBLES / "device.py").read_text().splitlines()) < 60
    outcome = regress(tmp_path, NIBBLES / "device.py")
    assert outcome.status == 0, outcome.out + outcome.err


@pytest.mark.slow
def test_a_multiplier_of_the_wrong_channel_is_caught(tmp_path):
    source = shutil.copytree(NIBBLES, tmp_path / "block") / "nibble_conv.sv"
    source.write_text(source.read_text().replace("(multiplier[k])", "(multiplier[k&1])"))
    outcome = regress(tmp_path, "block/device.py", "--no-debug")
    assert outcome.status == 1 and "differ" in outcome.out, outcome.out + outcome.err


def test_back_pressure_stalls_both_sides_of_the_line_buffer(tmp_path):
    adapter = CHECKOUT / "examples/line_buffer/device.py"
    assert convdv("sim", "back_pressure", "--device", adapter, "--count=8", "--out", tmp_path).status == 0
    for side in ("stalled_inputs", "stalled_outputs"):
        assert max(entry[side] for entry in entries(tmp_path)) > 200
