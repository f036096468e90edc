import json
import math
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import CHECKOUT, convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.simulators.verilator.coverage import merged_counts, point_of
from convdv.testlib.discovery import find_test
from convdv_golden import make_job, read_job, save_job

EXAMPLE = CHECKOUT / "tests/pin_driven/device.py"
REVERSED = Path(__file__).with_name("reversed_sum.py")
PLAN = 'version = 1\n[[feature]]\nname = "all"\ntests = ["*"]\n[[suite.smoke.runs]]\ntests = ["conv_fprop"]\n'
CONNECTS_WRONGLY = "    def connect(self, parent):\n        self.dut.u_host\n\n"
CHECKS_AT_THE_END = """\
    def connect(self, parent):
        from pyuvm import uvm_component

        class Credits(uvm_component):
            def check_phase(self):
                assert False, "credits leaked"

        Credits("credits", parent)

"""
LOGS_AN_ERROR = CHECKS_AT_THE_END.replace('assert False, "credits leaked"', 'self.logger.error("credits leaked")')


def test_the_example_passes_with_a_short_adapter(tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) < 80
    outcome = convdv("sim", "conv_fprop", "--device", EXAMPLE, "--count=30", "--out", tmp_path)
    assert outcome.status == 0, outcome.out
    assert [entry["status"] for entry in entries(tmp_path)] == ["passed"] * 30


def test_random_jobs_keep_within_the_limits_and_reach_their_ends():
    device = SimConfig(device=EXAMPLE).load_device()
    jobs = [find_test("conv_fprop")().case(1, number, device).job for number in range(200)]
    assert not any(map(device.refusal, jobs))
    assert {job.c for job in jobs} == {1, 2, 3, 4}
    assert {3, 32} <= {job.size[1] for job in jobs}
    assert {job.relu for job in jobs} == {False, True}


@pytest.mark.slow
def test_a_bug_planted_in_the_example_is_caught_shrunk_and_shown(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "my block")
    source = (copy / "line_buffer_conv.v").read_text()
    (copy / "line_buffer_conv.v").write_text(source.replace("i < 36", "i < 35"))
    failed = convdv("sim", "conv_fprop", "--device", "my block/device.py", "--shrink-seconds=300", cwd=tmp_path)
    assert failed.status == 1
    folder = tmp_path / Path(failed.line("report")).parent
    smallest = read_job(folder / "min.toml")[0]
    assert (math.prod(smallest.result.shape), smallest.c) == (1, 4)
    assert "line_buffer_conv.m_axis_tdata" in (folder / "waves.gtkw").read_text()
    assert convdv(*failed.replay_arguments, "--no-debug", cwd=tmp_path).status == 1


