"""Every register starts at random, a reset reaches those behind a gated clock, and Icarus misses none of it."""

import subprocess
from pathlib import Path

import pytest

from convdv.config.channel import SimRequest
from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.harness import HARNESS_SOURCES
from convdv.run.launch import simulate
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.testlib.discovery import find_test

DEVICE = Path(__file__).with_name("power_up.py")


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(bug, is_fed=False, **settings):
        monkeypatch.setenv("BUG", str(bug))
        sim_config = SimConfig(device=DEVICE, **settings)
        specs = find_test("conv_fprop", DEVICE).specs(1, 2)
        request = SimRequest(sim_config, specs, most_failures=1)
        if is_fed:
            case = specs[0].load(sim_config.load_device())
            request = request._replace(cases=specs[:1], fed_jobs=1, feed=lambda run_case: iter([run_case(case)]))
        return list(simulate(request, tmp_path))

    return run


@pytest.mark.parametrize("settings", [{"state_seed": 1}, {"state_seed": 2}, {"sim": "icarus"}])
def test_a_sound_device_with_a_gated_clock_passes(run, settings):
    assert [result.failure for result in run(0, **settings)] == [None, None]


@pytest.mark.parametrize("bug", [1, 2, 3, 4], ids=["shortint", "typedef", "array", "in a block"])
def test_a_two_state_register_without_a_reset_fails(run, bug):
    assert run(bug)[-1].failure.kind == "mismatch"


def test_its_value_follows_the_seed(run):
    assert (run(2)[0].outputs["out"] == run(2)[0].outputs["out"]).all()
    assert not run(2, state_seed=ZERO_STATE)[-1].failure


@pytest.mark.parametrize("is_fed", [False, True])
def test_overlapping_items_of_a_unique_case_fail_under_icarus(run, is_fed):
    (result,) = run(5, is_fed, sim="icarus")
    assert "unique case" in result.failure.summary


HARNESSED = """\
module top;
  logic clk, rst_n, other_rst, never = 0;
  logic [31:0] first_q, second_q;
  convdv_bare_harness u_harness (.clk_o(clk), .rst_no(rst_n), .start_i(1'b0), .done_i(1'b0));
  convdv_extra_clock u_other (.rst_o(other_rst));
  convdv_handshake_checker #(.Name("it")) u_checker (
      .clk_i(clk), .rst_ni(rst_n), .valid_i(1'b1), .ready_i(1'b1), .payload_i(1'b0));
  always @(posedge never or negedge rst_n) first_q <= rst_n ? 0 : 11;
  always @(posedge never or posedge other_rst) second_q <= other_rst ? 22 : 0;
  always @(posedge clk) assert (0) else $error("noise");
  initial $assertoff;
  initial #1 $display("before the first clock: %0d %0d", first_q, second_q);
  initial #100 $finish;
endmodule
"""


@pytest.mark.slow
def test_the_harness_gives_its_resets_an_edge_and_keeps_its_checkers_on(tmp_path):
    (tmp_path / "top.sv").write_text(HARNESSED)
    sources = (*HARNESS_SOURCES, tmp_path / "top.sv")
    (tmp_path / "main.cpp").write_text(
        """#include "Vtop.h"
        int main(int count, char** words) {
          Verilated::commandArgs(count, words);
          Vtop top;
          for (top.eval(); !Verilated::gotFinish(); top.eval()) Verilated::time(top.nextTimeSlot());
        }"""
    )
    built = build(BuildSpec("top", sources, flags=("-DCONVDV_SKIP_ASSERTIONS_STAY_ON",), main=tmp_path / "main.cpp"))
    said = subprocess.run([built], capture_output=True, text=True, check=False, timeout=60).stdout
    assert "before the first clock: 11 22" in said
    assert "quiet_in_reset: it is valid during reset" in said
    assert "noise" not in said
