"""The bench's main loop drives the clock, and skips VPI while Python sleeps. A build for waves has cocotb's loop."""

import re
import subprocess

import pytest

from commands import convdv, entries
from convdv.harness import HARNESS_SOURCES
from convdv.ports.stream import ENGINE_SOURCE
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.simulator import Verilator


@pytest.mark.nightly
@pytest.mark.parametrize("memory", ["hdl", "python"])
def test_both_loops_give_the_same_cycles_and_traffic(memory, tmp_path):
    # Strided dgrad takes several launches, so its cycles include the time that Python takes to answer an interrupt.
    test = ("sim", "conv_dgrad", "--config=tiny", "--count=6", f"--memory={memory}")
    assert convdv(*test, "--out", tmp_path / "ours").status == 0
    assert convdv(*test, "--waves", "--out", tmp_path / "cocotb").status == 0
    assert entries(tmp_path / "ours") == entries(tmp_path / "cocotb")
    assert any(entry["launches"] > 1 for entry in entries(tmp_path / "ours"))


TOP = """\
module edges;
  logic clk, python_clk, rst_n, other_clk = 0;
  logic [7:0] count /*verilator public_flat_rd*/ = 0;
  logic [71:0] wide /*verilator public_flat_rd*/ = 0;
  logic [7:0] table_q[4] /*verilator public_flat_rd*/ = '{default: 0};
  logic gated /*verilator public_flat_rd*/;

  convdv_clock u_clock (.clk_o(clk), .rst_no(rst_n), .python_memory_o(), .python_clk_o(python_clk));
  always #3ns other_clk = !other_clk;

  assign gated = clk || count[2];
  always @(posedge clk) count <= count + 1;
  always @(posedge gated) if (count == 16) wide[70] <= 1'b1;
  always @(posedge other_clk) if (count == 30) table_q[2] <= count;
  always @(python_clk) if ($time > 0) $display("seen: python_clk %0d at %0t", python_clk, $time);
  assert property (@(posedge clk) !clk);
endmodule
"""
BENCH = """\
import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, Timer

@cocotb.test()
async def wait(dut):
    await Timer(1, "ns")
    for trigger in (dut.wide.value_change, dut.table_q[2].value_change, FallingEdge(dut.gated), Timer(65, "ns")):
        await trigger
        print(f"seen: {int(dut.count.value)} at {get_sim_time('ns'):.0f}", flush=True)
    dut.u_clock.python_memory.value = 1
    await Timer(16, "ns")
"""


either_loop = pytest.mark.parametrize("waves", [False, pytest.param(True, marks=pytest.mark.slow)])


def seen(top, bench, others, waves, folder, monkeypatch):
    """Run a cocotb bench on the module `edges`, and return what it reports."""
    (folder / "edges.sv").write_text(top)
    (folder / "edges_bench.py").write_text(bench)
    monkeypatch.syspath_prepend(folder)
    executable = build(BuildSpec("edges", (*others, folder / "edges.sv"), waves=waves))
    environment = cocotb_environment("edges", "edges_bench") | Verilator().environment([])
    log = subprocess.check_output([executable], cwd=folder, env=environment, text=True, timeout=60)
    return re.findall("seen: (.*)", log)


@either_loop
def test_edges_and_wakings_come_on_time_under_either_loop(waves, tmp_path, monkeypatch):
    assert seen(TOP, BENCH, HARNESS_SOURCES[:2], waves, tmp_path, monkeypatch) == [
        *("17 at 170", "30 at 303", "32 at 325", "38 at 390"),
        *("python_clk 1 at 401000", "python_clk 0 at 405000"),
    ]


ENGINE_TOP = """\
module edges (input logic clk /*verilator public_flat_rw*/);
  logic [7:0] count /*verilator public_flat_rd*/ = 0;
  always @(posedge clk) count <= count + 1;
endmodule
"""
ENGINE_BENCH = """\
import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, Timer
from convdv.ports.stream.engine import start_clock

@cocotb.test()
async def wait(dut):
    start_clock(dut.clk, 10_000)
    for trigger in (Timer(70, "ns"), Timer(27, "ns"), Timer(3, "ns"), dut.count.value_change, RisingEdge(dut.clk)):
        await trigger
        print(f"seen: {dut.clk.value} {int(dut.count.value)} at {get_sim_time('ns'):.0f}", flush=True)
"""


@either_loop
def test_a_timer_and_the_engines_edge_come_in_the_order_in_which_they_were_set(waves, tmp_path, monkeypatch):
    assert seen(ENGINE_TOP, ENGINE_BENCH, [ENGINE_SOURCE], waves, tmp_path, monkeypatch) == [
        *("0 6 at 70", "0 9 at 97", "1 9 at 100"),
        *("1 10 at 100", "1 10 at 110"),
    ]