@pytest.mark.slow
def test_an_assertion_in_a_final_block_fails_the_last_job_replays_and_shrinks(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    source = copy / "line_buffer_conv.v"
    check = '  final assert (full_rows == 0) else $error("rows are left");\nendmodule'
    source.write_text(source.read_text().replace("endmodule", check))
    failed = convdv("sim", "conv_fprop", "--device", copy / "device.py", "--count=3", "--no-debug", cwd=tmp_path)
    assert (failed.status, "rows are left" in failed.out) == (1, True), failed
    assert [entry["status"] for entry in entries(tmp_path / "out/conv_fprop-1")] == ["passed", "passed", "failed"]
    replayed = convdv(*failed.replay_arguments, "--shrink-seconds=300", cwd=tmp_path)
    assert (replayed.status, "rows are left" in replayed.out) == (1, True), replayed
    assert "min.toml: 1 of " in replayed.line("min")


@pytest.mark.slow
def test_a_finish_in_the_design_is_named(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    source = copy / "line_buffer_conv.v"
    source.write_text(
        source.read_text().replace("endmodule", "  always @(posedge clk) if ($time > 100) $finish;\nendmodule")
    )
    failed = convdv("sim", "conv_fprop", "--device", copy / "device.py", "--count=1", "--no-debug", cwd=tmp_path)
    assert (failed.status, "the design called $finish" in failed.out) == (1, True), failed
    assert failed.line("source") == f"{source}:63"


def test_a_failed_build_leaves_no_earlier_pass_standing(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    sim = ("sim", "conv_fprop", "--device", copy / "device.py", "--count=1", "--out", tmp_path)
    assert convdv(*sim).status == 0
    (copy / "line_buffer_conv.v").write_text("module")
    assert convdv(*sim).status == 2
    assert "1 of 1 job did not run" in (tmp_path / "results.xml").read_text()


@pytest.mark.slow
def test_a_project_with_a_file_list_and_a_library_regresses_in_its_own_folder(tmp_path):
    source = (EXAMPLE.parent / "line_buffer_conv.v").read_text().replace("i < 36", "i < `BYTES")
    source = source.replace("endmodule", "  marker u_marker ();\nendmodule")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/marker.vl").write_text("module marker;\nendmodule\n")
    (tmp_path / "lib/line_buffer_conv.v").write_text(f'`include "sizes.def"\n{source}')
    (tmp_path / "sizes.def").write_text("`define BYTES (`TAPS * 4)\n")
    (tmp_path / "all.f").write_text("+incdir+.\n+define+TAPS=9\n-v lib/line_buffer_conv.v\n-y lib +libext+.vl\n")
    (tmp_path / "device.py").write_text(EXAMPLE.read_text().replace('("line_buffer_conv.v",)', '["all.f"]'))
    (tmp_path / "plan.toml").write_text(PLAN + 'configs = ["default"]\njobs = 2\n')
    regress = ("regress", "--device", "device.py", "--plan", "plan.toml")
    outcome = convdv(*regress, cwd=tmp_path)
    assert outcome.status == 0, outcome
    (tmp_path / "all.f").write_text((tmp_path / "all.f").read_text().replace("TAPS=9", "TAPS=8"))
    assert "--resume: the RTL " in convdv(*regress, "--resume", cwd=tmp_path).err


@pytest.mark.slow
def test_zero_state_counts_only_the_toggles_that_jobs_cause(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    source = copy / "line_buffer_conv.v"
    idle = "  integer i;\n  reg [63:0] idle;\n  always @(posedge clk) if (rst) idle <= 0;"
    source.write_text(source.read_text().replace("  integer i;", idle))

    def idle_toggles(*flags):
        outcome = convdv("sim", "conv_fprop", "--device", copy / "device.py", "--count=1", "--cov", *flags, cwd=copy)
        assert outcome.status == 0, outcome
        counts = merged_counts([copy / "out/conv_fprop-1/coverage.dat"])
        return sum(count for key, count in counts.items() if point_of(key).name.startswith("idle["))

    assert idle_toggles("--zero-state") == 0 < idle_toggles()


@pytest.mark.slow
def test_a_failure_that_needs_zero_state_replays_from_it(tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    source = copy / "line_buffer_conv.v"
    stale = "  integer i;\n  reg [63:0] stale;\n  always @(posedge clk) if (stale[0]) stale <= {stale[62:1], 2'b11};"
    source.write_text(source.read_text().replace("  integer i;", stale).replace("sum = 0;", "sum = {31'd0, ~|stale};"))
    (tmp_path / "plan.toml").write_text(PLAN + 'configs = ["default"]\njobs = 1\nzero_state = true\n')
    device = ("--device", copy / "device.py", "--no-debug")
    assert convdv("sim", "conv_fprop", "--seed=1001", "--count=1", *device, cwd=tmp_path).status == 0

    failed = convdv("regress", "--plan", "plan.toml", *device, cwd=tmp_path)
    assert failed.status == 1
    assert convdv(*failed.replay_arguments, "--no-debug", cwd=tmp_path).status == 1
    assert convdv(*shlex.split(failed.line("rerun"))[1:], "--no-debug", cwd=tmp_path).status == 1


@pytest.mark.slow
def test_regress_and_profile_take_the_example(tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN + 'configs = ["default"]\njobs = 5\n')
    regressed = convdv("regress", "--device", EXAMPLE, "--plan", "plan.toml", "--close", cwd=tmp_path)
    assert regressed.status == 0, regressed.out + regressed.err
    functional = json.loads((tmp_path / "out/regress-smoke/results.json").read_text())["coverage"][0]
    assert 5 < functional["hit"] == functional["total"] < 100

    shape = ("--c=3", "--k=2", "--pad_h=0", "--pad_w=0")
    profiled = convdv("profile", "--device", EXAMPLE, *shape, "--out", "profile", cwd=tmp_path)
    assert profiled.status == 0, profiled.out + profiled.err
    assert entries(tmp_path / "profile")[0]["cycles"] > 2 * 16 * 16


def test_what_lies_outside_the_limits_is_refused_by_key(tmp_path):
    keys = {"op": "conv_fprop", "n": 1, "c": 3, "k": 1, "size": [8, 8], "filter": 3, "dtype": "int8"}
    save_job(tmp_path / "jobs/wide.toml", make_job(**keys | {"c": 5}))
    save_job(tmp_path / "jobs/strided.toml", make_job(**keys | {"stride": 2}))
    outcome = convdv("run", "jobs", "--device", EXAMPLE, cwd=tmp_path)
    assert outcome.status == 2
    assert "wide.toml: c: the device takes 1 to 4, not 5" in outcome.err
    assert "strided.toml: stride: the device takes only the default, not [2, 2]" in outcome.err
    outcome = convdv("sim", "pool_max", "--device", EXAMPLE, cwd=tmp_path)
    assert (outcome.status, "op: the test wants pool_fwd, which the device does not take" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("right", "wrong", "status", "cause"),
    [
        ('"filter": [3]', '"kernel": [3]', 2, "limits: unknown key 'kernel'"),
        ('"filter": [3]', '"filter": 3', 2, "filter: must be a list or range"),
        ("    top =", "    pot =", 2, "must set `top`"),
        ("import numpy", "import nonesuch", 2, "device.py:5: ModuleNotFoundError"),
        ("conv.v", "conv.sv", 2, "line_buffer_conv.sv"),
        ("return Estimate(cycles=", "return (", 2, "estimate must return Estimate(cycles), not "),
        ("(9 + job.size[0]", "(9 + job.height", 2, "device.py:29: AttributeError: 'ConvJob' object has no"),
        ("    top =", '    clock = "aclk"\n    top =', 2, "line_buffer_conv contains no child object named aclk"),
        ("    async def reset", CONNECTS_WRONGLY + "    async def reset", 2, "device.py:32: AttributeError"),
        ("    async def reset", CHECKS_AT_THE_END + "    async def reset", 1, "AssertionError: credits leaked"),
        ("    async def reset", LOGS_AN_ERROR + "    async def reset", 1, "logged an error: credits leaked"),
        ("ClockCycles(dut.clk, 2)", "ClockCycles(dut.clk, 10**6)", 1, "reset did not return in 100,000 cycles"),
        ("def beats(", "LineBuffer.run = lambda *_: {}\ndef beats(", 1, "its run must be an `async def`"),
        ("np.reshape(rows, job.result.shape)", "np.ravel(rows)", 1, "the adapter gave int32"),
        ('{"out": np', '{"y": np', 1, "must return a dict with the key 'out'"),
        ("job.k * height)", "job.k * height + 1)", 1, "hang: the job is over its budget"),
        ("len(row) == width", "len(row) < width", 1, "a check in the adapter failed: a row"),
        ("job.relu", "job.rule", 1, "Python raised AttributeError: 'ConvJob' object has no attribute 'rule'"),
    ],
)
def test_a_faulty_adapter_never_passes(right, wrong, status, cause, tmp_path):
    copy = shutil.copytree(EXAMPLE.parent, tmp_path / "block")
    (copy / "device.py").write_text(EXAMPLE.read_text().replace(right, wrong))
    outcome = convdv("sim", "conv_fprop", "--device", copy / "device.py", "--count=1", "--no-debug", cwd=tmp_path)
    assert (outcome.status, cause in outcome.out + outcome.err) == (status, True), outcome


@pytest.mark.parametrize(("accumulator", "dropped", "status"), [("float32", 0, 0), ("", 0, 1), ("float32", 1, 1)])
def test_a_tolerance_passes_a_reordered_sum_and_fails_a_dropped_tap(accumulator, dropped, status, tmp_path):
    environment = os.environ | {"ACCUMULATOR": accumulator, "DROPPED_TAPS": str(dropped)}
    outcome = convdv("sim", "long_sums", "--device", REVERSED, "--no-debug", cwd=tmp_path, env=environment)
    assert outcome.status == status, outcome
    assert ("outputs differ" in outcome.out) == bool(status)


def test_outputs_that_a_tolerance_leaves_free_are_counted_and_are_no_pass_by_themselves(tmp_path):
    job = make_job(op="conv_fprop", n=1, c=4, k=1, size=[1, 2], filter=1, dtype="float32")
    w, x = np.ones((1, 4, 1, 1), np.float32), np.full((1, 4, 1, 2), 3e38, np.float32)
    save_job(tmp_path / "all.toml", job, {"x": x, "w": w})
    x[..., 0] = 1
    save_job(tmp_path / "half.toml", job, {"x": x, "w": w})

    def run(*names):
        environment = os.environ | {"ACCUMULATOR": "float32", "DROPPED_TAPS": "0"}
        outcome = convdv("run", *names, "--device", REVERSED, cwd=tmp_path, env=environment)
        is_red = "outputs are unchecked" in (tmp_path / "out/run/results.xml").read_text()
        jobs = json.loads((tmp_path / "out/run/results.json").read_text())["jobs"]
        assert any(job["status"] == "failed" for job in jobs) == is_red
        return outcome.status, is_red, outcome.out.splitlines()[-1].partition(";")[0]

    free = "outputs unchecked since their tolerance is too wide"
    assert run("half.toml") == (0, False, f"1 passed, 1 {free}")
    assert run("all.toml") == (1, True, f"1 failed, 2 {free}")
    assert run("all.toml", "half.toml") == (1, True, f"1 passed, 1 failed, 3 {free}")


def test_a_tolerance_that_is_wider_than_the_results_is_no_pass(tmp_path):
    save_job(tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=140, k=2, size=[2, 2], filter=1, dtype="float32"))
    environment = os.environ | {"ACCUMULATOR": "bf16", "DROPPED_TAPS": "139"}
    outcome = convdv("run", "a.toml", "--device", REVERSED, cwd=tmp_path, env=environment)
    assert (outcome.status, "8 outputs unchecked" in outcome.out) == (1, True), outcome


def test_back_pressure_does_not_pass_with_a_side_that_is_never_stalled(tmp_path):
    device = shutil.copytree(CHECKOUT / "tests/pin_driven", tmp_path / "dv") / "device.py"
    text = device.read_text().replace("self.sink.set_pause_generator(pauses.outputs)", "")
    device.write_text(text)
    command = ("sim", "back_pressure", "--device", device, "--count=4", "--out", tmp_path / "out")
    refused = convdv(*command)
    assert (refused.status, "never reads pauses.outputs" in refused.err) == (2, True), refused
    device.write_text(text.replace("    top =", "    skip_checks = {'stalled_outputs': 'no ready'}\n    top ="))
    waived = convdv(*command)
    assert (waived.status, "stalled_outputs: no ready" in waived.out) == (0, True), waived
