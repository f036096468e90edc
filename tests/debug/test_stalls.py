"""A failure that needs stalls says which, and a pass says what it left out."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

from commands import CHECKOUT, CONVDV, convdv
from convdv.check.caveats import caveats
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Conditions
from convdv.core.results import STALLS, Result, Tally
from convdv.core.timing import BusTiming, Stall
from convdv.flows.debug.stalls import needed_stalls
from convdv_golden import make_job, save_job

EXAMPLE = CHECKOUT / "examples/line_buffer"


def test_a_failure_that_needs_stalls_says_which_before_the_build_for_waves(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "block") / "line_buffer_conv.v"
    right = "  assign s_axis_tready"
    source.write_text(
        source.read_text().replace(right, f"  always @(posedge clk) if (!rst) assert (s_axis_tready);\n{right}")
    )
    command = [CONVDV, "sim", "conv_fprop", "--count=4", "--device=block/device.py", "--shrink-seconds=1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stdout if line.startswith("  stalls"))
        assert not list(tmp_path.rglob("waves.fst"))
        process.terminate()
    assert re.search("it needs (stalls on the outputs|a ready that waits for its valid);", line)


def test_a_steady_pace_is_named():
    case = SimpleNamespace(conditions=Conditions(timing=BusTiming(r=Stall.steady(32), w=Stall(0.5, 3))))
    words = needed_stalls(SimpleNamespace(case=case, sim_config=SimConfig(device=EXAMPLE / "device.py")))
    assert words.startswith("a steady pace of one beat in 32 on the inputs and stalls on the outputs;")


def test_a_run_says_what_it_did_not_exercise(tmp_path):
    save_job(tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8"))
    outcome = convdv("run", "a.toml", "--device", EXAMPLE / "device.py", cwd=tmp_path)
    said = [line.removeprefix("NOTE ") for line in outcome.out.splitlines() if line.startswith("NOTE")]
    assert said == json.loads((tmp_path / "out/run/results.json").read_text())["caveats"]
    assert said[0].startswith("not exercised in this run: stalls")
    assert "of the accumulator's 32 bits" in said[-1]


def test_caveats_follow_from_the_results():
    device, metrics = SimConfig().load_device(), {"cycles": 9, "outputs": 1}
    thorough = [Result("a", metrics=metrics | {"sum_bits": 32}, exercised=(STALLS, name)) for name in device.scenarios]
    assert caveats(device, Tally(thorough)) == []
    weak = Result(
        "a", metrics=metrics | {"sum_bits": 12, "outputs": 20, "acc_bits": 20, "saturated": 19, "ignored_outputs": 1}
    )
    assert caveats(device, Tally([*thorough[1:], weak])) == [
        "not exercised in this run: registers",
        f"the adapter ignored the stalls of pauses.outputs in 1 of {len(thorough) - 1} jobs",
        "the largest sum needed 12 of the accumulator's 20 bits",
        f"19 of {len(thorough) + 19} outputs lay at a clamp, where a wrong sum does not show",
    ]
