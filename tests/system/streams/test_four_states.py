"""Streaming devices under Icarus, with declared streams and with an adapter that drives the pins itself."""

import json
import shutil

import pytest

from commands import CHECKOUT, convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.testlib.discovery import find_test

DECLARED, PIN_DRIVEN = "examples/line_buffer", "tests/pin_driven"
NO_RESET = ("m_axis_tvalid <= 0;", "")
DATA = "relu && sum < 0 ? 0 : sum;"
KEEP = ("    output reg         m_axis_tlast,", "    output wire [3:0] m_axis_tkeep,\n    output reg m_axis_tlast,")
ONLY_SYSTEMVERILOG = ("endmodule", "  assert property (@(posedge clk) rst |=> !window_valid);\nendmodule")
PLAN = """\
version = 1
[[feature]]
name = "plain"
tests = ["conv_fprop", "back_pressure"]
[[feature]]
name = "four states"
sim = "icarus"
tests = ["conv_fprop"]
[[suite.smoke.runs]]
tests = ["conv_fprop"]
configs = ["default"]
sim = "icarus"
jobs = 2
[[suite.nightly.runs]]
tests = ["conv_fprop", "back_pressure"]
configs = ["default"]
jobs = 2
zero_state = true
"""


def edited(folder, example, *edits):
    source = shutil.copytree(CHECKOUT / example, folder / "my block") / "line_buffer_conv.v"
    text = source.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    source.write_text(text)
    return source.with_name("device.py")


def sim(adapter, folder, *more, test="conv_fprop", count=2):
    return convdv("sim", test, "--sim=icarus", "--device", adapter, f"--count={count}", "--out=out", *more, cwd=folder)


@pytest.mark.parametrize(
    ("example", "test"),
    [(DECLARED, "reset_mid_job"), (PIN_DRIVEN, "back_pressure"), ("examples/nibble_conv", "quantised_fprop")],
)
@pytest.mark.slow
def test_the_examples_pass(tmp_path, example, test):
    outcome = sim(CHECKOUT / example / "device.py", tmp_path, test=test, count=4)
    assert outcome.status == 0, outcome.out + outcome.err
    assert json.loads((tmp_path / "out/results.json").read_text())["sim"] == "icarus"


@pytest.mark.slow
def test_a_job_takes_the_same_cycles_on_both_simulators(tmp_path):
    (tmp_path / "a.toml").write_text(
        'op = "conv_fprop"\nn = 2\nc = 3\nk = 2\nsize = [6, 9]\nfilter = 3\ndtype = "int8"'
    )
    adapter, cycles = CHECKOUT / DECLARED / "device.py", set()
    for name in ("icarus", "verilator"):
        assert convdv("run", "a.toml", "--device", adapter, "--stalls=3", "--sim", name, cwd=tmp_path).status == 0
        cycles.add(entries(tmp_path / "out/run")[0]["cycles"])
    assert len(cycles) == 1


def test_random_jobs_are_smaller_and_chains_can_still_be_made():
    def cycles(sim, test):
        device = SimConfig("tiny", sim=sim).load_device()
        return [device.estimate(it.load(device).job).cycles for it in find_test(test, None).specs(1, 20)]

    assert 1.5 * sum(cycles("icarus", "pool_max")) < sum(cycles("verilator", "pool_max"))
    assert 0 < sum(cycles("icarus", "inference_chain")) <= sum(cycles("verilator", "inference_chain"))


@pytest.mark.slow
def test_a_missing_reset_is_named_and_replays(tmp_path):
    adapter = edited(tmp_path, DECLARED, NO_RESET)
    outcome = sim(adapter, tmp_path, "--shrink-seconds=0", count=1)
    assert outcome.status == 1 and "unknown m_axis_tvalid: " in outcome.out and "at cycle 0" in outcome.out
    assert "--sim" in outcome.replay_arguments
    folder = tmp_path / "out/failures/job-1"
    assert (folder / "waves.fst").stat().st_size and (folder / "report.html").exists()

    again = convdv(
        "run", folder / "job.toml", "--device", adapter, "--no-debug", cwd=tmp_path
    )  # it knows its simulator
    assert again.status == 1 and "unknown m_axis_tvalid: " in again.out
    mended = CHECKOUT / DECLARED / "device.py"
    other = convdv("run", folder / "job.toml", "--device", mended, "--sim=verilator", "--out=other", cwd=tmp_path)
    assert other.status == 0 and "Icarus" not in other.out


@pytest.mark.parametrize(
    ("example", "edits", "signal"),
    [
        (DECLARED, [(DATA, "{sum[31:1], 1'bx};")], "m_axis_tdata"),
        (DECLARED, [("= !m_axis_tvalid || m_axis_tready;", "= 1'bz;")], "s_axis_tready"),
        (DECLARED, [NO_RESET, ONLY_SYSTEMVERILOG], "m_axis_tvalid"),
        (PIN_DRIVEN, [(DATA, "{sum[31:1], 1'bx};")], "m_axis_tdata"),
        (PIN_DRIVEN, [NO_RESET], "_axis_t"),
    ],
)
def test_an_unknown_fails_by_name(tmp_path, example, edits, signal):
    outcome = sim(edited(tmp_path, example, *edits), tmp_path, "--no-debug", count=1)
    first = next(line for line in outcome.out.splitlines() if line.startswith("FAIL"))
    assert outcome.status == 1 and ": unknown " in first and signal in first and " at cycle " in first, outcome.out


@pytest.mark.parametrize("example", [DECLARED, PIN_DRIVEN])
@pytest.mark.slow
def test_data_that_is_not_valid_may_be_unknown(tmp_path, example):
    outcome = sim(edited(tmp_path, example, (DATA, f"!window_valid ? 32'bx : {DATA}")), tmp_path)
    assert outcome.status == 0, outcome.out


