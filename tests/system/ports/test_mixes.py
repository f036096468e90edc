"""Devices with several kinds of port at once, and a bus from a folder outside convdv."""

import json
import os
import re
from pathlib import Path

import pytest

from commands import convdv, entries
from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import bins_of
from system.ports.designs import POINTWISE, copy_of, edit, edited, under_icarus_alone

FETCHER = Path(__file__).with_name("fetcher.py")


def fetch(folder, test, fault=0, *more):
    command = ("sim", test, "--device", FETCHER, "--count=12", "--out=out", "--no-debug", *more)
    return convdv(*command, cwd=folder, env=os.environ | {"FAULT": str(fault)})


@pytest.mark.parametrize("test", ["pool_avg", "reset_mid_job"])
def test_memory_beside_a_stream_passes_with_both_stalled(tmp_path, test):
    outcome = fetch(tmp_path, test)
    assert outcome.status == 0, outcome
    for counter in ("bytes_read", "stalled_ar", "stalled_outputs", "late_acks"):
        assert max(entry[counter] for entry in entries(tmp_path / "out")) > 0
    assert min(entry["late_acks"] for entry in entries(tmp_path / "out")) == 0


def test_the_outside_bus_brings_its_bins():
    assert "wishbone/late" in bins_of(SimConfig(device=FETCHER).load_device())


def test_a_bug_that_needs_its_behaviour_is_named_and_replays(tmp_path):
    failed = fetch(tmp_path, "pool_avg", 1)
    assert (failed.status, "differ" in failed.out) == (1, True), failed
    assert failed.line("under").startswith("an acknowledge that comes a cycle late")
    replay = next((tmp_path / "out/failures").glob("*/job.replay.json"))
    assert json.loads(replay.read_text())["timing"]["late_ack"] is True
    arguments = [word for word in failed.replay_arguments if word != "--waves"]  # waves need another build
    again = convdv(*arguments, "--no-debug", "--out=again", cwd=tmp_path, env=os.environ | {"FAULT": "1"})
    assert (again.status, "differ" in again.out) == (1, True), again


@pytest.mark.parametrize(
    ("fault", "words"), [(2, ["stray read"]), (3, ["hang", "out is stuck after", "Wishbone has given"])]
)
def test_the_checks_of_memory_and_streams_both_hold(tmp_path, fault, words):
    failed = fetch(tmp_path, "pool_avg", fault, "--count=1")
    assert (failed.status, [word in failed.out for word in words]) == (1, [True] * len(words)), failed


def pointwise(adapter, folder, test="conv_fprop", *more):
    return convdv("sim", test, "--device", adapter, "--out=out", "--no-debug", *more, cwd=folder)


@pytest.mark.parametrize("test", ["conv_fprop", "reset_mid_job", "back_pressure"])
def test_registers_beside_streams_pass_with_a_short_adapter(tmp_path, test):
    assert len((POINTWISE / "device.py").read_text().splitlines()) < 40
    outcome = pointwise(POINTWISE / "device.py", tmp_path, test, "--count=12")
    assert outcome.status == 0, outcome


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("s_axil_awvalid && s_axil_wvalid &&", "s_axil_awvalid &&", "FAIL"),
        (
            "aresetn && (writes ||",
            "aresetn && (1'b0 ||",
            r"the AXI4-Lite write to 0x4 has no answer \(.*device\.py:30\)",
        ),
        ("if (s_axis_tready) begin", "begin", "broke the handshake"),
        (
            "if (!aresetn) m_axis_tvalid <= 1'b0;",
            "if (!aresetn) {m_axis_tvalid, m_axis_tlast, m_axis_tdata} <= '1;",
            "valid during reset",
        ),
    ],
)
def test_a_bug_on_either_kind_of_port_fails(tmp_path, old, new, says):
    adapter = under_icarus_alone(edited(tmp_path, "pointwise.sv", old, new, POINTWISE))
    failed = pointwise(adapter, tmp_path, "conv_fprop", "--sim=icarus", "--count=12")
    assert (failed.status, bool(re.search(says, failed.out))) == (1, True), failed


def test_both_simulators_take_the_same_cycles(tmp_path):
    (tmp_path / "a.toml").write_text(
        'op = "conv_fprop"\nn = 1\nc = 3\nk = 4\nsize = [3, 5]\nfilter = 1\ndtype = "int8"'
    )
    cycles = set()
    for simulator in ("icarus", "verilator"):
        command = ("run", "a.toml", "--device", POINTWISE / "device.py", "--stalls=3", "--sim", simulator)
        assert convdv(*command, cwd=tmp_path).status == 0
        cycles.add(entries(tmp_path / "out/run")[0]["cycles"])
    assert len(cycles) == 1


def test_the_adapters_reset_may_use_the_registers(tmp_path):
    adapter = copy_of(POINTWISE, tmp_path)
    reset = "    async def reset(self):\n        await self.registers.write_dword(CONTROL, 0)\n\n    async def run"
    edit(adapter, "    async def run", reset)
    edit(adapter, "        await self.registers.write_dword(CONTROL, job.relu)\n", "")
    edit(adapter, ', "relu": None', "")
    assert pointwise(under_icarus_alone(adapter), tmp_path, "reset_mid_job", "--sim=icarus", "--count=3").status == 0


HOLDS_ITS_BEAT = """\
  logic waited = 1'b0;
  always @(posedge aclk) begin
    if (waited && aresetn && !s_axis_tvalid) $error("the bench withdrew a beat");
    waited <= aresetn && s_axis_tvalid && !s_axis_tready;
  end
endmodule"""


def test_a_beat_stays_until_the_device_sees_the_reset(tmp_path):
    adapter = under_icarus_alone(edited(tmp_path, "pointwise.sv", "endmodule", HOLDS_ITS_BEAT, POINTWISE))
    outcome = pointwise(adapter, tmp_path, "reset_mid_job", "--sim=icarus", "--count=12")
    assert outcome.status == 0, outcome


def test_an_address_without_its_lowest_bits_keeps_its_place(tmp_path):
    adapter = under_icarus_alone(
        edited(tmp_path, "pointwise.sv", "[ 2:0] s_axil_awaddr", "[2:2] s_axil_awaddr", POINTWISE)
    )
    assert pointwise(adapter, tmp_path, "conv_fprop", "--sim=icarus", "--count=3").status == 0


@pytest.mark.slow
def test_a_start_and_a_done_on_a_faster_clock_are_never_missed(tmp_path):
    adapter = edited(
        tmp_path, "conv_pool.sv", "    input  logic               rst,", "    input logic rst, unused_clk,"
    )
    text = adapter.read_text().replace(
        'rst = ResetPin("rst")', 'clock, fast = "unused_clk", ClockPin("clk", 7)\n    rst = ResetPin("rst")'
    )
    text = re.sub(r"((?:Port|ResetPin|DonePin)\(.*)\)\n", r'\1, clock="clk")\n', text)
    adapter.write_text(text.replace("import ApbPort,", "import ApbPort, ClockPin,"))
    outcome = convdv("sim", "conv_fprop", "--device", adapter, "--count=20", "--no-debug", cwd=tmp_path)
    assert outcome.status == 0, outcome
