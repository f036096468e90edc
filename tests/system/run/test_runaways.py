"""A simulator that loops in zero time, fills its log or eats the memory is ended, and a slow one is not."""

import pytest

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.run.launch import simulate
from convdv.testlib.discovery import find_test

DESIGN = """
module scale (
    input wire clk, rst,
    input wire [15:0] s_axis_tdata, input wire s_axis_tvalid, output wire s_axis_tready,
    output wire [31:0] m_axis_tdata, output wire m_axis_tvalid, input wire m_axis_tready
);
  assign {s_axis_tready, m_axis_tvalid} = {m_axis_tready, s_axis_tvalid};
  assign m_axis_tdata = $signed(s_axis_tdata[15:8]) * $signed(s_axis_tdata[7:0]);
  integer turns = 0;
  always @(posedge clk) begin
    if (s_axis_tvalid && $test$plusargs("silent")) while (turns >= 0) turns = turns ^ 1;
    if (s_axis_tvalid && $test$plusargs("loud")) while (turns >= 0) $display("%1000d", turns);
  end
endmodule
"""
ADAPTER = """
import time
import cocotb
import numpy as np
from cocotb.triggers import RisingEdge
from convdv import InputStream, OutputStream, ResetPin, StreamingDevice, pack, unpack

class Scale(StreamingDevice):
    top, sources = "scale", ["scale.v"]
    limits = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": [1], "k": [1], "size": [2], "filter": [1]}
    rst, pairs, products = ResetPin("rst"), InputStream("s_axis"), OutputStream("m_axis")

    async def run(self, job, inputs, pauses):
        while "adapter" in cocotb.plusargs:
            pass
        for _ in range(60 if "slow" in cocotb.plusargs else 0):
            time.sleep(0.05)
            await RisingEdge(self.dut.clk)
        self.pairs.send(pack(np.stack(np.broadcast_arrays(inputs["x"], inputs["w"]), axis=-1), 8))
        beats = await self.products.receive(job.result.shape)
        return {"out": unpack(beats.data, 32).reshape(job.result.shape)}

    def reference(self, job, inputs):
        time.sleep(3 if "slow" in getattr(cocotb, "plusargs", ()) else 0)
        return super().reference(job, inputs)
"""


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    (folder / "scale.v").write_text(DESIGN)
    (folder / "scale.py").write_text(ADAPTER)
    return folder / "scale.py"


@pytest.fixture
def failure_with(adapter, tmp_path, monkeypatch):
    monkeypatch.setenv("CONVDV_STALL_SECONDS", "2.5")

    def run(switch):
        cases = find_test("conv_fprop").specs(1, 1)
        request = SimRequest(SimConfig(device=adapter, sim="icarus"), cases, plusargs=(f"+{switch}",))
        (result,) = simulate(request, tmp_path)
        return result.failure

    return run


@pytest.mark.parametrize("switch", ["silent", pytest.param("adapter", marks=pytest.mark.slow)])
def test_a_loop_in_zero_time_fails(failure_with, switch):
    assert failure_with(switch).summary == "the simulator made no progress for 2.5 s"


def test_a_loop_that_prints_leaves_a_short_log(failure_with, tmp_path, monkeypatch):
    monkeypatch.setenv("CONVDV_STALL_SECONDS", "60")
    assert "MiB and made no progress" in failure_with("loud").summary
    assert (tmp_path / "sim.log").stat().st_size < 1 << 20


@pytest.mark.slow
def test_a_slow_simulation_and_a_slow_reference_pass(failure_with, monkeypatch):
    monkeypatch.setenv("CONVDV_STALL_SECONDS", "2.9")
    assert failure_with("slow") is None
