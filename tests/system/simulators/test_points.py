"""--param and the memory's flags reach the simulation."""

import json

import pytest

from commands import CHECKOUT, convdv, entries
from convdv.testlib.discovery import find_test
from convdv_golden import save_job
from system.simulators.designs import line_buffer_with

CONV_POOL = f"--device={CHECKOUT}/examples/conv_pool/device.py"
PLAN = 'version = 1\n[[feature]]\nname = "f"\ntests = ["*"]\n[[suite.smoke.runs]]\ntests = ["conv_fprop"]\njobs = 2\n'


@pytest.fixture
def run(tmp_path):
    line_buffer_with(tmp_path)
    return lambda *arguments: convdv(*arguments, "--device=mine.py", "--no-debug", cwd=tmp_path)


@pytest.mark.slow
def test_a_parameter_reaches_the_design_and_its_replay(run, tmp_path):
    failed = run("sim", "conv_fprop", "--count=6", "--param", "MaxWidth=4", "--out=out")  # the adapter sends wider rows
    assert (failed.status, "--param MaxWidth=4" in failed.line("replay")) == (1, True), failed
    assert json.loads((tmp_path / "out/results.json").read_text())["parameters"] == {"MaxWidth": 4}
    job = failed.replay_arguments[1]
    assert run("run", job).status == 1
    assert run("run", job, "--param=MaxWidth=32").status == 0


@pytest.mark.slow
def test_word_ports_follow_the_bandwidth_and_refuse_a_latency(tmp_path):
    flags = (CONV_POOL, "--out=out")
    assert convdv("sim", "conv_fprop", "--count=1", "--bandwidth=1", *flags, cwd=tmp_path).status == 0
    (job,) = entries(tmp_path / "out")
    assert job["cycles"] >= job["bytes_read"] / 3  # a byte a cycle, and two on the port that cannot stall
    refused = convdv("sim", "conv_fprop", "--count=1", "--latency=4", *flags, cwd=tmp_path)
    assert (refused.status, "--latency: it takes an AXI4 or OBI port" in refused.err) == (2, True), refused


@pytest.mark.slow
def test_a_slow_memory_is_no_hang(tmp_path):
    for name, job in list(find_test("cycle_counts").jobs.items())[:2]:
        save_job(tmp_path / f"{name}.toml", job)
    flags = "--config tiny --latency 900 --in-flight 1 --bandwidth 1 --out out"
    outcome = convdv("run", *tmp_path.glob("*.toml"), *flags.split(), cwd=tmp_path)
    assert (outcome.status, len(entries(tmp_path / "out"))) == (0, 2), outcome
    for job in entries(tmp_path / "out"):
        assert job["most_reads"] == 1
        assert job["cycles"] > 900 * job["bytes_read"] / 32  # a burst has at most four beats of eight bytes


@pytest.mark.slow
def test_a_resume_at_another_point_is_refused(run, tmp_path):
    (tmp_path / "plan.toml").write_text(f'{PLAN}configs = ["default"]')
    assert run("regress", "--plan=plan.toml", "--param=MaxWidth=32").status == 0
    assert "--param changed" in run("regress", "--plan=plan.toml", "--resume").err


def test_a_configurations_macro_reaches_the_design(tmp_path):
    line_buffer_with(tmp_path, '    configs = {"default": {"`REFUSES": True}}')
    source = tmp_path / "line_buffer_conv.v"
    refusal = '`ifdef REFUSES\n  if (`REFUSES) $error("the macro is set");\n`endif\nendmodule'
    source.write_text(source.read_text().replace("endmodule", refusal))
    outcome = convdv("sim", "conv_fprop", "--device=mine.py", cwd=tmp_path)
    assert (outcome.status, "the macro is set" in outcome.err) == (2, True), outcome
