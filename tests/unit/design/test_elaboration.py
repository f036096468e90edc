"""Reading a top module with slang, and making a design of an adapter."""

import subprocess
import sys

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.core.modules import ModulePort
from convdv.design.description import Design
from convdv.design.elaboration import read_top
from convdv.design.own_wrapper import memory_ports_in_wrapper
from convdv.design.sources import design_of
from system.simulators.designs import write

ADAPTER = """\
from convdv import MemoryMappedDevice, SramPort

class Block(MemoryMappedDevice):
    top, sources = "block", ["lists/all.f"]
    async def launch(self, job, addresses): ...
"""
WITH_PORTS = """\
    memory = SramPort("mem")
    flags = ["-GDepth=5"]
    configs = {"default": {"`WIDE": False}, "wide": {"`WIDE": True}}
"""
BLOCK = """\
module block #(parameter Depth = 1) (
    input clk, output mem_req, output [7:0] mem_addr, input [7:0] mem_rdata, output [Depth-1:0] level
`ifdef WIDE
    , output [63:0] extra
`endif
);
endmodule
"""


def top_of(folder, text, *flags, name="top.sv", **parameters):
    (folder / name).write_bytes(text.encode("latin-1"))
    return read_top(Design("top", (folder / name,), (), parameters, flags, has_harness=False))


def adapter(folder, hdl, more=""):
    files = {"device.py": ADAPTER + more, "lists/all.f": "../block.sv", "block.sv": hdl}
    return write(folder, files) / "device.py"


def test_ports_and_parameters_are_read_as_they_are_elaborated(tmp_path):
    text = """// \xe9
    module top #(parameter int Bits = 1, Bias = -3, parameter Mode = "FAST", parameter real Gain = 0.5,
                 localparam Twice = 2 * Bits) (
        input [Twice-1:0] a, output struct packed {logic v; logic [`W-1:0] d;} y[3][1:0], inout z);
    endmodule"""
    module = top_of(tmp_path, text, "+define+W=4", Bits="0x3").module
    assert module.ports == [
        ModulePort("a", "input", 6),
        ModulePort("y", "output", 5, "[0:2][1:0]"),
        ModulePort("z", "inout", 1),
    ]
    assert module.parameters == {"Bits": "3", "Bias": "-3", "Mode": '"FAST"', "Gain": "0.5"}


def test_an_error_in_a_part_that_is_not_needed_is_left_to_the_simulator(tmp_path):
    text = """module other; initial $c("x"); assign = ; endmodule
    module top (input a); absent u (.a); assign late = undeclared; `unknown_directive endmodule"""
    assert top_of(tmp_path, text).ports == [ModulePort("a", "input", 1)]


def test_a_flag_makes_keywords_free_in_verilog(tmp_path):
    top = top_of(tmp_path, "module top (input final); endmodule", "+1364-2005ext+v", name="top.v")
    assert top.ports == [ModulePort("final", "input", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("module tpo; endmodule", "no module 'top'.*tpo"),
        ("module top (input [`W-1:0] a); endmodule", r"cannot be read\n.*/top\.sv:1: unknown macro .*`W"),
        ("module top (input word_t a); endmodule", r"port a of top is not known\n.*/top\.sv:1: .*word_t"),
        ("module top #(parameter N) (input a); endmodule", "cannot be a top module"),
        ("interface link; endinterface module top (link a); endmodule", "the interface port a"),
    ],
)
def test_a_top_that_cannot_be_read_is_explained(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause):
        top_of(tmp_path, text)


def test_an_edit_to_an_outside_include_is_seen(tmp_path):
    for bits in (3, 4):
        (tmp_path / "far.vh").write_text(f"`define W {bits}")
        top = top_of(tmp_path, f'`include "{tmp_path}/far.vh"\nmodule top (input [`W-1:0] a); endmodule')
        assert top.ports[0].width == bits


def test_macros_and_parameter_flags_reach_the_device_in_its_wrapper(tmp_path):
    path = adapter(tmp_path, BLOCK, WITH_PORTS)
    usual = design_of(SimConfig(device=path))
    wide = design_of(SimConfig("wide", device=path))
    assert (usual.flags, wide.flags) == ((), ("-DWIDE=1",))
    assert "extra" not in usual.sources[-1].read_text()
    assert r"[63:0] \extra" in wide.sources[-1].read_text()
    assert ".Depth(5)" in usual.sources[-1].read_text()


def test_a_module_with_the_wrappers_name_is_refused(tmp_path):
    path = adapter(tmp_path, f"{BLOCK}module block_bench; endmodule", WITH_PORTS)
    with pytest.raises(SetupError, match="have a module block_bench, which is the name of the wrapper"):
        design_of(SimConfig(device=path))


def test_a_port_that_is_no_vector_cannot_be_wrapped(tmp_path):
    path = adapter(tmp_path, BLOCK.replace("input clk,", "input clk, input real gain,"), WITH_PORTS)
    with pytest.raises(SetupError, match="the port gain of block is no vector"):
        design_of(SimConfig(device=path))


def test_a_design_that_was_read_before_needs_no_slang(tmp_path):
    path = adapter(tmp_path, BLOCK, WITH_PORTS)
    design_of(SimConfig(device=path))
    program = f"""
import pathlib, sys
from convdv.config.sim_config import SimConfig
from convdv.design.sources import design_of
design_of(SimConfig(device=pathlib.Path({str(path)!r})))
print("pyslang" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60) == "False\n"


@pytest.mark.parametrize(("stalls", "expected"), [("", False), ("#(.Stalls(0))", False), ("#(.Stalls(1))", True)])
def test_the_ports_of_a_wrapper_are_found_in_a_list(tmp_path, stalls, expected):
    wrapper = f"""module block;
      convdv_bare_harness u_harness ();
      convdv_sram_port {stalls} u_memory ();
      // convdv_obi_port u_gone ();
    endmodule"""
    (port,) = memory_ports_in_wrapper(SimConfig(device=adapter(tmp_path, wrapper)).load_device())
    assert (port.module, port.stalls) == ("convdv_sram_port", expected)
