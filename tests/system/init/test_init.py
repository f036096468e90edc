"""`convdv init`: what it recognises, and that what it writes builds and then stops."""

import re
import shutil

import pytest

from commands import CHECKOUT as ROOT
from convdv.cli import main
from convdv.config.sim_config import SimConfig
from convdv.core.point import Point
from convdv.design.sources import design_of

SOC = """
module soc #(parameter int Lanes = 2, parameter Name = "soc", parameter Depth = 8'd4, Last = Depth - 1) (
    input clk_i, rst_ni, test_mode_i, output irq_o,
    input PSEL, PENABLE, PWRITE, input [7:0] PADDR, input [31:0] PWDATA, output [31:0] PRDATA,
    output [Lanes-1:0] tcdm_req, tcdm_wen, input [Lanes-1:0] tcdm_gnt, tcdm_r_valid,
    output [Lanes-1:0][31:0] tcdm_add, tcdm_data, input [Lanes-1:0][31:0] tcdm_r_data,
    output obi_req_o, obi_we_o, input obi_gnt_i, obi_rvalid_i, obi_err_i, output [31:0] obi_addr_o, obi_wdata_o,
    input [31:0] obi_rdata_i,
    output m_arvalid, m_rready, input m_arready, m_rvalid, output [31:0] m_araddr, input [63:0] m_rdata,
    output m_arlock, output [3:0] m_arcache, output [2:0] m_arprot, output [4:0] m_aruser,
    output w_cen, output [11:0] w_addr, input [11:0] w_q,
    output buf_we, buf_re, output [11:0] buf_raddr, buf_waddr, output [15:0] buf_wdata, input [15:0] buf_rdata,
    input [3:0] gains[2]);
  assign {irq_o, tcdm_req, obi_req_o, m_arvalid, m_rready, buf_we, buf_re} = '0;
  assign w_cen = 1;
endmodule
"""


def generated_wrapper(folder, **parameters):
    design = design_of(SimConfig(device=folder / "device.py", point=Point(tuple(parameters.items()))))
    return design.sources[-1].read_text()


def stops(folder, capsys, method, *more):
    status = main(["sim", "conv_fprop", "--device", str(folder / "device.py"), "--out", str(folder / "out"), *more])
    said = capsys.readouterr()
    assert (status, "PASS" in said.out) == (2, False), said
    assert f"fill in `limits` and `{method}`" in said.err


def test_the_manuals_steps_lead_to_a_pass_and_nothing_is_overwritten(tmp_path, capsys):
    source = ROOT / "examples/line_buffer/line_buffer_conv.v"
    command = ["init", "--top", "line_buffer_conv", str(source), "--out", str(tmp_path)]
    assert main(command) == 0
    assert "output stream" in capsys.readouterr().out
    stops(tmp_path, capsys, "run")
    adapter, manual = tmp_path / "device.py", (ROOT / "docs/tutorial.md").read_text()
    run = re.search(r"    async def run.*?(?=```)", manual, re.S)[0]
    (tmp_path / "filled.py").write_text(adapter.read_text().partition("    async def run")[0] + run)
    assert main(["sim", "conv_fprop", "--device", str(tmp_path / "filled.py"), "--out", str(tmp_path / "out")]) == 0
    adapter.write_text("mine")
    assert (main(command), (tmp_path / "device.py").read_text()) == (2, "mine")


def test_a_wrapper_for_every_kind_of_port_builds(tmp_path, capsys):
    (tmp_path / "soc.sv").write_text(SOC)
    (tmp_path / "soc.f").write_text("soc.sv")
    assert main(["init", "--top", "soc", str(tmp_path / "soc.f"), "-GLanes=3", "--out", str(tmp_path / "dv")]) == 0
    said = capsys.readouterr().out
    for text in (
        "APB",
        "3 ports",
        "OBI",
        "AXI4 manager",
        "w_cen active low",
        "inputs test_mode_i, gains",
        'Name="soc"',
    ):
        assert text in said
    wrapper = generated_wrapper(tmp_path / "dv")
    for wire in (".lock_i(|m_arlock)", ".cache_i(m_arcache)", ".prot_i(m_arprot)", "obi_err_i = u_obi.err;"):
        assert wire in wrapper.replace("\\", "").replace(" )", ")")
    stops(tmp_path / "dv", capsys, "launch", "--sim=icarus")
    assert ("u_tcdm_2" in wrapper, "u_tcdm_3" in wrapper) == (True, False)
    assert "u_tcdm_3" in generated_wrapper(tmp_path / "dv", Lanes=4)


@pytest.mark.slow
def test_that_wrapper_builds_under_verilator_too(tmp_path, capsys):
    (tmp_path / "soc.sv").write_text(SOC)
    assert main(["init", "--top", "soc", str(tmp_path / "soc.sv"), "--out", str(tmp_path)]) == 0
    stops(tmp_path, capsys, "launch")


def test_registers_beside_streams_are_declared(tmp_path):
    assert main(["init", "--top", "pointwise", str(ROOT / "examples/pointwise/pointwise.sv"), f"--out={tmp_path}"]) == 0
    adapter = (tmp_path / "device.py").read_text()
    for line in ('s_axil = AxiLitePort("s_axil")', 'to_s_axis = InputStream("s_axis")', "(StreamingDevice)"):
        assert line in adapter
    assert "convdv_axil_host" in generated_wrapper(tmp_path)


@pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not on PATH")
def test_a_vhdl_entity_gets_a_wrapper(tmp_path):
    (tmp_path / "a.vhd").write_text(
        """library ieee; use ieee.std_logic_1164.all;
        entity Reader is generic (Bits : natural); port (Clk, Start : in std_logic; Done : out std_logic;
          Addr : out std_logic_vector(Bits - 1 downto 0); Din, input : in std_logic_vector(7 downto 0)); end;
        architecture rtl of Reader is begin Addr <= (others => '0'); Done <= Start; end;"""
    )
    assert main(["init", "--top", "reader", str(tmp_path / "a.vhd"), "-G", "Bits=9", "--out", str(tmp_path)]) == 0
    assert "Window(0, 0x200," in (tmp_path / "device.py").read_text()
    assert "module reader_bench;" in generated_wrapper(tmp_path)


def init_says(folder, capsys, name, text, top="top"):
    (folder / name).write_text(text)
    assert main(["init", "--top", top, str(folder / name), "--out", str(folder)]) == 0
    return capsys.readouterr().out


def test_the_logic_says_what_a_clock_and_a_reset_are(tmp_path, capsys):
    text = """module inner(input c, r, d, output reg q);
      always @(posedge c or posedge r) if (r) q <= 0; else q <= d; endmodule
    module top(input tick, init, reset, spare_rst, d, output q, output reg p);
      wire active = !init;
      inner u (.c(tick), .r(active), .d(d), .q(q));
      always @(posedge tick) if (reset == 1'b0) p <= 0; else p <= d;
    endmodule"""
    lines = [" ".join(line.split()) for line in init_says(tmp_path, capsys, "top.v", text).splitlines()]
    resets = [
        "reset init, active low",
        "reset reset, active low",
        "reset spare_rst, active high, assumed from its name",
    ]
    assert lines[:4] == ["clock tick", *resets]


@pytest.mark.skipif(not shutil.which("ghdl"), reason="GHDL is not on PATH")
def test_it_does_so_in_vhdl_too(tmp_path, capsys):
    text = """entity inner is port (c, r : in bit; q : out bit); end;
    architecture a of inner is begin process (c) begin
      if c'event and c = '1' then if r = '0' then q <= '0'; else q <= c; end if; end if; end process; end;
    entity top is port (Tick, Reset : in bit; q : out bit); end;
    architecture a of top is begin u : entity work.inner port map (c => Tick, r => Reset, q => q); end;"""
    assert init_says(tmp_path, capsys, "top.vhd", text).split()[:6] == [
        "clock",
        "Tick",
        "reset",
        "Reset,",
        "active",
        "low",
    ]


def test_a_wide_tcdm_port_keeps_its_addresses_and_a_pooling_gets_its_test(tmp_path, capsys):
    text = """module maxpool(input clk, t_gnt, t_r_valid, output t_req, t_wen, t_r_ready, output [31:0] t_add,
        output [287:0] t_data, input [287:0] t_r_data); endmodule"""
    assert "convdv sim pool_max" in init_says(tmp_path, capsys, "top.v", text, "maxpool")
    assert "convdv_hci_port #(.DataBytes(36), .AddrBits(32), .AlignBytes(4)" in generated_wrapper(tmp_path)


def test_an_include_is_found_beside_its_source_unless_two_differ(tmp_path, capsys):
    for name, bits in (("a", 8), ("b", 9)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "sizes.vh").write_text(f"localparam Bits = {bits};")
        (tmp_path / name / f"{name}.v").write_text(f'module {name}(input clk);\n`include "sizes.vh"\nendmodule')
    assert main(["init", "--top=a", str(tmp_path / "a/a.v"), f"--out={tmp_path}"]) == 0
    assert main(["init", "--top=a", str(tmp_path / "a/a.v"), str(tmp_path / "b/b.v"), f"--out={tmp_path}/c"]) == 2
    assert "are both included as sizes.vh" in capsys.readouterr().err


@pytest.mark.parametrize(
    "source", ["tests/system/ports/scratchpad.sv", "tests/system/ports/mover.sv", "examples/hls_conv/hls_conv.v"]
)
def test_what_is_written_for_the_fpga_buses_wires_them_all(tmp_path, capsys, source):
    file = ROOT / source
    assert main(["init", "--top", file.stem, str(file), f"--out={tmp_path}"]) == 0
    left_over = re.findall(r"not recognised +\w+ (.*)", capsys.readouterr().out)
    assert left_over in (["fault"], ["bus, fault, source, target, words"], ["rows, cols, taps"])
    assert "u_harness" in generated_wrapper(tmp_path)


@pytest.mark.parametrize(("top", "message"), [("other", "'other' was not found"), ("a", "name it with --clock")])
def test_bad_input_writes_nothing(top, message, tmp_path, capsys):
    (tmp_path / "a.v").write_text("module a(input tick); endmodule")
    assert main(["init", "--top", top, str(tmp_path / "a.v"), "--out", str(tmp_path / "dv")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "dv").exists()


def test_a_list_whose_paths_start_elsewhere_keeps_its_root(tmp_path):
    (tmp_path / "flow").mkdir()
    (tmp_path / "flow/all.f").write_text("rtl/a.v")
    (tmp_path / "rtl").mkdir()
    (tmp_path / "rtl/a.v").write_text("module a(input clk, rst); endmodule")
    command = ["init", "--top=a", str(tmp_path / "flow/all.f"), f"--out={tmp_path / 'dv'}"]
    assert main(command) == 2
    assert main([*command, f"--list-root={tmp_path}"]) == 0
    assert design_of(SimConfig(device=tmp_path / "dv/device.py")).sources[0].samefile(tmp_path / "rtl/a.v")