@pytest.mark.parametrize(("keep", "kind"), [("4'b0111", "differ"), ("4'b1110", "unknown m_axis_tdata")])
def test_only_a_byte_that_is_kept_must_be_known(tmp_path, keep, kind):
    edits = KEEP, (DATA, "{8'bx, sum[23:0]};"), ("endmodule", f"  assign m_axis_tkeep = {keep};\nendmodule")
    assert kind in sim(edited(tmp_path, DECLARED, *edits), tmp_path, "--no-debug", count=1).out


def test_an_error_fails_its_job_though_icarus_goes_on(tmp_path):
    fault = ("endmodule", '  always @(posedge m_axis_tlast) if (m_axis_tvalid) $error("planted");\nendmodule')
    outcome = sim(edited(tmp_path, DECLARED, fault), tmp_path, "--no-debug", count=1)
    assert outcome.status == 1 and "failed at cycle" in outcome.out and ": planted" in outcome.out
    assert "my block/line_buffer_conv.v:" in outcome.line("source")


@pytest.mark.parametrize(
    ("call", "status", "says"),
    [
        ("always @(posedge m_axis_tlast) $stop;", 1, "the design called $stop"),
        ("always @(posedge m_axis_tlast) $finish(0);", 1, "the design ended the simulation"),
        ('if (MaxWidth == 32) $error("too wide");', 2, ": $error: too wide\n"),
    ],
)
def test_a_design_that_ends_the_run_is_named(tmp_path, call, status, says):
    outcome = sim(edited(tmp_path, DECLARED, ("endmodule", f"  {call}\nendmodule")), tmp_path, "--no-debug", count=1)
    assert outcome.status == status and says in outcome.out + outcome.err and "Yosys" not in outcome.err, outcome


def test_a_verilog_file_may_use_the_keywords_of_systemverilog(tmp_path):
    adapter = edited(tmp_path, DECLARED, ("window_last", "final"))
    adapter.write_text(adapter.read_text().replace("    top =", '    flags = ("+1364-2005ext+v",)\n    top ='))
    outcome = sim(adapter, tmp_path, count=1)
    assert outcome.status == 0 and "netlist" not in outcome.err, outcome


@pytest.mark.nightly
@pytest.mark.parametrize("more", [[], [ONLY_SYSTEMVERILOG]], ids=["as it is", "netlist"])
def test_includes_defines_and_data_files_are_found(tmp_path, more):
    rom = '  `include "rom.vh"\n  initial $readmemh(Rom, zero);\n  integer i;'
    edits = ("  integer i;", rom), ("sum = 0;", "sum = zero[`FIRST];"), ("= 32\n", '= 32, Rom = "data/my rom.hex"\n')
    adapter = edited(tmp_path, DECLARED, *edits, *more)
    adapter.write_text(adapter.read_text().replace("    top =", '    flags = ("+incdir+data", "-DFIRST=1")\n    top ='))
    (data := adapter.with_name("data")).mkdir()
    (data / "rom.vh").write_text("reg [31:0] zero[0:1];\n")
    (data / "my rom.hex").write_text("5\n0\n")
    outcome = sim(adapter, tmp_path, count=1)
    assert outcome.status == 0, outcome.out + outcome.err
    assert ("runs a Yosys netlist" in outcome.err) == bool(more)

    (data / "my rom.hex").write_text("0\n5\n")
    assert "differ" in sim(adapter, tmp_path, "--no-debug", count=1).out
    (data / "my rom.hex").unlink()
    outcome = sim(adapter, tmp_path, count=1)
    assert outcome.status == 2 and "my rom.hex" in outcome.err


@pytest.mark.parametrize("flag", ["--cov", "--zero-state"])
def test_what_icarus_cannot_do_is_refused(tmp_path, flag):
    outcome = sim(CHECKOUT / DECLARED / "device.py", tmp_path, flag)
    assert outcome.status == 2 and "--sim verilator" in outcome.err


@pytest.mark.parametrize(
    ("flags", "states"),
    [
        (["--suite=smoke"], ["not run", "passed"]),
        pytest.param(["--suite=nightly"], ["passed", "not run"], marks=pytest.mark.nightly),
        pytest.param(["--suite=nightly", "--sim=icarus"], ["passed", "passed"], marks=pytest.mark.nightly),
    ],
)
@pytest.mark.slow
def test_a_feature_counts_the_runs_of_its_own_simulator(tmp_path, flags, states):
    (tmp_path / "plan.toml").write_text(PLAN)
    adapter = CHECKOUT / DECLARED / "device.py"
    outcome = convdv("regress", "--device", adapter, "--plan=plan.toml", "--out=out", *flags, cwd=tmp_path)
    assert outcome.status == 0, outcome.out + outcome.err
    assert [it["status"] for it in json.loads((tmp_path / "out/results.json").read_text())["features"]] == states
    assert ("left out under Icarus: zero state" in outcome.out) == ("--sim=icarus" in flags)


@pytest.mark.slow
def test_a_netlist_passes_an_unknown_enable_on(tmp_path):
    gate = ("reg window_valid,", "reg never_set, window_valid,")
    enable = ("m_axis_tdata  <=", "if (never_set || !m_axis_tvalid) m_axis_tdata <=")
    toggle = ("    if (rst) begin", "    never_set <= !never_set;\n    if (rst) begin")
    adapter = edited(tmp_path, DECLARED, gate, enable, toggle, ONLY_SYSTEMVERILOG)
    assert "unknown m_axis_tdata" in sim(adapter, tmp_path, "--no-debug", count=1).out
