"""examples/conv_pool, as a user would run it."""

import re

import pytest

from commands import convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import bins_of
from system.ports.designs import CONV_POOL as EXAMPLE
from system.ports.designs import HAND_WRAPPED, copy_of, edit, edited, under_icarus_alone

PLAN = """\
version = 1

[[feature]]
name = "Everything"
tests = ["*"]

[suite.smoke]
runs = [{ tests = ["conv_fprop"], configs = ["default"], jobs = 8 }]
"""
JOB = """\
version = 1
op = "conv_fprop"
dtype = "int16"
requant = "half_up"
shift = 8
acc_bits = 40
seed = 1
n = 1
filter = 3
"""


def regress(adapter, folder):
    (folder / "plan.toml").write_text(PLAN)
    return convdv("regress", "--device", adapter, "--plan=plan.toml", "--out=out", "--no-debug", cwd=folder)


def test_it_is_short_and_passes(tmp_path):
    assert len((EXAMPLE / "device.py").read_text().splitlines()) < 60
    outcome = regress(EXAMPLE / "device.py", tmp_path)
    assert (outcome.status, "8 passed" in outcome.out) == (0, True), outcome


@pytest.mark.slow
def test_it_takes_the_same_cycles_in_a_wrapper_by_hand(tmp_path):
    (tmp_path / "job.toml").write_text(JOB + "c = 2\nk = 2\nsize = [6, 6]\n")
    cycles = set()
    for adapter in (EXAMPLE / "device.py", copy_of(HAND_WRAPPED, tmp_path / "own")):
        assert convdv("run", "job.toml", "--device", adapter, "--stalls=5", "--out=out", cwd=tmp_path).status == 0
        cycles.add(entries(tmp_path / "out")[0]["cycles"])
    assert len(cycles) == 1


def test_without_a_start_and_a_done_the_launch_is_the_whole_job(tmp_path):
    adapter = under_icarus_alone(edited(tmp_path, "device.py", "ApbPort(start_address=0)", "ApbPort()"))
    edit(adapter, '    done = DonePin("done")\n', "")
    edit(adapter, "self.done.wait()", "self.dut.done.rising_edge")
    outcome = convdv("sim", "reset_mid_job", "--sim=icarus", "--device", adapter, "--count=2", cwd=tmp_path)
    assert outcome.status == 0, outcome


def test_a_launch_that_never_starts_is_no_pass(tmp_path):
    adapter = under_icarus_alone(edited(tmp_path, "device.py", "write_dword(0, job.relu)", "write_dword(4, 0)"))
    edit(adapter, "await self.done.wait()", "pass")
    outcome = under_icarus(adapter, tmp_path)
    assert (outcome.status, "nothing has started a launch" in outcome.out) == (1, True), outcome


@pytest.mark.slow
def test_a_planted_bug_fails(tmp_path):
    outcome = regress(edited(tmp_path, "conv_pool.sv", "arrives <= x_req && x_ready", "arrives <= x_req"), tmp_path)
    assert (outcome.status, "outputs differ" in outcome.out) == (1, True), outcome


def test_a_job_file_that_does_not_fit_is_refused(tmp_path):
    (tmp_path / "job.toml").write_text(JOB + "c = 8\nk = 8\nsize = [4, 4]\n")
    outcome = convdv("run", "job.toml", "--device", EXAMPLE / "device.py", "--out=out", cwd=tmp_path)
    assert outcome.status == 2, outcome
    assert "w takes 1,152 bytes, and does not fit its address window of 1,024" in outcome.out + outcome.err


def test_a_window_beyond_the_ports_is_a_fault_of_the_set_up(tmp_path):
    adapter = edited(tmp_path, "device.py", "Window(0, 8192", "Window(0, 9000")
    outcome = convdv("sim", "conv_fprop", "--device", adapter, "--count=1", "--no-debug", "--out=out", cwd=tmp_path)
    assert (outcome.status, "no port of its memory reaches beyond 0x1fff" in outcome.err) == (2, True), outcome


def test_a_faulty_unpack_is_a_fault_of_the_set_up(tmp_path):
    stored = """\
    def stored(self, job):
        from convdv import Packed
        return super().stored(job) | {"out": Packed(job.result.nbytes, unpack=lambda data: data.view("<i2"))}

    def estimate("""
    adapter = edited(tmp_path, "device.py", "    def estimate(", stored)
    outcome = convdv("sim", "conv_fprop", "--device", adapter, "--count=1", "--no-debug", "--out=out", cwd=tmp_path)
    assert (outcome.status, "unpack returned the shape" in outcome.err) == (2, True), outcome


def test_coverage_asks_for_stalls_and_for_no_bursts():
    bins = " ".join(bins_of(SimConfig(device=EXAMPLE / "device.py").load_device()))
    assert ("ar_stalled" in bins, "bus_bursts" in bins) == (True, False)


def under_icarus(adapter, folder):
    return convdv("sim", "conv_fprop", "--sim=icarus", "--device", adapter, "--count=1", "--no-debug", cwd=folder)


@pytest.mark.slow
def test_a_failure_has_its_cycle_whatever_the_designs_timescale(tmp_path):
    def cycle(precision):
        adapter = edited(tmp_path, "conv_pool.sv", "y_addr <= y_base;", "", HAND_WRAPPED)
        wrapper = tmp_path / "conv_pool_bench.sv"
        wrapper.write_text(f"`timescale 1ns/{precision}\n{wrapper.read_text()}")
        return re.search(r"unknown .* SRAM's address at cycle (.*)", under_icarus(adapter, tmp_path).out)[1]

    assert cycle("10ps") == cycle("1fs") == cycle("1ps")


def test_a_miswired_harness_is_refused_under_icarus_too(tmp_path):
    outcome = under_icarus(
        edited(tmp_path, "conv_pool_bench.sv", "(2), .AddrBits(9)", "(4), .AddrBits(9)", HAND_WRAPPED), tmp_path
    )
    assert (outcome.status, "DataBytes must be" in outcome.err) == (2, True), outcome
