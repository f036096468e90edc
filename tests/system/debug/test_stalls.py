"""A failure that needs stalls says which, and a pass says what it left out."""

import json
import re
import shutil
import subprocess

import pytest

from commands import CHECKOUT, TIME_LIMIT, convdv, started
from convdv_golden import make_job, save_job

EXAMPLE = CHECKOUT / "examples/line_buffer"


@pytest.mark.slow
def test_a_failure_that_needs_stalls_says_which_before_the_build_for_waves(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "block") / "line_buffer_conv.v"
    right = "  assign s_axis_tready"
    source.write_text(
        source.read_text().replace(right, f"  always @(posedge clk) if (!rst) assert (s_axis_tready);\n{right}")
    )
    arguments = ["sim", "conv_fprop", "--count=4", "--device=block/device.py", "--shrink-seconds=1"]
    with started(*arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stdout if line.startswith("  stalls"))
        assert not list(tmp_path.rglob("waves.fst"))
        process.terminate()
        process.wait(TIME_LIMIT)
    assert re.search("it needs (stalls on the outputs|a ready that waits for its valid);", line)


def test_a_run_says_what_it_did_not_exercise(tmp_path):
    save_job(tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8"))
    outcome = convdv("run", "a.toml", "--device", EXAMPLE / "device.py", cwd=tmp_path)
    said = [line.removeprefix("NOTE ") for line in outcome.out.splitlines() if line.startswith("NOTE")]
    assert said == json.loads((tmp_path / "out/run/results.json").read_text())["caveats"]
    assert said[0].startswith("not exercised in this run: stalls")
    assert "of the accumulator's 32 bits" in said[-1]
