"""Cycles held to an earlier profile.csv, and to a test's recorded counts."""

import shutil

import pytest

from commands import CHECKOUT, convdv, entries

PROBLEMS = ("--c=3", "--k=1,2", "--h=8", "--w=8", "--pad_h=0", "--pad_w=0")
TIMED = """
from convdv import CycleCountTest
from convdv_golden import make_job

class Timed(CycleCountTest):
    baseline = "cycles.json"
    jobs = {"small": make_job(op="conv_fprop", n=1, c=1, k=1, size=[8, 8], filter=3, dtype="int8")}
"""
SLOWER = """
from cocotb.triggers import ClockCycles
quick = LineBuffer.run

async def slow(self, *arguments):
    await ClockCycles(self.dut.clk, 20)
    return await quick(self, *arguments)

LineBuffer.run = slow
"""


@pytest.fixture
def run(tmp_path):
    shutil.copytree(CHECKOUT / "examples/line_buffer", tmp_path, dirs_exist_ok=True)

    def run(*arguments, more=""):
        (tmp_path / "mine.py").write_text(f"from device import LineBuffer\n{TIMED}{more}")
        return convdv(*arguments, "--device=mine.py", "--out=out", "--no-debug", cwd=tmp_path)

    return run


def test_a_slowdown_past_the_margin_fails_a_profile(run, tmp_path):
    assert run("profile", *PROBLEMS, "--output=before.csv").status == 0
    saved = tmp_path / "before.csv"
    saved.write_text("Last week\n\n" + saved.read_text().replace(",", ";").upper())
    slower = run("profile", "--baseline=before.csv", *PROBLEMS, more=SLOWER)
    assert (slower.status, "the margin is 2%" in slower.out) == (1, True), slower
    assert [entry["kind"] for entry in entries(tmp_path / "out")] == ["slowdown"] * 2
    assert run("profile", "--baseline=before.csv", "--margin=50", more=SLOWER).status == 0
    for flags, cause in (
        (("--baseline=before.csv", *PROBLEMS[1:], "--c=2"), "has none of these problems"),
        (("--baseline=out/profile.csv",), "is an input"),
        (("--baseline=device.py",), "takes a profile.csv"),
    ):
        outcome = run("profile", *flags)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome


def test_a_tests_recorded_cycles_hold_and_replay(run, tmp_path):
    assert "--record adds them" in run("sim", "timed").err
    assert run("sim", "timed", "--record").status == 0
    slower = run("sim", "timed", more=SLOWER)
    assert (slower.status, "more than the recorded" in slower.out) == (1, True), slower
    assert convdv(*slower.replay_arguments[:-1], "--no-debug", cwd=tmp_path).status == 1


def test_exact_counts_fail_a_faster_run_too(run, tmp_path):
    exact = "\nTimed.exact_counts = True\n"
    assert run("sim", "timed", "--record", more=SLOWER + exact).status == 0
    faster = run("sim", "timed", more=exact)
    assert (faster.status, "and not the recorded" in faster.out) == (1, True), faster
    assert convdv(*faster.replay_arguments[:-1], "--no-debug", cwd=tmp_path).status == 1
