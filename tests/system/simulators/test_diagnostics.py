"""What Verilator only warns of, or words obscurely. Nothing here gets as far as the C++ compiler."""

import subprocess
from dataclasses import replace
from uuid import uuid4

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.design.snapshot import take_snapshot
from convdv.simulators.choice import build_spec
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator.build import build
from convdv.simulators.verilator.diagnostics import check_elaboration
from convdv.tools.toolchain import verilator

ADAPTER = """\
from convdv import MemoryMappedDevice

class Wrapped(MemoryMappedDevice):
    top, sources, flags = "top", ["top.sv"], {flags}
    async def launch(self, job, addresses): ...
"""
WRAPPER = """\
module mine (input [7:0] axi_wdata_i); endmodule
module top;
  wire [63:0] wide;
  wire [15:0] narrow;
  // Its port is named like one of the harness's.
  mine u_mine (.axi_wdata_i(wide));
  convdv_harness #(.BusBytes(4), .IdBits(2)) u_harness (  // the ports; some of them
      {ports});
endmodule
"""


def wrapper(folder, ports, flags=()):
    (folder / "device.py").write_text(ADAPTER.format(flags=flags))
    (folder / "top.sv").write_text(WRAPPER.format(ports=ports))
    return build_spec(SimConfig(device=folder / "device.py"))


def design(folder, text):
    (folder / "top.sv").write_text(text)
    return BuildSpec("top", (folder / "top.sv",))


def lint(spec, folder):
    snapshot = take_snapshot(spec.sources, spec.flags)
    tool = verilator()
    log = folder / "build.log"
    snapshot.write(folder)
    command = [tool.path, "--lint-only", "--timing", "-Wno-fatal", "--top-module", "top", *snapshot.arguments]
    with log.open("w") as output:
        subprocess.run(command, cwd=folder, env=tool.environment, stderr=output, check=True, timeout=60)
    check_elaboration(log, snapshot)


@pytest.mark.parametrize("call", ['$error("too wide")', '$fatal(1, "too wide")'])
def test_an_error_at_elaboration_stops_every_build(tmp_path, call):
    spec = design(tmp_path, f"module top;\n  if (1) {call};\nendmodule // {uuid4()}")
    for _ in range(2):
        with pytest.raises(SetupError, match=rf"{tmp_path}/top\.sv:2: \{call[:6]}: too wide"):
            build(spec)


@pytest.mark.parametrize("flags", [(), ("-Wno-WIDTH",), ("-Wno-lint",)])
def test_a_bus_of_the_wrong_width_stops_the_build(tmp_path, flags):
    with pytest.raises(SetupError) as raised:
        build(wrapper(tmp_path, ".axi_wdata_i(wide), .axi_rdata_o(narrow), .axi_araddr_i(narrow)", flags))
    for port, bits in (("axi_wdata_i", 64), ("axi_rdata_o", 16), ("axi_araddr_i", 16)):
        assert f"top.sv:8: the port {port} of convdv_harness has 32 bits, and is connected to {bits}" in str(
            raised.value
        )


def refusal(spec):
    with pytest.raises(SetupError) as raised:
        build(spec)
    return str(raised.value)


def test_any_other_wire_of_the_wrong_width_and_an_open_input_stop_it_too(tmp_path):
    said = refusal(wrapper(tmp_path, ".axi_araddr_i(wide), .axi_awid_i(1'b0), .axi_wdata_i(1'b0)"))
    assert "axi_araddr_i of convdv_harness has 32 bits, and is connected to 64" in said
    assert "the input axi_arid_i of convdv_harness is not connected" in said
    assert "top.sv:6: the port axi_wdata_i has 8 bits, and is connected to 64" in said
    assert not any(port in said for port in ("axi_awid_i", "axi_wdata_i of", "clk_o"))


def test_no_lint_waiver_hides_a_wire_that_the_wrapper_cuts(tmp_path):
    (tmp_path / "quiet.vlt").write_text('`verilator_config\nlint_off -file "*"\nlint_off -rule WIDTH\n')
    spec = wrapper(tmp_path, "", ["quiet.vlt", "-Wno-lint"])
    (tmp_path / "top.sv").write_text(
        """/* verilator lint_off WIDTH */
        module leaf (input [3:0] inner); endmodule
        module core (output [39:0] address); leaf u_leaf (.inner(address)); endmodule
        module top;
          wire [35:0] address;
          wire [31:0] low;
          core u_core (.*);
          assign low = address;
          convdv_bare_harness u_harness (.start_i(1'b0), .done_i(1'b0));
        endmodule"""
    )
    said = refusal(spec)
    assert "top.sv:7: the port address has 40 bits, and is connected to 36" in said
    assert "top.sv:8: address has 36 bits, and is assigned to 32" in said
    assert "inner" not in said
    lint(replace(spec, flags=("-DCONVDV_SKIP_WIRE_WIDTHS",), sources=spec.sources[1:]), tmp_path)


def test_a_source_cannot_stand_in_for_a_checker(tmp_path):
    spec = wrapper(tmp_path, "")
    (tmp_path / "top.sv").write_text("module convdv_handshake_checker; endmodule")
    assert "redefines convdv_handshake_checker" in refusal(spec)


def test_the_advice_on_glbl_works(tmp_path):
    text = "module glbl; wire GSR = 0; endmodule\nmodule flop; wire clear = glbl.GSR; endmodule\n"
    with pytest.raises(SetupError, match=r"`glbl glbl \(\);`"):
        build(design(tmp_path, text + "module top; flop u (); endmodule"))
    lint(design(tmp_path, text + "module top; flop u (); glbl glbl (); endmodule"), tmp_path)


def test_the_advice_on_a_struct_with_both_kinds_of_assignment_works(tmp_path):
    spec = design(
        tmp_path,
        """module top (input logic clk, a, input logic [1:0] i, output struct packed {logic now; logic [2:0] seen;} f);
          assign f.now = a;
          always_ff @(posedge clk) f.seen[i] <= a;
        endmodule""",
    )
    with pytest.raises(SetupError, match='add "-Wno-BLKANDNBLK" to `flags`'):
        build(spec)
    lint(replace(spec, flags=("-Wno-BLKANDNBLK",)), tmp_path)
