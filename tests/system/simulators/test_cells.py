"""The vendors' cells: Yosys's models, a user's own folder, and what is said of a cell that has none."""

import shutil

import pytest

from commands import CHECKOUT, convdv


def init(folder, instance, *flags):
    (folder / "top.v").write_text(f"module top(input clk, input a, output [31:0] y); {instance} endmodule")
    return convdv("init", "--top=top", "top.v", *flags, cwd=folder)


@pytest.mark.parametrize(
    ("vendor", "instance"),
    [
        ("xilinx", "DSP48E1 u (.CLK(clk), .P(y), .OVERFLOW());"),
        ("intel", "MISTRAL_FF u (.CLK(clk), .DATAIN(a), .Q(y[0]));"),
        ("Lattice", "SB_MAC16 u (.CLK(clk), .O(y)); FD1S3AX v (.CK(clk), .D(a), .Q());"),
        ("xilinx", "if (0) RAMB18E1 u (.DOADO(y));"),
    ],
)
def test_a_vendors_models_are_found(tmp_path, vendor, instance):
    outcome = init(tmp_path, instance, "--cells", vendor)
    assert outcome.status == 0, outcome
    assert f'cells = ["{vendor}"]' in (tmp_path / "device.py").read_text()


@pytest.mark.parametrize(
    ("instance", "flags", "says"),
    [
        ("DSP48E1 u (.CLK(clk));", (), "no module DSP48E1. If it is yours, add its file. If it is a vendor's cell"),
        ("mult_gen_0 u (.CLK(clk));", ("--cells=xilinx",), "no module mult_gen_0"),
        ("RAMB18E1 u (.DOADO(y));", ("--cells=xilinx",), "only an empty shell of the cell RAMB18E1"),
        ("MMCME2_BASE u (.CLKIN1(clk));", ("--cells=xilinx",), "only an empty shell of the cell MMCME2_BASE"),
        ("altsyncram u (.q_a(y));", ("--cells=intel",), "only an empty shell of the cell altsyncram"),
        ("HALF u (.a(a), .z(y[0]));", ("--cells=own",), "the model of HALF in half.v never drives z"),
        ("", ("--cells=xilnix",), "did you mean 'xilinx'"),
    ],
)
def test_a_cell_without_a_model_is_named(tmp_path, instance, flags, says):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/half.v").write_text("module HALF(a, y, z); input a; output y, z; assign y = a; endmodule")
    outcome = init(tmp_path, instance, *flags)
    assert (outcome.status, says in outcome.err) == (2, True), outcome
    assert "src/" not in outcome.err


@pytest.mark.slow
def test_a_design_runs_on_the_models(tmp_path):
    folder = shutil.copytree(CHECKOUT / "examples/line_buffer", tmp_path / "block")
    source = folder / "line_buffer_conv.v"
    flop = "FDRE u_last (.C(clk), .CE(s_axis_tready), .R(1'b0), .D(window_last), .Q(m_axis_tlast));\nendmodule"
    text = (
        source.read_text()
        .replace("m_axis_tlast  <= window_last;", "")
        .replace("reg         m_axis_tlast", "m_axis_tlast")
    )
    source.write_text(text.replace("endmodule", flop))
    with (folder / "device.py").open("a") as adapter:
        adapter.write('\n\nLineBuffer.cells = "xilinx"\n')
    outcome = convdv("sim", "conv_fprop", "--device=block/device.py", "--count=10", cwd=tmp_path)
    assert outcome.status == 0, outcome
